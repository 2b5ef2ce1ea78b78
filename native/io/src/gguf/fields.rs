//! The fields of a header. No length or count is believed until the file has room for it.

use std::collections::HashSet;
use std::io::Read;

use tandem_base::{Result, ensure, error};

use crate::fault::Checked;

/// A vocabulary of 256,000 tokens takes about a tenth of it.
pub const MAX_HEADER_BYTES: u64 = 100_000_000;
const MAX_KEYS: u64 = 1_000_000;
const MAX_NAME_BYTES: u64 = 65_535;
const MAX_DEPTH: usize = 8;
const ALIGNMENT_KEY: &str = "general.alignment";
const DEFAULT_ALIGNMENT: u64 = 32;

const UINT32: u32 = 4;
const STRING: u32 = 8;
const ARRAY: u32 = 9;
/// The bytes of a value of each type. A string and an array have more after these.
const VALUE_BYTES: [u64; 13] = [1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8];
/// Those of an empty key and a value of one byte.
const LEAST_PAIR_BYTES: u64 = 13;

pub struct Fields<'a> {
    source: &'a mut dyn Read,
    length: u64,
    taken: Vec<u8>,
}

impl<'a> Fields<'a> {
    pub fn new(source: &'a mut dyn Read, length: u64) -> Self {
        Self { source, length, taken: Vec::new() }
    }

    pub fn position(&self) -> usize {
        self.taken.len()
    }

    /// All that has been read.
    pub fn taken(&self) -> &[u8] {
        &self.taken
    }

    fn check_room(&self, bytes: u64) -> Result<()> {
        let (end, length) = ((self.taken.len() as u64).saturating_add(bytes), self.length);
        ensure!(end <= length, Format, "the header is truncated or damaged at byte {length}");
        ensure!(
            end <= MAX_HEADER_BYTES,
            Format,
            "the header is over the limit of {MAX_HEADER_BYTES} bytes"
        );
        Ok(())
    }

    pub fn take(&mut self, bytes: u64) -> Result<&[u8]> {
        self.check_room(bytes)?;
        let start = self.taken.len();
        self.taken.resize(start + bytes as usize, 0);
        self.source.read_exact(&mut self.taken[start..]).checked()?;
        Ok(&self.taken[start..])
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.take(4).map(bytemuck::pod_read_unaligned)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.take(8).map(bytemuck::pod_read_unaligned)
    }

    /// The number of some things that follow, and that each have at least these bytes.
    pub fn count(&mut self, each: u64, things: &str) -> Result<u64> {
        let count = self.u64()?;
        (self.check_room(count.saturating_mul(each)).map(|()| count))
            .map_err(|cause| cause.within(format_args!("{count} {things} are declared")))
    }

    /// A key, or the name of a tensor.
    pub fn name(&mut self) -> Result<String> {
        let length = self.count(1, "bytes of a name")?;
        ensure!(
            length <= MAX_NAME_BYTES,
            Format,
            "a name of {length} bytes is over the limit of {MAX_NAME_BYTES}"
        );
        let bytes = self.take(length)?;
        (str::from_utf8(bytes).map(String::from))
            .map_err(|_| error!(Format, "the name '{}' is not UTF-8", bytes.escape_ascii()))
    }

    /// Passes over the count of the pairs and each of them. It gives the alignment of the tensors.
    pub fn metadata(&mut self) -> Result<u64> {
        let count = self.count(LEAST_PAIR_BYTES, "metadata keys")?;
        ensure!(count <= MAX_KEYS, Format, "{count} keys are over the limit of {MAX_KEYS}");
        let (mut keys, mut alignment) = (HashSet::new(), DEFAULT_ALIGNMENT);
        for _ in 0..count {
            let (key, code) = (self.name()?, self.u32()?);
            if key == ALIGNMENT_KEY {
                ensure!(code == UINT32, Format, "{key} is not a uint32");
                alignment = self.u32()?.into();
                ensure!(alignment.is_power_of_two(), Format, "{key} is not a power of two");
            } else {
                self.values(code, 1, 0)
                    .map_err(|cause| cause.within(format_args!("key '{key}'")))?;
            }
            ensure!(!keys.contains(&key), Format, "two keys are named '{key}'");
            keys.insert(key);
        }
        Ok(alignment)
    }

    /// Passes over `count` values of one type, which fit the header if they are empty.
    fn values(&mut self, code: u32, count: u64, depth: usize) -> Result<()> {
        match code {
            STRING => (0..count).try_for_each(|_| {
                let length = self.count(1, "bytes of a string")?;
                self.take(length).map(drop)
            }),
            ARRAY => (0..count).try_for_each(|_| {
                ensure!(depth < MAX_DEPTH, Format, "arrays are nested over {MAX_DEPTH} deep");
                let code = self.u32()?;
                let count = self.count(value_bytes(code)?, "elements")?;
                self.values(code, count, depth + 1)
            }),
            _ => self.take(count * value_bytes(code)?).map(drop),
        }
    }
}

fn value_bytes(code: u32) -> Result<u64> {
    (VALUE_BYTES.get(code as usize).copied())
        .ok_or_else(|| error!(Format, "{code} is not the type of a value"))
}

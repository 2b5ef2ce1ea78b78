//! Bytes that are read in order.

use std::io::{self, Read};

use tandem_base::Result;

use crate::fault::Checked;

/// Small enough that a second pass (a checksum, a byte swap) finds the bytes in the cache.
pub(crate) const CACHED_BYTES: usize = 256 << 10;

/// A step that each part of a buffer goes through once it is read. Parts hold whole elements.
pub type Finish<'a> = &'a (dyn Fn(&mut [u8]) + Sync);

/// Readers take no more from a source than the array they read, so that another can follow it.
pub trait Source: Read {
    /// The bytes left, if that is known.
    fn remaining(&self) -> Option<u64>;

    /// Brings `remaining` up to date, for a file that may have grown.
    fn measure_again(&mut self) -> Result<()> {
        Ok(())
    }

    /// Fills `buffer`, and returns how many bytes there were: fewer only at the end of the data.
    fn fill(&mut self, buffer: &mut [u8], finish: Finish<'_>) -> Result<usize> {
        let mut filled = 0;
        for part in buffer.chunks_mut(CACHED_BYTES) {
            let count = read_up_to(self, part)?;
            filled += count;
            if count < part.len() {
                break;
            }
            finish(part);
        }
        Ok(filled)
    }
}

/// Any reader as a source.
pub struct Stream<R> {
    reader: R,
    remaining: Option<u64>,
}

impl<R: Read> Stream<R> {
    pub fn new(reader: R, length: Option<u64>) -> Self {
        Self { reader, remaining: length }
    }
}

impl<R: Read> Read for Stream<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.remaining = self.remaining.map(|left| left.saturating_sub(count as u64));
        Ok(count)
    }
}

impl<R: Read> Source for Stream<R> {
    fn remaining(&self) -> Option<u64> {
        self.remaining
    }
}

/// Reads until `buffer` is full or the data ends.
pub(crate) fn read_up_to<R: Read + ?Sized>(reader: &mut R, buffer: &mut [u8]) -> Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match reader.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            other => filled += other.checked()?,
        }
    }
    Ok(filled)
}

pub(crate) fn read_bytes<const N: usize>(reader: &mut dyn Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).checked()?;
    Ok(bytes)
}

/// Reads a part of a header, whose `length` the caller has bounded.
pub(crate) fn read_vec(reader: &mut dyn Read, length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    reader.read_exact(&mut bytes).checked()?;
    Ok(bytes)
}

//! The format of llama.cpp: typed metadata, a list of tensors, and then their aligned elements. A
//! packed tensor is read and written as its bytes, with a row of them for each row of elements.

mod fields;
mod kinds;

use std::collections::HashSet;
use std::io::{self, BufReader, Read, Write};

use tandem_base::view::{Context, View};
use tandem_base::{Error, ErrorKind, Order, Result, ensure, error};

use self::fields::{Fields, MAX_HEADER_BYTES};
use self::kinds::Kind;
use crate::archive::check_member_count;
use crate::fault::Checked;
use crate::{Header, Section, elements, format};

pub(crate) const MAGIC: &[u8] = b"GGUF";
const VERSION: u32 = 3;
/// The bytes before the metadata.
const LEAD_BYTES: usize = 16;
/// Those of a tensor that has no name and no axes.
const LEAST_ENTRY_BYTES: u64 = 24;
/// What other readers take. Ours takes more.
const MAX_WRITTEN_RANK: usize = 4;
const MAX_WRITTEN_NAME_BYTES: usize = 63;

/// A tensor's place in its file.
pub(crate) struct Entry {
    code: u32,
    /// Absent for a type that we lack.
    header: Option<Header>,
    pub position: u64,
}

impl Entry {
    pub fn type_name(&self) -> String {
        kinds::name_of(self.code)
    }

    pub fn header(&self) -> Result<Header> {
        self.header.clone().ok_or_else(|| {
            error!(Format, "type {} is not supported, only {}", self.type_name(), Kind::listing())
        })
    }

    fn read(fields: &mut Fields<'_>) -> Result<Self> {
        let rank = fields.u32()?;
        ensure!(rank as usize <= tandem_base::shape::MAX_RANK, Format, "it has {rank} axes");
        let sizes = (0..rank).map(|_| fields.u64().map(|size| size as usize));
        let mut shape = sizes.collect::<Result<Vec<_>>>()?;
        shape.reverse();
        let (code, position) = (fields.u32()?, fields.u64()?);
        let header = Kind::of_code(code).map(|kind| {
            kind.to_stored(&mut shape)?;
            Header::dense(kind.dtype, &shape, Order::C)
        });
        Ok(Self { code, header: header.transpose()?, position })
    }

    fn end(&self) -> u64 {
        self.position.saturating_add(self.header.as_ref().map_or(0, Header::bytes) as u64)
    }
}

pub(crate) struct Directory {
    /// In the order of the header.
    pub members: Vec<(String, Entry)>,
    /// The count of the pairs and then each, as in the file. They have been checked.
    pub metadata: Vec<u8>,
}

pub(crate) fn list(file: &Section) -> Result<Directory> {
    if !format::sample(&[], &mut file.at(0))?.starts_with(MAGIC) {
        return Err(format::mismatch("a GGUF file", &[], &mut file.at(0)));
    }
    let mut source = BufReader::with_capacity(64 << 10, file.at(0));
    let mut fields = Fields::new(&mut source, file.end());
    fields.take(MAGIC.len() as u64)?;
    let version = fields.u32()?;
    ensure!(!matches!(version.swap_bytes(), 2 | 3), Format, "big-endian GGUF is not supported");
    ensure!(matches!(version, 2 | 3), Format, "GGUF version {version} is not supported");
    let count = fields.count(LEAST_ENTRY_BYTES, "tensors")?;
    check_member_count(count)?;
    let alignment = fields.metadata()?;
    let metadata_end = fields.position();

    let (mut members, mut names) = (Vec::new(), HashSet::new());
    for _ in 0..count {
        let name = fields.name()?;
        let entry = Entry::read(&mut fields).map_err(|cause| in_member(&name, cause))?;
        ensure!(names.insert(name.clone()), Format, "two tensors are named '{name}'");
        members.push((name, entry));
    }
    let start = (fields.position() as u64).next_multiple_of(alignment);
    for (name, entry) in &mut members {
        let offset = entry.position;
        ensure!(
            offset.is_multiple_of(alignment),
            Format,
            "'{name}' is at offset {offset}, which is no multiple of the alignment {alignment}"
        );
        entry.position = start.saturating_add(offset);
        ensure!(
            entry.end() <= file.end(),
            Format,
            "the data is truncated: '{name}' ends at byte {}, but the file has {}",
            entry.end(),
            file.end()
        );
    }
    check_apart(&members)?;
    Ok(Directory { members, metadata: fields.taken()[LEAD_BYTES..metadata_end].to_vec() })
}

fn in_member(name: &str, cause: Error) -> Error {
    cause.within(format_args!("member '{name}'"))
}

/// Otherwise a small file could stand for any amount of memory.
fn check_apart(members: &[(String, Entry)]) -> Result<()> {
    let mut placed: Vec<_> = members.iter().filter(|(_, at)| at.end() > at.position).collect();
    placed.sort_by_key(|(_, entry)| entry.position);
    for ((name, entry), (next, later)) in placed.iter().zip(placed.iter().skip(1)) {
        ensure!(entry.end() <= later.position, Format, "'{name}' and '{next}' overlap");
    }
    Ok(())
}

/// `metadata` is as a [`Directory`] has it. `packed` gives the type of each packed member by name.
pub(crate) fn write(
    context: Context<'_>,
    metadata: &View<'_>,
    members: &[(&str, &View<'_>)],
    packed: &[(String, String)],
    out: &mut dyn Write,
) -> Result<()> {
    let mut bytes = Vec::new();
    elements::write(context, metadata, false, &mut bytes)?;
    let mut source = &bytes[..];
    let mut fields = Fields::new(&mut source, bytes.len() as u64);
    let alignment = fields.metadata().map_err(|cause| Error::new(ErrorKind::Argument, cause))?;
    let count = members.len() as u64;
    let mut header = [MAGIC, &VERSION.to_le_bytes(), &count.to_le_bytes(), fields.taken()].concat();

    let packed: std::collections::HashMap<_, _> = packed.iter().map(|(k, v)| (&**k, v)).collect();
    let mut end = 0u64;
    for &(name, view) in members {
        let kind = Kind::of_view(view.dtype(), packed.get(name).map(|name| name.as_str()));
        (kind.and_then(|kind| describe(name, view, kind, end, &mut header)))
            .map_err(|cause| in_member(name, cause))?;
        end = (end.checked_add(view.dtype().bytes(view.length())? as u64))
            .and_then(|end| end.checked_next_multiple_of(alignment))
            .ok_or_else(|| error!(Argument, "the tensors are too large for one file"))?;
    }
    let length = header.len() as u64;
    ensure!(
        length <= MAX_HEADER_BYTES,
        Argument,
        "a header of {length} bytes is over the limit of {MAX_HEADER_BYTES}"
    );
    let pad = |length: u64, out: &mut dyn Write| {
        let mut zeros = io::repeat(0).take(length.next_multiple_of(alignment) - length);
        io::copy(&mut zeros, out).map(drop).checked()
    };
    out.write_all(&header).checked()?;
    if !members.is_empty() {
        pad(length, out)?;
    }
    members.iter().try_for_each(|(_, view)| {
        elements::write(context, view, false, out)?;
        pad((view.length() * view.dtype().size()) as u64, out)
    })
}

fn describe(name: &str, view: &View<'_>, kind: Kind, at: u64, header: &mut Vec<u8>) -> Result<()> {
    let mut shape = view.shape().to_vec();
    kind.to_elements(&mut shape)?;
    ensure!(shape.len() <= MAX_WRITTEN_RANK, Shape, "GGUF holds at most {MAX_WRITTEN_RANK} axes");
    ensure!(
        name.len() <= MAX_WRITTEN_NAME_BYTES,
        Argument,
        "a name in GGUF has at most {MAX_WRITTEN_NAME_BYTES} bytes"
    );
    header.extend((name.len() as u64).to_le_bytes().iter().chain(name.as_bytes()));
    header.extend((shape.len() as u32).to_le_bytes());
    header.extend(shape.iter().rev().flat_map(|&size| (size as u64).to_le_bytes()));
    header.extend(kind.code.to_le_bytes().into_iter().chain(at.to_le_bytes()));
    Ok(())
}

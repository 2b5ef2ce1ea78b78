//! A file of named arrays, each read when it is asked for.

use std::io;

use parking_lot::Mutex;
use tandem_base::view::Context;
use tandem_base::{Result, ensure, error};

use crate::fault::Checked;
use crate::safetensors::{self, Entry, Pairs};
use crate::zipped::Zip;
use crate::{Format, Header, MapMode, Mapping, Section, Target, elements, float8, gguf};

pub(crate) const MAX_MEMBERS: usize = 1_000_000;

pub(crate) fn check_member_count(count: u64) -> Result<()> {
    ensure!(
        count <= MAX_MEMBERS as u64,
        Format,
        "{count} members are over the limit of {MAX_MEMBERS}"
    );
    Ok(())
}

enum Members {
    Zip(Zip, Vec<usize>),
    Safetensors(Vec<Entry>),
    /// With the bytes of the metadata.
    Gguf(Vec<gguf::Entry>, Vec<u8>),
}

/// Any number of threads may read from it at once.
pub struct Archive {
    file: Section,
    names: Vec<String>,
    metadata: Pairs,
    members: Members,
    /// Members share one mapping, because a process may hold only about 65,000.
    mapping: Mutex<Option<Mapping>>,
}

impl Archive {
    pub fn open(format: Format, file: Section) -> Result<Self> {
        let (names, members, metadata) = match format {
            Format::Npz | Format::Dl4jModel => {
                let (zip, members) = Zip::open(&file, format)?;
                let (names, entries) = members.into_iter().unzip();
                (names, Members::Zip(zip, entries), Pairs::new())
            }
            Format::Safetensors => {
                let (members, metadata) = safetensors::list(&file)?;
                let (names, entries) = members.into_iter().unzip();
                (names, Members::Safetensors(entries), metadata)
            }
            Format::Gguf => {
                let gguf::Directory { members, metadata } = gguf::list(&file)?;
                let (names, entries) = members.into_iter().unzip();
                (names, Members::Gguf(entries, metadata), Pairs::new())
            }
            _ => return Err(error!(Argument, "{format:?} is not a kind of archive")),
        };
        file.check_unchanged()?;
        Ok(Self { file, names, metadata, members, mapping: Mutex::new(None) })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn metadata(&self) -> &Pairs {
        &self.metadata
    }

    /// GGUF's count of pairs and then each, as in the file. They have been checked.
    pub fn typed_metadata(&self) -> &[u8] {
        if let Members::Gguf(_, metadata) = &self.members { metadata } else { &[] }
    }

    /// What the format calls the type of each member, if the directory says.
    pub fn type_names(&self) -> Vec<String> {
        match &self.members {
            Members::Zip(..) => Vec::new(),
            Members::Safetensors(entries) => entries.iter().map(Entry::type_name).collect(),
            Members::Gguf(entries, _) => entries.iter().map(gguf::Entry::type_name).collect(),
        }
    }

    pub fn header(&self, index: usize) -> Result<Header> {
        self.on_unchanged_member(index, || match &self.members {
            Members::Zip(zip, entries) => {
                zip.with_entry(entries[index], |source| zip.format.read_header(source))
            }
            Members::Safetensors(entries) => entries[index].header(),
            Members::Gguf(entries, _) => entries[index].header(),
        })
    }

    pub fn read(&self, context: Context<'_>, index: usize, target: &mut dyn Target) -> Result<()> {
        self.on_member(index, || match &self.members {
            Members::Zip(zip, entries) => zip.with_entry(entries[index], |source| {
                zip.format.read(context, source, target)?;
                // The checksum is compared at the end of the entry.
                io::copy(source, &mut io::sink()).checked().map(drop)
            }),
            Members::Safetensors(entries) => {
                let entry = &entries[index];
                let (header, mut source) = (entry.header()?, self.file.at(entry.position));
                match entry.float8() {
                    Some(decode) => {
                        target.allocate(&header, &mut |to| float8::read(&source, decode, to))?
                    }
                    None => elements::read(context, &header, &mut source, target)?,
                }
                // There is no checksum to show that these are the elements that the header meant.
                self.file.check_unchanged()
            }
            Members::Gguf(entries, _) => {
                let mut source = self.file.at(entries[index].position);
                elements::read(context, &entries[index].header()?, &mut source, target)?;
                self.file.check_unchanged()
            }
        })
    }

    /// Maps a member read-only, or reads it where its elements cannot be used as they lie.
    pub fn map(&self, context: Context<'_>, index: usize, target: &mut dyn Target) -> Result<()> {
        match (self.on_unchanged_member(index, || self.locate(index))?, self.file.file()) {
            (Some((header, position)), Some(file)) if header.maps_at(position) => {
                let mut shared = self.mapping.lock();
                let whole = match &*shared {
                    Some(whole) => whole,
                    None => shared.insert(Mapping::new(file, self.file.end(), MapMode::ReadOnly)?),
                };
                let mapping = whole.at(position, header.bytes());
                drop(shared);
                target.adopt(&header, mapping)
            }
            _ => self.read(context, index, target),
        }
    }

    /// The header and position of a member whose elements lie uncompressed in the file.
    fn locate(&self, index: usize) -> Result<Option<(Header, u64)>> {
        match &self.members {
            Members::Zip(zip, entries) => {
                let Some(end) = zip.stored_end(entries[index])? else { return Ok(None) };
                zip.with_entry(entries[index], |source| {
                    let header = zip.format.read_header(source)?;
                    header.check_fits(source)?;
                    let position = source.remaining().map(|left| end - left);
                    Ok(position.filter(|_| end <= self.file.end()).map(|at| (header, at)))
                })
            }
            Members::Safetensors(entries) if entries[index].float8().is_some() => Ok(None),
            Members::Safetensors(entries) => {
                Ok(Some((entries[index].header()?, entries[index].position)))
            }
            Members::Gguf(entries, _) => {
                Ok(Some((entries[index].header()?, entries[index].position)))
            }
        }
    }

    fn on_unchanged_member<T>(&self, index: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.on_member(index, || work().and_then(|done| self.file.check_unchanged().map(|()| done)))
    }

    /// If the file has changed, that is the cause of any failure.
    fn on_member<T>(&self, index: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let count = self.names.len();
        ensure!(index < count, Index, "index {} is outside {count} members", index as isize);
        work()
            .map_err(|cause| self.file.check_unchanged().err().unwrap_or(cause))
            .map_err(|cause| cause.within(format_args!("member '{}'", self.names[index])))
    }
}

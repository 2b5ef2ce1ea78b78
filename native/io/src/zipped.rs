//! Zip archives: npz files and DL4J models.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use tandem_base::{Order, Result, ensure, error};
use tandem_view::{Context, View};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::archive::check_member_count;
use crate::fault::Checked;
use crate::source::{read_bytes, read_vec};
use crate::{Format, Output, Section, Source, Stream, format, nd4j, npy};

/// The most that deflate can shrink data by.
const MAX_RATIO: u64 = 1032;
/// The end records, with the longest comment that can follow them.
const MAX_TAIL_BYTES: u64 = 56 + 20 + 22 + 0xffff;
const MAX_NAME_BYTES: usize = 0xffff - ".npy".len();

/// Names, each with the index of its entry.
type Entries = Vec<(String, usize)>;

pub(crate) struct Zip {
    archive: ZipArchive<Section>,
    /// The format of the members.
    pub format: Format,
}

impl Zip {
    /// Opens an npz or a DL4J model, and lists its arrays: each one's name and entry.
    pub fn open(file: &Section, expected: Format) -> Result<(Self, Entries)> {
        let what = if expected == Format::Npz { "an npz file" } else { "a DL4J model" };
        if format::identify(&format::sample(&[], &mut file.at(0))?).1 != Some(Format::Npz) {
            return Err(format::mismatch(what, &[], &mut file.at(0)));
        }
        let (archive, entries) = list(file)?;
        let (found, format) = identify(&entries);
        ensure!(format == Some(expected), Format, "not {what}: it looks like {found}");
        if expected == Format::Npz {
            let full: HashSet<&str> = entries.iter().map(|(name, _)| name.as_str()).collect();
            let members = entries.iter().map(|(name, entry)| {
                let short = name.strip_suffix(".npy").filter(|short| {
                    // `a.npy` keeps its suffix beside `a`, but `a.npy.npy` drops one beside `a.npy`.
                    short.ends_with(".npy") || !full.contains(short)
                });
                (short.unwrap_or(name).to_owned(), *entry)
            });
            return Ok((Self { archive, format: Format::Npy }, members.collect()));
        }
        let zip = Self { archive, format: Format::Nd4j };
        let mut members = Vec::new();
        for (name, entry) in entries {
            if nd4j::starts(&zip.with_entry(entry, |source| format::sample(&[], source))?) {
                members.push((name, entry));
            }
        }
        Ok((zip, members))
    }

    /// Runs `read` on an entry's bytes. Reading them to the end checks their checksum.
    pub fn with_entry<T>(
        &self,
        entry: usize,
        read: impl FnOnce(&mut dyn Source) -> Result<T>,
    ) -> Result<T> {
        let mut archive = self.archive.clone();
        let directory = archive.central_directory_start();
        let file = archive.by_index(entry).checked()?;
        let (size, packed) = (file.size(), file.compressed_size());
        let ratio = if file.compression() == CompressionMethod::Stored { 1 } else { MAX_RATIO };
        let end = file.data_start().and_then(|start| start.checked_add(packed));
        ensure!(
            end.is_some_and(|end| end <= directory) && size <= packed.saturating_mul(ratio),
            Format,
            "it claims {size} bytes, more than the archive can hold"
        );
        read(&mut Stream::new(file.take(size.saturating_add(1)), Some(size)))
    }

    /// Where an entry's bytes end in the file, if they are not compressed.
    pub fn stored_end(&self, entry: usize) -> Result<Option<u64>> {
        let mut archive = self.archive.clone();
        let file = archive.by_index(entry).checked()?;
        let start = file.data_start().filter(|_| file.compression() == CompressionMethod::Stored);
        Ok(start.and_then(|start| start.checked_add(file.size())))
    }
}

pub(crate) fn format_of(file: &Section) -> Result<Format> {
    let (what, format) = identify(&list(file)?.1);
    format.ok_or_else(|| error!(Format, "not a format that Tandem reads: it looks like {what}"))
}

/// The archive, and the name and index of each entry that is not a folder.
fn list(file: &Section) -> Result<(ZipArchive<Section>, Entries)> {
    check_tail(file)?;
    let archive = ZipArchive::new(file.at(0)).checked()?;
    check_member_count(archive.len() as u64)?;
    ensure!(!archive.has_duplicate_names(), Format, "two members have the same name");
    let mut entries = Vec::new();
    for (index, name) in archive.file_names().enumerate() {
        let name = name.checked()?;
        if !name.ends_with('/') {
            entries.push((name.into_owned(), index));
        }
    }
    Ok((archive, entries))
}

/// Refuses at once what the `zip` crate would first search the whole file for, or list in full.
fn check_tail(file: &Section) -> Result<()> {
    let length = file.end().min(MAX_TAIL_BYTES);
    let tail = read_vec(&mut file.at(file.end() - length), length as usize)?;
    let end = memchr::memmem::rfind(&tail, b"PK\x05\x06")
        .ok_or_else(|| error!(Format, "the archive is truncated: its directory is missing"))?;
    match end.checked_sub(56 + 20).map(|zip64| &tail[zip64..]) {
        Some(record) if record.starts_with(b"PK\x06\x06") => {
            check_member_count(u64::from_le_bytes(read_bytes(&mut &record[32..])?))
        }
        _ => Ok(()),
    }
}

fn identify(entries: &[(String, usize)]) -> (&'static str, Option<Format>) {
    let has = |suffix| entries.iter().any(|(name, _)| name.ends_with(suffix));
    if entries.is_empty() || has(".npy") {
        ("an npz file", Some(Format::Npz))
    } else if has("data.pkl") {
        ("a PyTorch checkpoint, a pickle that is never loaded; save it as safetensors", None)
    } else if has("[Content_Types].xml") || has("content.xml") {
        ("a spreadsheet or another office document; save it as CSV", None)
    } else if has(".bin") {
        ("a DL4J model", Some(Format::Dl4jModel))
    } else {
        ("a zip archive without arrays", None)
    }
}

pub(crate) fn write_npz(
    context: Context<'_>,
    members: &[(&str, &View<'_>)],
    compress: bool,
    output: Output<'_>,
) -> Result<()> {
    for (name, view) in members {
        // Python cuts a name at a NUL.
        ensure!(
            name.len() <= MAX_NAME_BYTES && !name.contains('\0'),
            Argument,
            "a member's name has a NUL character, or over {MAX_NAME_BYTES} bytes"
        );
        npy::encode_header(view.dtype(), view.shape(), Order::C)
            .map_err(|cause| cause.within(format_args!("member '{name}'")))?;
    }
    let blown = Cell::new(false);
    match output {
        Output::File(file) => {
            let out = BufWriter::new(Fuse { inner: file, blown: &blown, position: 0 });
            write_members(context, members, compress, ZipWriter::new(out), &blown)
        }
        stream => {
            let out = BufWriter::new(Fuse { inner: stream, blown: &blown, position: 0 });
            write_members(context, members, compress, ZipWriter::new_stream(out), &blown)
        }
    }
}

fn write_members<W: Write + Seek>(
    context: Context<'_>,
    members: &[(&str, &View<'_>)],
    compress: bool,
    mut zip: ZipWriter<W>,
    blown: &Cell<bool>,
) -> Result<()> {
    let options = match compress {
        true => SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Deflated),
        // An npy header is a multiple of 64 bytes, so the elements can be mapped.
        false => SimpleFileOptions::DEFAULT
            .compression_method(CompressionMethod::Stored)
            .with_alignment(64),
    };
    let written = members.iter().try_for_each(|(name, view)| {
        // Half the 32-bit range leaves room for data that deflate makes larger.
        let large = view.length() >= (1 << 31) / view.dtype().size();
        zip.start_file(format!("{name}.npy"), options.large_file(large)).checked()?;
        npy::write(context, view, &mut zip)
    });
    blown.set(written.is_err());
    written?;
    zip.finish().checked()?.flush().checked()
}

/// Drops every write after a failure. A `ZipWriter` that is dropped finishes its archive, which
/// would make a partial one look whole, and prints to standard error if it cannot.
struct Fuse<'a, W> {
    inner: W,
    blown: &'a Cell<bool>,
    /// Kept up after a failure too, because the writer checks its offsets.
    position: u64,
}

impl<W: Write> Write for Fuse<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.blown.get() {
            self.inner.write_all(bytes).inspect_err(|_| self.blown.set(true))?;
        }
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<W: Seek> Seek for Fuse<'_, W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Current(0) => self.position,
            _ => self.inner.seek(to)?,
        };
        Ok(self.position)
    }
}

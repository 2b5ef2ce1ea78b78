//! Zip archives: npz files and DL4J models.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use tandem_base::view::{Context, View};
use tandem_base::{Result, ensure, error};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::archive::check_member_count;
use crate::fault::Checked;
use crate::output::BUFFER_BYTES;
use crate::rewrites::DryRun;
use crate::{Format, Output, Section, Source, Stream, format, nd4j, npy, zip_records};

/// The most that deflate can shrink data by.
const MAX_RATIO: u64 = 1032;
const MAX_NAME_BYTES: usize = 0xffff - ".npy".len();
const SAME_NAME: &str = "two members have the same name";

/// Names, each with the index of its entry.
type Entries = Vec<(String, usize)>;

pub(crate) struct Zip {
    archive: ZipArchive<Section>,
    file: Section,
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
            let zip = Self { archive, file: file.clone(), format: Format::Npy };
            return Ok((zip, distinct(members.collect())?));
        }
        let zip = Self { archive, file: file.clone(), format: Format::Nd4j };
        let mut members = Vec::new();
        for (name, entry) in entries {
            if nd4j::starts(&zip.with_entry(entry, |source| format::sample(&[], source))?) {
                members.push((name, entry));
            }
        }
        Ok((zip, distinct(members)?))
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
        zip_records::check_name(&self.file, file.central_header_start(), file.header_start())?;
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
    zip_records::check_tail(file)?;
    let archive = ZipArchive::new(file.at(0)).checked()?;
    check_member_count(archive.len() as u64)?;
    ensure!(!archive.has_duplicate_names(), Format, "{SAME_NAME}");
    let (mut entries, mut last) = (Vec::new(), None);
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index).checked()?;
        let name = entry.name().checked()?;
        if name.ends_with('/') {
            // A folder is never read, so this is the only time to notice that it is a damaged name.
            zip_records::check_name(file, entry.central_header_start(), entry.header_start())?;
        } else {
            entries.push((name.into_owned(), index));
        }
        last = Some(entry.central_header_start());
    }
    zip_records::check_all_listed(file, last)?;
    Ok((archive, entries))
}

/// Different bytes can give one name: in two encodings, or once a suffix is dropped.
fn distinct(members: Entries) -> Result<Entries> {
    let mut seen = HashSet::new();
    ensure!(members.iter().all(|(name, _)| seen.insert(name)), Format, "{SAME_NAME}");
    Ok(members)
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
        npy::length(view).map_err(|cause| cause.within(format_args!("member '{name}'")))?;
    }
    let method = match compress {
        true => SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Deflated),
        // An npy header is a multiple of 64 bytes, so the elements can be mapped.
        false => SimpleFileOptions::DEFAULT
            .compression_method(CompressionMethod::Stored)
            .with_alignment(64),
    };
    // Half the 32-bit range leaves room for data that deflate makes larger.
    let mut npz = Npz { context, members, method, large_bytes: 1 << 31, blown: Cell::new(false) };
    match output {
        Output::File(file) => npz.write(ZipWriter::new(npz.fused(file))).map(drop),
        stream if compress => {
            // Sizes follow each member. Java 17's `ZipInputStream` takes them for 64 bits only if
            // they do not fit 32.
            npz.large_bytes = u32::MAX as usize;
            npz.write(ZipWriter::new_stream(npz.fused(stream)).set_auto_large_file()).map(drop)
        }
        stream => {
            // Only its header can tell a reader of a stream where a stored member ends. The
            // checksum is in there too, so a first run works it out.
            let dry_run = npz.write(ZipWriter::new(DryRun::default()))?;
            npz.write(ZipWriter::new(dry_run.replay_to(npz.fused(stream)))).map(drop)
        }
    }
}

/// An npz that is being written.
struct Npz<'a> {
    context: Context<'a>,
    members: &'a [(&'a str, &'a View<'a>)],
    method: SimpleFileOptions,
    /// From this length on, a member has 64-bit sizes.
    large_bytes: usize,
    blown: Cell<bool>,
}

impl Npz<'_> {
    fn fused<W: Write>(&self, inner: W) -> BufWriter<Fuse<'_, W>> {
        BufWriter::with_capacity(BUFFER_BYTES, Fuse { inner, blown: &self.blown, position: 0 })
    }

    fn write<W: Write + Seek>(&self, mut zip: ZipWriter<W>) -> Result<W> {
        let written = self.members.iter().try_for_each(|(name, view)| {
            let options = self.method.large_file(npy::length(view)? >= self.large_bytes);
            zip.start_file(format!("{name}.npy"), options).checked()?;
            npy::write(self.context, view, &mut zip)
        });
        self.blown.set(written.is_err());
        written?;
        let mut out = zip.finish().checked()?;
        out.flush().checked().map(|()| out)
    }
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

//! Where a writer's bytes go.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tandem_base::view::{Context, View};
use tandem_base::{Order, Result, ensure, error};

use crate::archive::MAX_MEMBERS;
use crate::fault::Checked;
use crate::{Format, csv, elements, gguf, nd4j, npy, safetensors, serial, zipped};

pub(crate) const BUFFER_BYTES: usize = 64 << 10;

pub enum Output<'a> {
    File(File),
    Stream(&'a mut dyn Write),
}

impl Output<'_> {
    /// Opens an empty file that the caller has made, and will sync and rename.
    pub fn open(path: &Path) -> Result<Self> {
        File::options().write(true).open(path).map(Self::File).checked()
    }

    /// Claims disk space ahead, which finds a full disk at once and spares the file system an
    /// allocation for each write.
    #[cfg(target_os = "linux")]
    fn reserve(&self, bytes: usize) -> Result<()> {
        let Self::File(file) = self else { return Ok(()) };
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
        // SAFETY: the descriptor is open.
        let status =
            unsafe { libc::fallocate(descriptor, libc::FALLOC_FL_KEEP_SIZE, 0, bytes as _) };
        let cause = io::Error::last_os_error();
        let is_full = status != 0 && cause.kind() == io::ErrorKind::StorageFull;
        if is_full { Err(cause).checked() } else { Ok(()) }
    }

    #[cfg(not(target_os = "linux"))]
    fn reserve(&self, _: usize) -> Result<()> {
        Ok(())
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::File(file) => file.write(bytes),
            Self::Stream(stream) => stream.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes `arrays` in a format.
///
/// `names` are those of an archive's members or of CSV columns, and `metadata` is for safetensors.
/// For GGUF, `metadata` names the type of each packed member, and the file's own metadata are the
/// bytes of a last array, whose name is not used.
pub fn write(
    context: Context<'_>,
    format: Format,
    arrays: &[View<'_>],
    names: &[String],
    metadata: &[(String, String)],
    output: Output<'_>,
) -> Result<()> {
    let members = || {
        let count = arrays.len();
        ensure!(names.len() == count, Argument, "{count} arrays have {} names", names.len());
        ensure!(
            count <= MAX_MEMBERS,
            Argument,
            "{count} arrays are over the limit of {MAX_MEMBERS}"
        );
        Ok(names.iter().map(String::as_str).zip(arrays).collect::<Vec<_>>())
    };
    let sizes = arrays.iter().map(|view| view.length().saturating_mul(view.dtype().size()));
    let bytes = sizes.fold(0, usize::saturating_add);
    let holds_bytes = !matches!(format, Format::CompressedNpz | Format::Csv | Format::NpyHeader);
    if bytes > BUFFER_BYTES && holds_bytes {
        output.reserve(bytes)?;
    }
    if let Format::Npz | Format::CompressedNpz = format {
        return zipped::write_npz(context, &members()?, format == Format::CompressedNpz, output);
    }
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, output);
    let written = match (format, arrays) {
        (Format::Safetensors, _) => safetensors::write(context, members()?, metadata, &mut out),
        (Format::Gguf, [tensors @ .., encoded]) => {
            gguf::write(context, encoded, &members()?[..tensors.len()], metadata, &mut out)
        }
        (Format::Npy, [array]) => npy::write(context, array, &mut out),
        (Format::NpyRows, _) => npy::write_rows(context, arrays, &mut out),
        (Format::NpyHeader, [array]) => {
            out.write_all(&npy::encode_header(array.dtype(), array.shape(), Order::C)?).checked()
        }
        (Format::Elements, [array]) => elements::write(context, array, false, &mut out),
        (Format::Nd4j, [array]) => nd4j::write(context, array, &mut out),
        (Format::Serial, [array]) => serial::write(context, array, &mut out),
        (Format::Csv, [array]) => csv::write(context, array, names, &mut out),
        _ => Err(error!(Argument, "{} arrays cannot be written as {format:?}", arrays.len())),
    };
    let outcome = written.and_then(|()| out.flush().checked());
    // A drop would write again to an output that has failed.
    drop(out.into_parts());
    outcome
}

//! The formats, and how to tell them by content.

use std::io::Read;

use tandem_base::view::Context;
use tandem_base::{Error, Result, error};

use crate::source::read_up_to;
use crate::{Header, Section, Source, Target, elements, gguf, nd4j, npy, serial, zipped};

tandem_base::shared_enum! {
    pub enum Format {
        Npy = 0,
        Npz = 1,
        CompressedNpz = 2,
        Safetensors = 3,
        ShardIndex = 4,
        Nd4j = 5,
        Dl4jModel = 6,
        Csv = 7,
        Serial = 8,
        /// An npy file in C order, written from the rows of several arrays.
        NpyRows = 9,
        /// Only the header of an npy file in C order.
        NpyHeader = 10,
        /// Only the elements, little-endian and in C order.
        Elements = 11,
        Gguf = 12,
    }
}

use Format::*;

/// Enough of a file to tell what it is.
const SAMPLE_BYTES: usize = 512;

const ZIP: &str = "a zip archive (an npz, a DL4J model, a PyTorch checkpoint or a spreadsheet)";

/// What a file that begins with these bytes is, and its format if it is one of ours.
const SIGNATURES: &[(&[u8], &str, Option<Format>)] = &[
    (npy::MAGIC, "an npy file", Some(Npy)),
    (b"PK\x03\x04", ZIP, Some(Npz)),
    (b"PK\x05\x06", "an empty zip archive", Some(Npz)),
    (b"version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the real file", None),
    (b"/annex/objects/", "a git-annex pointer; `git annex get` fetches the real file", None),
    (b"\x1f\x8b\x08", "gzip data; decompress it first", Some(Csv)),
    (b"\x28\xb5\x2f\xfd", "zstd data; decompress it first", None),
    (b"\xfd7zXZ", "xz data; decompress it first", None),
    (b"\x89HDF", "an HDF5 file", None),
    (gguf::MAGIC, "a GGUF model", Some(Gguf)),
    (b"PAR1\x15", "a Parquet file", None),
    (b"ARROW1\0", "an Arrow file", None),
    (b"MATLAB 5.0 MAT", "a MATLAB file", None),
    (b"MATLAB 7.3 MAT", "a MATLAB file", None),
    (b"\xd0\xcf\x11\xe0", "an Excel 97 workbook or another Office file", None),
    (b"\xac\xed\x00\x05", "serialized Java objects; read them with ObjectInputStream", None),
    (b"\x89PNG", "a PNG image", None),
    (b"\xff\xd8\xff", "a JPEG image", None),
    (b"%PDF-", "a PDF document", None),
];

impl Format {
    pub fn from_code(code: i32) -> Result<Self> {
        [Npy, Npz, CompressedNpz, Safetensors, ShardIndex, Nd4j, Dl4jModel, Csv, Serial, NpyRows]
            .into_iter()
            .chain([NpyHeader, Elements, Gguf])
            .find(|&format| format as i32 == code)
            .ok_or_else(|| error!(Argument, "{code} is not the code of a file format"))
    }

    /// Tells a file's format by its content.
    pub fn of(file: &Section) -> Result<Self> {
        match identify(&sample(&[], &mut file.at(0))?) {
            (_, Some(Npz)) => zipped::format_of(file),
            (_, Some(format)) => Ok(format),
            (what, None) => {
                Err(error!(Format, "not a format that Tandem reads: it looks like {what}"))
            }
        }
    }

    /// Reads up to the elements of one array.
    pub fn read_header(self, source: &mut dyn Source) -> Result<Header> {
        match self {
            Npy => npy::read_header(source),
            Nd4j => nd4j::read_header(source),
            Serial => serial::read_header(source),
            _ => Err(error!(Argument, "{self:?} does not start with the header of one array")),
        }
    }

    /// Reads one array, and nothing after it.
    pub fn read(
        self,
        context: Context<'_>,
        source: &mut dyn Source,
        target: &mut dyn Target,
    ) -> Result<()> {
        elements::read(context, &self.read_header(source)?, source, target)
    }
}

/// The start of a file, of which `seen` has been read already.
pub(crate) fn sample(seen: &[u8], rest: &mut dyn Read) -> Result<Vec<u8>> {
    let mut bytes = vec![0; SAMPLE_BYTES];
    let count = read_up_to(&mut seen.chain(rest), &mut bytes)?;
    bytes.truncate(count);
    Ok(bytes)
}

/// The error for a file that is not the `expected` kind.
pub(crate) fn mismatch(expected: &str, seen: &[u8], rest: &mut dyn Read) -> Error {
    match sample(seen, rest) {
        Ok(bytes) if bytes.is_empty() => {
            error!(Format, "not {expected}: it is empty, or at its end")
        }
        Ok(bytes) => error!(Format, "not {expected}: it looks like {}", identify(&bytes).0),
        Err(cause) => cause,
    }
}

/// Words for what `start` is the start of, and its format if it is one of ours.
pub(crate) fn identify(start: &[u8]) -> (&'static str, Option<Format>) {
    let start = &start[..start.len().min(SAMPLE_BYTES)];
    // The length comes first, and its low bytes can spell a short signature.
    if let [_, _, _, _, 0, 0, 0, 0, b'{', ..] = start {
        return ("a safetensors file", Some(Safetensors));
    }
    if let Some(&(_, what, format)) = SIGNATURES.iter().find(|s| start.starts_with(s.0)) {
        return (what, format);
    }
    let is_control = |byte: &u8| *byte < b' ' && !b"\t\n\r\x0c\x1a\x1b".contains(byte);
    let has = |word: &[u8]| memchr::memmem::find(start, word).is_some();
    match start.trim_ascii_start() {
        _ if start.is_empty() => ("an empty file", None),
        _ if nd4j::starts(start) => ("an ND4J stream", Some(Nd4j)),
        [0x80, 2..=5, ..] => ("a Python pickle, which is never loaded; use safetensors", None),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 0, 0xfe, 0xff, ..] => {
            ("text, such as CSV", Some(Csv))
        }
        [1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, 0, ..]
        | [0, 1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, ..] => {
            ("UTF-16 text or raw 16-bit data", Some(Csv))
        }
        _ if start.iter().any(is_control) => ("binary data of an unknown kind", None),
        [b'{', ..] if has(b"\"weight_map\"") || has(b"\"metadata\"") => {
            ("the JSON index of a sharded checkpoint", Some(ShardIndex))
        }
        [b'{', ..] => ("JSON", None),
        [b'<', b'!' | b'?', ..] | [b'<', b'h' | b'H', b't' | b'T', ..] => {
            ("an HTML or XML page, perhaps from a failed download", None)
        }
        _ => ("text, such as CSV", Some(Csv)),
    }
}

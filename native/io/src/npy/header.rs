//! The npy header: a Python dict after a magic string, a version and a length.

use npyz::{Endianness, NpyHeader, TypeChar, TypeStr};
use tandem_base::{DType, Kind, Order, Result, ensure, error, shape};

use crate::fault::in_file;
use crate::source::{read_bytes, read_up_to, read_vec};
use crate::{Header, Source, format};

pub(crate) const MAGIC: &[u8; 6] = b"\x93NUMPY";

/// Padding included. NumPy itself refuses more than 10,000 bytes.
const MAX_HEADER_BYTES: usize = 1 << 20;
/// Without blanks. The longest dict of a readable array is under 800 bytes.
const MAX_DICT_BYTES: usize = 4096;
/// The parser backtracks, so its time is exponential in the depth. A readable array needs 2.
const MAX_NESTING: usize = 4;

/// The magic string, the version and the length, in version 1.
const PREFIX_BYTES: usize = 10;
const ALIGNMENT: usize = 64;
/// NumPy leaves room for this many digits in the size of the axis that can grow.
const GROWTH_DIGITS: usize = 21;

pub(crate) fn read_header(source: &mut dyn Source) -> Result<Header> {
    let mut start = [0; 8];
    let count = read_up_to(source, &mut start)?;
    if !start.starts_with(MAGIC) {
        return Err(format::mismatch("an npy file", &start[..count], source));
    }
    ensure!(count == start.len(), Format, "the data is truncated");
    let length = match (start[6], start[7]) {
        (1, 0) => usize::from(u16::from_le_bytes(read_bytes(source)?)),
        (2 | 3, 0) => u32::from_le_bytes(read_bytes(source)?) as usize,
        (major, minor) => return Err(error!(Format, "npy version {major}.{minor} is unknown")),
    };
    ensure!(
        length <= MAX_HEADER_BYTES,
        Format,
        "a header of {length} bytes is over the limit of {MAX_HEADER_BYTES}"
    );
    let dict = normalize(&read_vec(source, length)?)?;
    // The header may count rows that were appended after the file was opened.
    source.measure_again()?;
    let parsed = NpyHeader::from_reader(&framed(&dict, PREFIX_BYTES + dict.len() + 1)[..])
        .map_err(|cause| {
            let cause = cause.to_string();
            let (dict, cause) = (dict.escape_ascii(), cause.lines().next().unwrap_or_default());
            error!(
                Format,
                "the header {} is not valid: {cause}",
                dict.to_string().replace("\\'", "'")
            )
        })?;
    let npyz::DType::Plain(element) = parsed.dtype() else { return Err(structured()) };
    let sizes: Vec<usize> = parsed.shape().iter().map(|&size| size as usize).collect();
    let order = if parsed.order() == npyz::Order::C { Order::C } else { Order::F };
    let big_endian = element.endianness() == Endianness::Big;
    Ok(Header { big_endian, ..Header::dense(dtype_of(&element)?, &sizes, order)? })
}

fn structured() -> tandem_base::Error {
    error!(Format, "a structured dtype is not supported; save each field as its own array")
}

/// Rewrites what NumPy reads and `npyz` does not (Python 2's `2L` and `u''`, native byte order,
/// Latin-1), and refuses what would make `npyz` overflow or run long.
fn normalize(text: &[u8]) -> Result<Vec<u8>> {
    let (mut dict, mut sizes) = (Vec::new(), Vec::new());
    let (mut rest, mut depth) = (text, 0);
    while let [first, after @ ..] = rest {
        let mut taken = 1;
        match first {
            b'\'' | b'"' => {
                let string = &after[..memchr::memchr(*first, after).unwrap_or(after.len())];
                ensure!(!string.contains(&b'\\'), Format, "the header has an escape in a string");
                taken = rest.len().min(string.len() + 2);
                dict.push(*first);
                dict.extend(respelled(string).map(|b| if b.is_ascii() { b } else { b'?' }));
                dict.push(*first);
            }
            b'0'..=b'9' => {
                taken = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
                let digits = rest[..taken].strip_suffix(b"L").unwrap_or(&rest[..taken]);
                let size = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
                let shown = digits[..digits.len().min(40)].escape_ascii();
                sizes.push(size.ok_or_else(|| error!(Format, "the header has a size of {shown}"))?);
                dict.extend(digits);
                // Without its blank, `1 2` would become 12.
                if rest[taken..].first().is_some_and(u8::is_ascii_whitespace) {
                    dict.push(b' ');
                }
            }
            b'[' if dict.ends_with(b"descr':") || dict.ends_with(b"descr\":") => {
                return Err(structured());
            }
            b'(' | b'[' | b'{' | b')' | b']' | b'}' => {
                depth += if b"([{".contains(first) { 1 } else { -1 };
                ensure!(
                    (0..=MAX_NESTING as isize).contains(&depth),
                    Format,
                    "the header's brackets do not match, or nest over the limit of {MAX_NESTING}"
                );
                dict.push(*first);
            }
            b'+' | b'-' if dict.trim_ascii_end().last().is_some_and(u8::is_ascii_digit) => {
                // `npyz` would work out the sum, which no check here has seen.
                return Err(error!(Format, "the header has arithmetic in a size"));
            }
            b'u' if matches!(after, [b'\'' | b'"', ..]) => {}
            b' ' | b'\t' | b'\n' | b'\r' => {}
            _ => dict.push(*first),
        }
        ensure!(
            dict.len() <= MAX_DICT_BYTES,
            Format,
            "the header's dict is over the limit of {MAX_DICT_BYTES} bytes"
        );
        rest = &rest[taken..];
    }
    shape::length(&sizes).map_err(in_file)?;
    Ok(dict)
}

/// Spells out a byte order that is left to the machine, and drops the size of Python 2's objects.
fn respelled(string: &[u8]) -> impl Iterator<Item = u8> {
    let (order, rest): (&[u8], _) = match string {
        [b'=', rest @ ..] => (b"<", rest),
        [b'|', b'O', b'4' | b'8'] => (b"|O", b""),
        [b'|', b'i' | b'u' | b'f', b'2' | b'4' | b'8'] => (b"<", &string[1..]),
        [b'b' | b'i' | b'u' | b'f' | b'c', b'1'..=b'9', ..] => (b"<", string),
        _ => (b"", string),
    };
    order.iter().chain(rest).copied()
}

fn type_char(dtype: DType) -> TypeChar {
    match dtype.kind() {
        Kind::Bool => TypeChar::Bool,
        Kind::Signed => TypeChar::Int,
        Kind::Unsigned => TypeChar::Uint,
        Kind::Float => TypeChar::Float,
        Kind::Complex => TypeChar::Complex,
    }
}

fn dtype_of(element: &TypeStr) -> Result<DType> {
    let (kind, size) = (element.type_char(), element.size_field());
    let matches = |dtype: &DType| {
        *dtype != DType::BF16 && type_char(*dtype) == kind && dtype.size() as u64 == size
    };
    DType::ALL.into_iter().find(matches).ok_or_else(|| {
        let bits = 8 * u128::from(size);
        let (name, advice) = match kind {
            TypeChar::Object => ("object".into(), "it is a pickle, which is never loaded"),
            TypeChar::Complex => (format!("complex{bits}"), "save it as complex128"),
            TypeChar::ByteStr | TypeChar::UnicodeStr => ("string".into(), "tensors hold numbers"),
            TypeChar::DateTime => ("datetime64".into(), "save it as int64"),
            TypeChar::TimeDelta => ("timedelta64".into(), "save it as int64"),
            TypeChar::Float => (format!("float{bits}"), "save it as float64"),
            _ => ("void".into(), "if it is bfloat16, save it as safetensors"),
        };
        error!(Format, "dtype {name} ('{element}') is not supported: {advice}")
    })
}

/// The dict with room to grow, as NumPy spells it.
fn dict_of(dtype: DType, shape: &[usize], order: Order) -> Result<String> {
    ensure!(dtype != DType::BF16, DType, "npy has no type for bfloat16: use safetensors, or cast");
    let byte_order = if dtype.size() == 1 { Endianness::Irrelevant } else { Endianness::Little };
    let sizes: Vec<String> = shape.iter().map(usize::to_string).collect();
    let (fortran, growing) =
        if order == Order::F { ("True", sizes.last()) } else { ("False", sizes.first()) };
    Ok(format!(
        "{{'descr': '{byte_order}{}{}', 'fortran_order': {fortran}, 'shape': ({}{}), }}{}",
        type_char(dtype),
        dtype.size(),
        sizes.join(", "),
        if sizes.len() == 1 { "," } else { "" },
        " ".repeat(growing.map_or(0, |size| GROWTH_DIGITS - size.len())),
    ))
}

/// A version 1 header of `length` bytes in all.
fn framed(dict: &[u8], length: usize) -> Vec<u8> {
    let mut header =
        [MAGIC, &[1, 0][..], &((length - PREFIX_BYTES) as u16).to_le_bytes(), dict].concat();
    header.resize(length - 1, b' ');
    header.push(b'\n');
    header
}

/// The header that NumPy would write, byte for byte.
pub(crate) fn encode_header(dtype: DType, shape: &[usize], order: Order) -> Result<Vec<u8>> {
    let dict = dict_of(dtype, shape, order)?;
    // NumPy always pads by at least one blank before the newline.
    Ok(framed(dict.as_bytes(), (PREFIX_BYTES + dict.len() + 2).next_multiple_of(ALIGNMENT)))
}

/// A C-order header to replace one of `length` bytes. Whether there is one does not depend on the
/// number of rows, so that concurrent appends agree on it.
pub(super) fn encode_to_fit(
    dtype: DType,
    shape: &[usize],
    length: usize,
) -> Result<Option<Vec<u8>>> {
    // A disk writes a sector whole or not at all.
    const SECTOR_BYTES: usize = 512;
    let dict = dict_of(dtype, shape, Order::C)?;
    let fits = (PREFIX_BYTES + dict.len() + 1..=SECTOR_BYTES).contains(&length);
    Ok(fits.then(|| framed(dict.as_bytes(), length)))
}

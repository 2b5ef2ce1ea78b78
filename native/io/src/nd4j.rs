//! The stream of `Nd4j.write`: two big-endian records, the shape info and then the elements.

use std::io::{Read, Write};

use tandem_base::view::{Context, View};
use tandem_base::{DType, Layout, MAX_RANK, Result, ShapeInfo, ensure, error};

use crate::fault::{Checked, in_file};
use crate::source::{read_bytes, read_up_to, read_vec};
use crate::{Header, Source, elements, format};

/// Each allocation mode, and whether a 64-bit count follows it. The first is the current one.
const MODES: [(&str, bool); 5] = [
    ("MIXED_DATA_TYPES", true),
    ("LONG_SHAPE", true),
    ("JAVACPP", false),
    ("DIRECT", false),
    ("HEAP", false),
];

fn name_of(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool => "BOOL",
        DType::I8 => "BYTE",
        DType::I16 => "SHORT",
        DType::I32 => "INT",
        DType::I64 => "LONG",
        DType::U8 => "UBYTE",
        DType::U16 => "UINT16",
        DType::U32 => "UINT32",
        DType::U64 => "UINT64",
        DType::F16 => "HALF",
        DType::BF16 => "BFLOAT16",
        DType::F32 => "FLOAT",
        DType::F64 => "DOUBLE",
        DType::C64 | DType::C128 => unreachable!("ND4J has no complex dtypes"),
    }
}

/// An ASCII string as Java's `writeUTF` writes it.
fn utf(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()
}

/// Reads the bytes of a `writeUTF` string, its length included. Every name is under 32 bytes.
fn read_utf(reader: &mut dyn Read) -> Result<Vec<u8>> {
    let mut bytes = [0; 34];
    let mut count = read_up_to(reader, &mut bytes[..2])?;
    if count == 2 {
        let length = usize::from(u16::from_be_bytes([bytes[0], bytes[1]])).min(32);
        count += read_up_to(reader, &mut bytes[2..2 + length])?;
    }
    Ok(bytes[..count].to_vec())
}

pub(crate) fn starts(bytes: &[u8]) -> bool {
    MODES.iter().any(|(mode, _)| bytes.starts_with(&utf(mode)))
}

/// Reads the rest of a record's head: the type and number of its elements.
fn read_record(mode: &[u8], source: &mut dyn Source) -> Result<(DType, usize)> {
    let &(_, wide) = (MODES.iter().find(|(name, _)| utf(name) == mode))
        .ok_or_else(|| error!(Format, "the data record is truncated or damaged"))?;
    let count = match wide {
        true => i64::from_be_bytes(read_bytes(source)?),
        false => i32::from_be_bytes(read_bytes(source)?).into(),
    };
    ensure!(count >= 0, Format, "a record has {count} elements");
    let length = u16::from_be_bytes(read_bytes(source)?);
    let name = read_vec(source, usize::from(length).min(32))?;
    let is_named = |&dtype: &DType| !dtype.is_complex() && name_of(dtype).as_bytes() == name;
    let dtype = (DType::ALL.into_iter().find(is_named))
        .ok_or_else(|| error!(Format, "ND4J's dtype {} is not supported", name.escape_ascii()))?;
    dtype.bytes(count as usize).map_err(in_file)?;
    Ok((dtype, count as usize))
}

pub(crate) fn read_header(source: &mut dyn Source) -> Result<Header> {
    let mode = read_utf(source)?;
    if !starts(&mode) {
        return Err(format::mismatch("an ND4J stream", &mode, source));
    }
    let (word_type, count) = read_record(&mode, source)?;
    ensure!(
        count <= 2 * MAX_RANK + 4,
        Format,
        "shape info of {count} values has a rank over the limit of {MAX_RANK}"
    );
    let bytes = read_vec(source, count * word_type.size())?;
    let words: Vec<i64> = match word_type {
        DType::I32 => bytes.as_chunks().0.iter().map(|&w| i32::from_be_bytes(w).into()).collect(),
        DType::I64 => bytes.as_chunks().0.iter().map(|&w| i64::from_be_bytes(w)).collect(),
        other => return Err(error!(Format, "the shape info is of type {}", name_of(other))),
    };
    let (dtype, elements) = read_record(&read_utf(source)?, source)?;
    let ShapeInfo { layout, order, .. } =
        ShapeInfo::parse_as(&words, Some(dtype)).map_err(in_file)?;
    layout.span(elements).map_err(in_file)?;
    ensure!(
        layout.length() <= elements,
        Format,
        "shape {:?} has more than the {elements} elements that are stored",
        layout.shape
    );
    Ok(Header { dtype, layout, order, elements, big_endian: true })
}

pub(crate) fn write(context: Context<'_>, view: &View<'_>, out: &mut dyn Write) -> Result<()> {
    let record = |dtype, count: usize| {
        [utf(MODES[0].0), (count as i64).to_be_bytes().to_vec(), utf(name_of(dtype))].concat()
    };
    let (dtype, (order, stored)) = (view.dtype(), elements::in_stored_order(view)?);
    ensure!(!dtype.is_complex(), DType, "ND4J has no type for {dtype}: use npy, or viewAsReal()");
    let words = ShapeInfo { layout: Layout::dense(view.shape(), order), dtype, order }.to_words();
    let mut head = record(DType::I64, words.len());
    head.extend(words.iter().flat_map(|word| word.to_be_bytes()));
    head.extend(record(dtype, view.length()));
    out.write_all(&head).checked()?;
    elements::write(context, &stored, true, out)
}

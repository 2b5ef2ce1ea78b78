//! Hugging Face's format: a length, a JSON header, and little-endian elements in C order.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{Read, Write};

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde_json::{Value, json};
use tandem_base::view::{Context, View};
use tandem_base::{DType, Order, Result, ensure, error};

use crate::archive::check_member_count;
use crate::fault::Checked;
use crate::source::{read_bytes, read_vec};
use crate::{Format, Header, Section, elements, float8, format};

/// The format's own limit. It bounds the index of a sharded checkpoint too.
const MAX_HEADER_BYTES: u64 = 100_000_000;
const METADATA_KEY: &str = "__metadata__";

pub type Pairs = Vec<(String, String)>;

fn type_of(dtype: DType) -> Option<Dtype> {
    Some(match dtype {
        DType::Bool => Dtype::BOOL,
        DType::I8 => Dtype::I8,
        DType::I16 => Dtype::I16,
        DType::I32 => Dtype::I32,
        DType::I64 => Dtype::I64,
        DType::U8 => Dtype::U8,
        DType::U16 => Dtype::U16,
        DType::U32 => Dtype::U32,
        DType::U64 => Dtype::U64,
        DType::F16 => Dtype::F16,
        DType::BF16 => Dtype::BF16,
        DType::F32 => Dtype::F32,
        DType::F64 => Dtype::F64,
        DType::C64 => Dtype::C64,
        DType::C128 => return None,
    })
}

/// A tensor's place in its file. Its dtype and rank are checked only when it is asked for.
pub(crate) struct Entry {
    info: TensorInfo,
    pub position: u64,
}

impl Entry {
    pub fn type_name(&self) -> String {
        self.info.dtype.to_string()
    }

    /// The value of each byte, if it holds 8-bit floats.
    pub fn float8(&self) -> Option<fn(u8) -> f64> {
        float8::decoder(self.info.dtype)
    }

    /// That of the tensor that it is read as.
    pub fn header(&self) -> Result<Header> {
        let stored = if self.float8().is_some() { Dtype::BF16 } else { self.info.dtype };
        let dtype = (DType::ALL.into_iter().find(|&dtype| type_of(dtype) == Some(stored)))
            .ok_or_else(|| error!(Format, "dtype {stored} is not supported"))?;
        Header::dense(dtype, &self.info.shape, Order::C)
    }
}

/// The tensors in the order of their data, and the metadata by key.
pub(crate) fn list(file: &Section) -> Result<(Vec<(String, Entry)>, Pairs)> {
    let mut cursor = file.at(0);
    if format::identify(&format::sample(&[], &mut file.at(0))?).1 != Some(Format::Safetensors) {
        return Err(format::mismatch("a safetensors file", &[], &mut cursor));
    }
    let length = u64::from_le_bytes(read_bytes(&mut cursor)?);
    ensure!(
        length <= MAX_HEADER_BYTES,
        Format,
        "a header of {length} bytes is over the limit of {MAX_HEADER_BYTES}"
    );
    ensure!(length <= cursor.left(), Format, "the data is truncated inside the header");
    let header: Metadata = serde_json::from_slice(&read_vec(&mut cursor, length as usize)?)
        .map_err(|cause| error!(Format, "the header is not valid: {cause}"))?;
    let (needed, left) = (header.data_len() as u64, cursor.left());
    ensure!(
        needed == left,
        Format,
        "the data is {}: the tensors take {needed} bytes, but {left} follow the header",
        if needed > left { "truncated" } else { "damaged" }
    );
    let mut entries: Vec<_> = (header.tensors().into_iter())
        .map(|(name, info)| {
            let position = cursor.position() + info.data_offsets.0 as u64;
            (name, Entry { info: info.clone(), position })
        })
        .collect();
    check_member_count(entries.len() as u64)?;
    // Empty tensors share an offset.
    entries.sort_by(|a, b| (a.1.info.data_offsets, &a.0).cmp(&(b.1.info.data_offsets, &b.0)));
    let mut metadata: Pairs = header.metadata().clone().into_iter().flatten().collect();
    metadata.sort();
    Ok((entries, metadata))
}

pub(crate) fn write(
    context: Context<'_>,
    mut members: Vec<(&str, &View<'_>)>,
    metadata: &[(String, String)],
    out: &mut dyn Write,
) -> Result<()> {
    // The format allows no padding, so only the widest first keeps every tensor aligned.
    members.sort_by_key(|(_, view)| Reverse(view.dtype().size()));
    // The crate's own writer wants each tensor's bytes whole, and shuffles the metadata.
    let mut fields = Vec::with_capacity(members.len() + 1);
    if !metadata.is_empty() {
        let sorted: BTreeMap<_, _> = metadata.iter().cloned().collect();
        fields.push(format!("\"{METADATA_KEY}\":{}", json!(sorted)));
    }
    let mut end = 0usize;
    for &(name, view) in &members {
        ensure!(name != METADATA_KEY, Argument, "safetensors reserves the name {METADATA_KEY}");
        let start = end;
        end = (start.checked_add(view.dtype().bytes(view.length())?))
            .ok_or_else(|| error!(Argument, "the tensors are too large for one file"))?;
        let (own, shape) = (view.dtype(), view.shape().to_vec());
        let dtype = type_of(own).ok_or_else(|| {
            error!(DType, "safetensors has no type for {own}: use npz, or cast to complex64")
        })?;
        let info = serde_json::to_string(&TensorInfo { dtype, shape, data_offsets: (start, end) });
        fields.push(format!("{}:{}", json!(name), info.expect("it holds only numbers and a name")));
    }
    let mut header = format!("{{{}}}", fields.join(",")).into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');
    let length = header.len() as u64;
    ensure!(
        length <= MAX_HEADER_BYTES,
        Argument,
        "a header of {length} bytes is over the limit of {MAX_HEADER_BYTES}"
    );
    out.write_all(&length.to_le_bytes()).and_then(|()| out.write_all(&header)).checked()?;
    members.iter().try_for_each(|(_, view)| elements::write(context, view, false, out))
}

/// Reads the index of a sharded checkpoint: each tensor's name, and the name of its shard.
pub fn read_index(reader: &mut dyn Read) -> Result<Pairs> {
    let mut text = Vec::new();
    reader.take(MAX_HEADER_BYTES + 1).read_to_end(&mut text).checked()?;
    ensure!(
        text.len() as u64 <= MAX_HEADER_BYTES,
        Format,
        "the index is over the limit of {MAX_HEADER_BYTES} bytes"
    );
    let index: Value = serde_json::from_slice(&text)
        .map_err(|cause| error!(Format, "the index is not valid JSON: {cause}"))?;
    let shards = (index["weight_map"].as_object()).ok_or_else(|| {
        error!(Format, "not safetensors: it looks like JSON without a weight_map")
    })?;
    check_member_count(shards.len() as u64)?;
    (shards.iter())
        .map(|(name, shard)| match shard {
            Value::String(shard) => Ok((name.clone(), shard.clone())),
            _ => Err(error!(Format, "the index names no shard for '{name}'")),
        })
        .collect()
}

/// The text of an index, for tensors of `bytes` bytes in all.
pub fn encode_index(shards: Pairs, bytes: i64) -> String {
    let shards: BTreeMap<_, _> = shards.into_iter().collect();
    format!("{:#}\n", json!({ "metadata": { "total_size": bytes }, "weight_map": shards }))
}

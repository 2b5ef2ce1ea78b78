//! What Java's serialization holds of a tensor: one byte each for the version, the dtype's code
//! and the rank, then the sizes as int64 and the elements in C order, all little-endian.

use std::io::Write;

use tandem_base::view::{Context, View};
use tandem_base::{DType, Order, Result, ensure, shape};

use crate::fault::{Checked, in_file};
use crate::source::{read_bytes, read_vec};
use crate::{Header, Source, elements};

const VERSION: u8 = 1;

pub(crate) fn read_header(source: &mut dyn Source) -> Result<Header> {
    let [version, code, rank] = read_bytes(source)?;
    ensure!(version == VERSION, Format, "the form has version {version}; Tandem reads {VERSION}");
    let dtype = DType::from_code(code.into()).map_err(in_file)?;
    let bytes = read_vec(source, 8 * usize::from(rank))?;
    let sizes: Vec<i64> =
        bytes.as_chunks().0.iter().map(|&size| i64::from_le_bytes(size)).collect();
    Header::dense(dtype, &shape::parse(&sizes).map_err(in_file)?, Order::C)
}

pub(crate) fn write(context: Context<'_>, view: &View<'_>, out: &mut dyn Write) -> Result<()> {
    let mut head = vec![VERSION, view.dtype().code(), view.shape().len() as u8];
    head.extend(view.shape().iter().flat_map(|&size| (size as i64).to_le_bytes()));
    out.write_all(&head).checked()?;
    elements::write(context, view, false, out)
}

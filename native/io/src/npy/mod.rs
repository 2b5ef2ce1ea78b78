//! NumPy's format for one array.

mod header;

use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::Path;

pub(crate) use header::{MAGIC, encode_header, read_header};
use tandem_base::view::{Context, View};
use tandem_base::{DType, Order, Result, ensure, error, shape};

use crate::disk::{LockedFile, sync_data};
use crate::fault::Checked;
use crate::source::read_bytes;
use crate::{Header, MapMode, Mapping, Section, Target, elements};

/// Maps a file, or reads it where its elements cannot be used as they lie.
pub fn map(
    context: Context<'_>,
    path: &Path,
    mode: MapMode,
    target: &mut dyn Target,
) -> Result<()> {
    let writable = mode == MapMode::Writable;
    let mut section =
        Section::of(File::options().read(true).write(writable).open(path).checked()?, path)?;
    let header = read_header(&mut section)?;
    header.check_fits(&section)?;
    let start = section.position();
    match section.file() {
        Some(file) if header.maps_at(start) => {
            let mapping = Mapping::new(file, start + header.bytes() as u64, mode)?;
            target.adopt(&header, mapping.at(start, header.bytes()))
        }
        _ if writable => Err(error!(
            Format,
            "big-endian or misaligned elements cannot be changed in place; save the array again"
        )),
        _ => elements::read(context, &header, &mut section, target),
    }
}

pub(crate) fn write(context: Context<'_>, view: &View<'_>, out: &mut dyn Write) -> Result<()> {
    let (order, stored) = elements::in_stored_order(view)?;
    out.write_all(&encode_header(view.dtype(), view.shape(), order)?).checked()?;
    elements::write(context, &stored, false, out)
}

/// How many bytes [`write`] gives.
pub(crate) fn length(view: &View<'_>) -> Result<usize> {
    let header = encode_header(view.dtype(), view.shape(), elements::in_stored_order(view)?.0)?;
    Ok(view.length().saturating_mul(view.dtype().size()).saturating_add(header.len()))
}

/// Writes the rows of all `parts` as one array in C order.
pub(crate) fn write_rows(
    context: Context<'_>,
    parts: &[View<'_>],
    out: &mut dyn Write,
) -> Result<()> {
    let first = parts.first().ok_or_else(|| error!(Argument, "there are no rows to write"))?;
    ensure!(!first.shape().is_empty(), Shape, "a tensor of rank 0 has no rows");
    let shape = (parts[1..].iter())
        .try_fold(first.shape().to_vec(), |shape, rows| extended(first.dtype(), &shape, rows))?;
    out.write_all(&encode_header(first.dtype(), &shape, Order::C)?).checked()?;
    parts.iter().try_for_each(|rows| elements::write(context, rows, false, out))
}

/// Adds rows in place. Returns false, with nothing changed, if the file must be written anew.
///
/// The rows reach the disk before the header that counts them, so a crash leaves the old array.
pub fn append(context: Context<'_>, path: &Path, rows: &View<'_>) -> Result<bool> {
    let locked = LockedFile::open(path)?;
    let mut file: &File = &locked;
    let mut section = Section::of(file.try_clone().checked()?, path)?;
    let old = read_header(&mut section)?;
    old.check_fits(&section)?;
    let shape = extended(old.dtype, &old.layout.shape, rows)?;
    let end = section.position() + old.bytes() as u64;
    ensure!(
        !read_bytes(&mut section.at(end)).is_ok_and(|next| &next == MAGIC),
        Format,
        "another array follows the first, and appending would overwrite it"
    );
    let header = header::encode_to_fit(old.dtype, &shape, section.position() as usize)?;
    let Some(header) = header.filter(|_| grows_in_place(&old)) else { return Ok(false) };

    file.set_len(end).and_then(|()| file.seek(SeekFrom::Start(end))).checked()?;
    let mut out = BufWriter::new(file);
    let written =
        elements::write(context, rows, false, &mut out).and_then(|()| out.flush().checked());
    drop(out);
    if let Err(cause) = written.and_then(|()| sync_data(file).checked()) {
        // Gives back the space of a full disk. The old array is whole either way.
        let _ = file.set_len(end);
        return Err(cause);
    }
    file.rewind()
        .and_then(|()| file.write_all(&header))
        .and_then(|()| sync_data(file))
        .checked()?;
    Ok(true)
}

fn grows_in_place(header: &Header) -> bool {
    !header.needs_swap() && header.layout.is_dense(Order::C)
}

fn extended(dtype: DType, shape: &[usize], rows: &View<'_>) -> Result<Vec<usize>> {
    ensure!(dtype == rows.dtype(), DType, "cannot append {} to a file of {dtype}", rows.dtype());
    ensure!(
        !shape.is_empty() && shape.get(1..) == rows.shape().get(1..),
        Shape,
        "cannot append shape {:?} to a file of shape {shape:?}: only axis 0 may differ",
        rows.shape()
    );
    let mut extended = shape.to_vec();
    extended[0] += rows.shape()[0];
    shape::length(&extended)?;
    Ok(extended)
}

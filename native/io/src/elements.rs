//! Moves elements between memory and files, whatever the format around them.

use std::io::{Read, Write};

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Layout, Order, Result, Width, with_element};

use crate::fault::Checked;
use crate::{Header, Mapping, Section, Source, Stream, Target};

/// The most that is staged at a time. It holds enough rows for a transpose to use whole tiles.
const CHUNK_BYTES: usize = 4 << 20;

/// A stream of unknown length must deliver this fraction of a large claim before it is believed.
const EARNEST_DIVISOR: usize = 32;
const BELIEVED_BYTES: usize = 16 << 20;

/// Reads the elements that follow `header` into new memory.
pub fn read(
    context: Context<'_>,
    header: &Header,
    source: &mut dyn Source,
    target: &mut dyn Target,
) -> Result<()> {
    header.check_fits(source)?;
    if source.remaining().is_some() || header.bytes() <= BELIEVED_BYTES {
        return fill(header, source, target);
    }
    let wanted = (header.bytes() / EARNEST_DIVISOR) as u64;
    let earnest = Section::spool(context, source, wanted)?;
    if earnest.end() < wanted {
        header.check_available(earnest.end())?;
    }
    fill(header, &mut Stream::new(earnest.chain(source), None), target)
}

fn fill(header: &Header, source: &mut dyn Source, target: &mut dyn Target) -> Result<()> {
    target.allocate(header, &mut |buffer| {
        let count = source.fill(buffer, &|part| convert(part, header.dtype, header.big_endian))?;
        header.check_available(count as u64)
    })
}

/// Goes between the form in memory and that in a file, in either direction.
fn convert(bytes: &mut [u8], dtype: DType, big_endian: bool) {
    macro_rules! swap {
        ($word:ty) => {
            for word in bytes.as_chunks_mut().0 {
                *word = <$word>::from_be_bytes(*word).to_le_bytes();
            }
        };
    }
    match dtype.part().width() {
        _ if dtype == DType::Bool => bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1)),
        _ if !big_endian => {}
        Width::One => {}
        Width::Two => swap!(u16),
        Width::Four => swap!(u32),
        Width::Eight | Width::Sixteen => swap!(u64),
    }
}

/// The order to store a view in, and the view whose C order that is. As in NumPy, only a view
/// that is F-contiguous and not C-contiguous is stored in F order.
pub(crate) fn in_stored_order<'a>(view: &View<'a>) -> Result<(Order, View<'a>)> {
    let layout = view.layout();
    if layout.is_dense(Order::F) && !layout.is_dense(Order::C) {
        return Ok((Order::F, view.with_layout(layout.select((0..layout.rank()).rev()))?));
    }
    Ok((Order::C, view.clone()))
}

/// Writes the elements in C order.
pub(crate) fn write(
    context: Context<'_>,
    view: &View<'_>,
    big_endian: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let dtype = view.dtype();
    let dense: Option<&[u8]> =
        with_element!(dtype, T => view.as_slice::<T>().map(bytemuck::cast_slice));
    // What a mapped file gave is checked in a copy, before a stream or an appended file gets it.
    match dense.filter(|_| Mapping::containing(view.base().addr()).is_none()) {
        // In one piece: the page cache zeroes the rest of each large page that a write ends in.
        Some(bytes) if !big_endian && dtype != DType::Bool => out.write_all(bytes).checked(),
        _ => for_each_chunk(context, view, dtype, &mut |chunk| {
            convert(chunk, dtype, big_endian);
            out.write_all(chunk).checked()
        }),
    }
}

/// Hands `consume` copies of the elements in C order, cast to `dtype`, a bounded chunk at a time.
pub(crate) fn for_each_chunk(
    context: Context<'_>,
    view: &View<'_>,
    dtype: DType,
    consume: &mut dyn FnMut(&mut [u8]) -> Result<()>,
) -> Result<()> {
    if view.length() == 0 {
        return Ok(());
    }
    let capacity = view.length().min(CHUNK_BYTES / dtype.size());
    let mut stage = context.scratch::<u8>(capacity * dtype.size())?;
    let mapping = Mapping::containing(view.base().addr());
    split(view.layout(), capacity, &mut |part| {
        let dense = Layout::dense(&part.shape, Order::C);
        let bytes = &mut stage[..part.length() * dtype.size()];
        let mut staged =
            with_element!(dtype, T => ViewMut::of::<T>(bytemuck::cast_slice_mut(bytes), dense))?;
        let part = view.with_layout(part)?;
        tandem_copy::copy(context, &part, &mut staged)?;
        mapping.iter().try_for_each(|mapping| mapping.check_read(&part))?;
        consume(bytes)
    })
}

/// Visits consecutive parts of a layout that is not empty, each of at most `capacity` elements.
fn split(
    layout: &Layout,
    capacity: usize,
    visit: &mut dyn FnMut(Layout) -> Result<()>,
) -> Result<()> {
    if layout.length() <= capacity {
        return visit(layout.clone());
    }
    let (rows, row_length) = (layout.shape[0], layout.length() / layout.shape[0]);
    let step = (capacity / row_length).max(1);
    (0..rows).step_by(step).try_for_each(|row| {
        let mut part = layout.clone();
        part.offset = layout.offset.wrapping_add_signed(row as isize * layout.strides[0]);
        part.shape[0] = step.min(rows - row);
        if row_length > capacity {
            part = part.select(1..part.rank());
        }
        split(&part, capacity, visit)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_a_layout_in_order_at_any_capacity() {
        let layout =
            Layout { shape: [3, 4, 5][..].into(), strides: [1, -15, 3][..].into(), offset: 45 };
        for capacity in 1..=61 {
            let mut offsets = Vec::new();
            split(&layout, capacity, &mut |part| {
                assert!(part.length() <= capacity);
                offsets.extend(part.offsets());
                Ok(())
            })
            .unwrap();
            assert_eq!(offsets, layout.offsets().collect::<Vec<_>>());
        }
    }
}

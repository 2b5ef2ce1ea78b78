//! Packs and unpacks whole tensors, along their last axis.

use std::ops::Range;

use tandem_base::view::{StackBuffer, View, ViewMut};
use tandem_base::{DType, Element, Layout};
use tandem_copy::pool;

use crate::Format;
use crate::pack::pack;
use crate::unpack::unpack;

/// The elements that pass through the stack at a time: whole blocks, and whole pairs of groups.
const PIECE: usize = 1024;
/// The elements of one task.
const GRAIN: usize = 16 * PIECE;

/// The lines of a tensor along its last axis.
pub struct Lines<'a> {
    view: &'a View<'a>,
    starts: Layout,
    length: usize,
    step: isize,
}

impl<'a> Lines<'a> {
    pub fn of(view: &'a View<'a>) -> Self {
        let (layout, last) = (view.layout(), view.layout().rank() - 1);
        let (length, step) = (layout.shape[last], layout.strides[last]);
        Self { view, starts: layout.select(0..last), length, step }
    }

    /// Gives `take` the elements at these places of the C order, in pieces of one line each.
    pub fn visit<T: Element>(&self, places: Range<usize>, take: impl FnMut(&[T])) {
        self.visit_pieces(places, PIECE, take);
    }

    /// As [`Self::visit`]. A piece that has to be converted has at most `most` elements.
    fn visit_pieces<T: Element>(
        &self,
        places: Range<usize>,
        most: usize,
        mut take: impl FnMut(&[T]),
    ) {
        let lines = places.start / self.length..places.end.div_ceil(self.length);
        for (line, offset) in lines.clone().zip(self.starts.offsets_in(lines)) {
            let (first, offset) = (line * self.length, offset as usize);
            let (from, to) = (places.start.max(first) - first, self.length.min(places.end - first));
            if self.step == 1 && self.view.dtype() == T::DTYPE {
                take(&self.view.memory()[offset + from..offset + to]);
                continue;
            }
            let mut buffer = StackBuffer::<T, PIECE>::new();
            for start in (from..to).step_by(most) {
                let piece = buffer.filled(most.min(to - start), T::default());
                let offset = offset as isize + start as isize * self.step;
                tandem_copy::load(self.view, offset, self.step, piece);
                take(piece);
            }
        }
    }
}

/// Packs floats whose last axis is whole blocks into the dense bytes `out`.
pub fn quantize(format: Format, input: &View<'_>, out: &mut ViewMut<'_>) {
    let ((elements, bytes), lines) = (format.block(), Lines::of(input));
    let out: &mut [u8] = out.as_mut_slice().expect("a dense output");
    if out.is_empty() {
        return;
    }
    pool::run_chunks(out, GRAIN / elements * bytes, |start, mut out| {
        let places = start / bytes * elements..(start + out.len()) / bytes * elements;
        lines.visit(places, |piece: &[f32]| {
            let blocks = out.split_off_mut(..piece.len() / elements * bytes);
            pack(format, piece, blocks.expect("the blocks were counted"));
        });
    });
}

/// Unpacks bytes whose last axis is whole blocks into the dense floats `out`.
pub fn dequantize(format: Format, input: &View<'_>, out: &mut ViewMut<'_>) {
    let ((elements, bytes), lines) = (format.block(), Lines::of(input));
    let (blocks, each) = (input.length() / bytes, PIECE / elements);
    let visit = |places: Range<usize>, take: &mut dyn FnMut(&[u8])| {
        let places = places.start * bytes..places.end * bytes;
        lines.visit_pieces(places, PIECE / bytes * bytes, take);
    };
    if blocks > 0 && out.dtype() == DType::F32 {
        let out: &mut [f32] = out.as_mut_slice().expect("a dense output");
        return pool::run_chunks(out, GRAIN, |start, mut out| {
            visit(start / elements..(start + out.len()) / elements, &mut |piece| {
                let floats = out.split_off_mut(..piece.len() / bytes * elements);
                unpack(format, piece, floats.expect("the blocks were counted"));
            });
        });
    }
    pool::run_ranges(blocks, GRAIN / elements, |range| {
        let mut buffer = StackBuffer::<f32, PIECE>::new();
        let (buffer, mut at) =
            (buffer.filled(PIECE, 0.0), out.layout().offset + range.start * elements);
        visit(range, &mut |piece| {
            for piece in piece.chunks(each * bytes) {
                let floats = &mut buffer[..piece.len() / bytes * elements];
                unpack(format, piece, floats);
                tandem_copy::store(floats, out, at as isize, 1);
                at += floats.len();
            }
        });
    });
}

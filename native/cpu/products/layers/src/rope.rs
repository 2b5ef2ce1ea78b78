//! Rotary position embedding: each pair of features turns by an angle that grows with the position.

use std::f64::consts::TAU;
use std::ops::Range;

use tandem_base::view::{Context, StackBuffer, View, ViewMut};
use tandem_base::{DType, Layout, Result};
use tandem_copy::{load, pool, store};
use tandem_simd::math::{cos_shortcut, sin_shortcut};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::vector::Float;

const MOST_PAIRS: usize = 256;
/// The elements of a task.
const GRAIN: usize = 1 << 15;

pub struct Rope<'a> {
    pub input: &'a View<'a>,
    pub positions: &'a View<'a>,
    /// Whether `positions` holds only the first.
    pub consecutive: bool,
    /// The starts of the rows of the result and of the input. The third layout is that of their
    /// positions, or gives what is added to the first.
    pub rows: [Layout; 3],
    /// Each pair's angle for one position, in units of 2⁻⁶⁴ turns.
    pub turns: &'a [u64],
    pub interleaved: bool,
    pub amplitude: f64,
}

impl Rope<'_> {
    /// Fills a dense `out` of the input's shape and dtype.
    pub fn run(&self, context: Context<'_>, out: &mut ViewMut<'_>) -> Result<()> {
        assert!(self.turns.len() <= MOST_PAIRS);
        if out.length() == 0 {
            return Ok(());
        }
        let (last, turned) = (out.shape().len() - 1, 2 * self.turns.len());
        let features = out.shape()[last];
        if turned < features {
            let rest = |mut layout: Layout| {
                layout.shape[last] -= turned;
                let distance = layout.strides[last] * turned as isize;
                Layout { offset: layout.offset.wrapping_add_signed(distance), ..layout }
            };
            let from = self.input.with_layout(rest(self.input.layout().clone()))?;
            let to = rest(out.layout().clone());
            tandem_copy::copy(context, &from, &mut out.with_layout_mut(to)?)?;
        }
        let out = &*out;
        pool::run_ranges(out.length() / features, GRAIN / turned, |rows| match out.dtype() {
            DType::F64 => tandem_simd::dispatch(Rows { rope: self, out, rows, zero: 0f64 }),
            _ => tandem_simd::dispatch(Rows { rope: self, out, rows, zero: 0f32 }),
        });
        Ok(())
    }

    fn position_at(&self, offset: isize) -> u64 {
        let mut stored = [0i64];
        let first = self.positions.layout().offset as isize;
        load(self.positions, if self.consecutive { first } else { offset }, 1, &mut stored);
        stored[0].wrapping_add(if self.consecutive { offset as i64 } else { 0 }) as u64
    }
}

struct Rows<'a, T> {
    rope: &'a Rope<'a>,
    out: &'a ViewMut<'a>,
    rows: Range<usize>,
    zero: T,
}

impl<T: Float> WithSimd for Rows<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { rope, out, rows, zero } = self;
        let (pairs, amplitude) = (rope.turns.len(), T::of(rope.amplitude));
        let mut room = StackBuffer::<T, { 4 * MOST_PAIRS }>::new();
        let (table, values) = room.filled(4 * pairs, zero).split_at_mut(2 * pairs);
        let (cosines, sines) = table.split_at_mut(pairs);
        let step = *rope.input.layout().strides.last().expect("it has features");
        let [to, from, places] = rope.rows.each_ref().map(|all| all.offsets_in(rows.clone()));
        let mut known = None;
        for ((to, from), place) in to.zip(from).zip(places) {
            if known.replace(place) != Some(place) {
                let position = rope.position_at(place);
                for (angle, &turn) in sines.iter_mut().zip(rope.turns) {
                    let phase = turn.wrapping_mul(position).cast_signed();
                    *angle = T::of(phase as f64 * (TAU / 2f64.powi(64)));
                }
                // Within half a turn of 0, the shortcuts are as close as the angle is.
                for (cosine, sine) in cosines.iter_mut().zip(&mut *sines) {
                    *cosine = cos_shortcut(simd, *sine).0 * amplitude;
                    *sine = sin_shortcut(simd, *sine).0 * amplitude;
                }
            }
            load(rope.input, from, step, values);
            let angles = cosines.iter().zip(&*sines);
            if rope.interleaved {
                for ([a, b], (&cos, &sin)) in values.as_chunks_mut().0.iter_mut().zip(angles) {
                    (*a, *b) = (*a * cos - *b * sin, *b * cos + *a * sin);
                }
            } else {
                let (firsts, seconds) = values.split_at_mut(pairs);
                for ((a, b), (&cos, &sin)) in firsts.iter_mut().zip(seconds).zip(angles) {
                    (*a, *b) = (*a * cos - *b * sin, *b * cos + *a * sin);
                }
            }
            store(values, out, to, 1);
        }
    }
}

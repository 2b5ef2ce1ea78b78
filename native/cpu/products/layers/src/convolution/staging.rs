//! Copies a block of the input with its padding, and without its stride. Each tap then finds the
//! inputs of adjacent outputs adjacent, at an offset of its own.

use std::ops::Range;

use crate::geometry::Axis;
use crate::vector::{Float, Kernel, MOST_LANES, Vector};

/// How the copy holds one axis. Taps that lie a multiple of the stride apart share a *phase*, which
/// is every stride's input.
#[derive(Clone, Copy)]
pub struct Spread {
    axis: Axis,
    pub phases: usize,
    /// From a tap to the next one in its phase.
    pub shift: usize,
    /// What a phase holds besides one input for each output.
    extra: usize,
    pub length: usize,
}

impl Spread {
    /// The shortest for a block of `outputs`.
    pub fn new(axis: Axis, outputs: usize) -> Self {
        let Axis { taps, stride, dilation, .. } = axis;
        let phases =
            (1..taps).find(|apart| (apart * dilation).is_multiple_of(stride)).unwrap_or(taps);
        let shift = phases * dilation / stride;
        let extra = (taps - 1) / phases * shift;
        if phases.saturating_mul(outputs + extra) > taps * outputs {
            return Self::by_taps(axis, outputs);
        }
        Self { axis, phases, shift, extra, length: outputs + extra }
    }

    /// With a phase for each tap.
    pub fn by_taps(axis: Axis, outputs: usize) -> Self {
        Self { axis, phases: axis.taps, shift: 0, extra: 0, length: outputs }
    }

    /// The first input of a phase, which may be negative, and which of its places are not padding.
    #[inline(always)]
    fn phase(&self, phase: usize, first_output: usize) -> (isize, Range<usize>) {
        let Axis { size, stride, padding, dilation, .. } = self.axis;
        let first = first_output * stride + phase * dilation;
        let before = |edge: usize| edge.saturating_sub(first).div_ceil(stride).min(self.length);
        (first.wrapping_sub(padding) as isize, before(padding)..before(padding + size))
    }
}

/// The layout of the copy: planes, then phases down, phases across, rows and columns.
#[derive(Clone, Copy)]
pub struct Staging {
    pub spreads: [Spread; 2],
    /// Between rows, and between planes.
    pub pitch: usize,
    pub plane: usize,
}

impl Staging {
    /// Rows start at multiples of `unit`.
    pub fn new(spreads @ [y, x]: [Spread; 2], unit: usize) -> Self {
        let pitch = x.length.next_multiple_of(unit);
        // A vector of zeros follows each plane. An odd number of cache lines spreads the planes.
        let lines = (y.phases * x.phases * y.length * pitch + MOST_LANES).div_ceil(16) | 1;
        Self { spreads, pitch, plane: lines * 16 }
    }

    /// Where the first output of the block finds a tap.
    pub fn offset(&self, [i, j]: [usize; 2]) -> usize {
        let [y, x] = self.spreads;
        let phase = i % y.phases * x.phases + j % x.phases;
        (phase * y.length + i / y.phases * y.shift) * self.pitch + j / x.phases * x.shift
    }

    /// The scratch space of a [`Stage`].
    pub fn masks(&self) -> usize {
        self.spreads[1].length.next_multiple_of(MOST_LANES)
    }
}

/// Copies what some rows of outputs need of some planes, from a column of outputs on.
pub struct Stage<'a, T> {
    pub staging: &'a Staging,
    pub input: &'a [T],
    pub planes: Range<usize>,
    pub rows: Range<usize>,
    pub column: usize,
    pub masks: &'a mut [T],
    pub to: &'a mut [T],
}

impl<T: Float> Kernel<T> for Stage<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<T>>(self) {
        match self.staging.spreads[1].axis.stride {
            1 => self.copy::<V, 1>(),
            2 => self.copy::<V, 2>(),
            _ => self.copy::<V, 0>(),
        }
    }
}

impl<T: Float> Stage<'_, T> {
    /// `STEP` is the stride across, or 0 for one that takes scalar code. Whole vectors are read and
    /// written, so rows are written in order, each over the end of the last.
    #[inline(always)]
    fn copy<V: Vector<T>, const STEP: usize>(self) {
        let Self {
            staging: &Staging { spreads: [y, x], pitch, plane },
            input,
            planes,
            rows,
            column,
            masks,
            to,
        } = self;
        let (height, written) = (rows.len() + y.extra, x.length.next_multiple_of(V::LANES));
        assert!(height <= y.length && planes.len() * plane <= to.len());
        let (width, zero) = (x.axis.size, V::splat(T::ZERO));
        let (area, down) = (y.axis.size * width, y.axis.stride.wrapping_mul(width));
        // A row that starts before this can be read in vectors, padding and all.
        let limit = if STEP == 0 { 0 } else { (input.len() + 1).saturating_sub(STEP * written) };
        // The next block is most likely the rows below, or else the planes after these.
        let is_last = rows.end >= y.axis.out;
        let ahead = if is_last && rows.start == 0 {
            planes.len() * area
        } else {
            rows.len().wrapping_mul(down)
        };
        let masks = &mut masks[..written];
        for (phase, start) in
            (0..y.phases * x.phases).map(|phase| (phase, phase * y.length * pitch))
        {
            let (top, inner_rows) = y.phase(phase / x.phases, rows.start);
            let (left, inside) = x.phase(phase % x.phases, column);
            let inner_rows = inner_rows.start.min(height)..inner_rows.end.min(height);
            masks.fill(T::ZERO);
            masks[inside.clone()].fill(T::kept());
            let corner = (top as usize).wrapping_mul(width).wrapping_add(left as usize);
            let corner = corner.wrapping_add(down.wrapping_mul(inner_rows.start));
            for (index, source) in planes.clone().enumerate() {
                let to = to.as_mut_ptr().wrapping_add(index * plane + start);
                let mut from = corner.wrapping_add(source * area);
                // SAFETY: by the assertion, `to` holds the plane's rows and a vector after them.
                // Vectors are read only below the limit.
                unsafe {
                    let clear = |range: Range<usize>| {
                        let mut at = to.add(range.start).cast_const();
                        while at < to.add(range.end) {
                            zero.store(at.cast_mut());
                            // The fence keeps this from becoming a call of `memset`.
                            at = tandem_gemm::fenced(at.add(V::LANES));
                        }
                    };
                    clear(0..inner_rows.start * pitch);
                    for row in inner_rows.clone() {
                        let to = to.add(row * pitch);
                        if from < limit {
                            let mut at = 0;
                            loop {
                                let first = input.as_ptr().add(from + STEP * at);
                                tandem_simd::prefetch(first.wrapping_add(ahead));
                                let vector = match STEP {
                                    1 => V::load(first),
                                    _ => {
                                        V::unzip([V::load(first), V::load(first.add(V::LANES))])[0]
                                    }
                                };
                                vector.masked(V::load(masks.as_ptr().add(at))).store(to.add(at));
                                at = tandem_gemm::fenced_index(at + V::LANES);
                                if at == written {
                                    break;
                                }
                            }
                        } else {
                            let to = std::slice::from_raw_parts_mut(to, written);
                            copy_row(input, [from, x.axis.stride], inside.clone(), to);
                        }
                        from = from.wrapping_add(down);
                    }
                    clear(inner_rows.end * pitch..height * pitch + 1);
                }
            }
        }
    }
}

#[inline(never)]
fn copy_row<T: Float>(input: &[T], [first, step]: [usize; 2], inside: Range<usize>, to: &mut [T]) {
    to.fill(T::ZERO);
    if inside.is_empty() {
        return;
    }
    let (from, to) = (&input[first.wrapping_add(inside.start * step)..], &mut to[inside]);
    match step {
        1 => to.copy_from_slice(&from[..to.len()]),
        _ => to.iter_mut().zip(from.iter().step_by(step)).for_each(|(to, &from)| *to = from),
    }
}

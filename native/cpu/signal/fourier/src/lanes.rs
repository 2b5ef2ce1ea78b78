//! Transforms several short lines together, with one in each lane of a vector.
//!
//! Adjacent columns are vectors as they lie, so they need no transposes. Rows are transposed in
//! registers on their way in and out.

use bytemuck::cast_slice_mut;
use num_complex::Complex;
use tandem_copy::Panel;
use tandem_simd::prefetch;

use crate::cache::Plan;
use crate::float::Float;
use crate::line::Kind;
use crate::stages::Stages;
use crate::vector::{Loop, Vector, dispatch, has_vectors, mirrored};

/// The widest vector that [`dispatch`] has.
const VECTOR_BYTES: usize = 32;
/// Short lines go in groups of about this size.
const GROUP_BYTES: usize = 16 << 10;
/// Long columns go in groups of up to this size, which stay in the L2 cache.
const COLUMN_BYTES: usize = 256 << 10;
/// Fewer elements in all do not pay for being moved.
const FEWEST: usize = 64;
/// How many rows ahead the elements of columns are fetched.
const AHEAD: usize = 12;

#[derive(Clone, Copy)]
pub struct Lanes<'a, T> {
    stages: &'a Stages<T>,
    /// Unless it is complex, the real side is taken in pairs.
    kind: Kind,
    /// As [`Plan::twiddles`], for pairs.
    twiddles: &'a [Complex<T>],
    scale: T,
}

impl<'a, T: Float> Lanes<'a, T> {
    const LANES: usize = VECTOR_BYTES / size_of::<Complex<T>>();

    /// `None` unless it is quicker than RustFFT for `count` lines, which are columns or else rows.
    pub fn new(
        plan: &'a Plan<T>,
        kind: Kind,
        scale: T,
        count: usize,
        are_columns: bool,
    ) -> Option<Self> {
        let length = plan.fft.len();
        // RustFFT is at its best with powers of two, and with three times those.
        let is_awkward = length >> length.trailing_zeros() > 3;
        let is_quicker = are_columns || is_awkward || (kind != Kind::Complex && length <= 512);
        // The lines of a vector that is not full are moved an element at a time.
        let fills = count.is_multiple_of(Self::LANES) || count > 4 * Self::LANES;
        if !(has_vectors() && is_quicker && fills && count.saturating_mul(length) >= FEWEST) {
            return None;
        }
        let stages = plan.stages()?;
        let twiddles = if kind == Kind::Complex { &[] } else { plan.twiddles() };
        Some(Self { stages, kind, twiddles, scale })
    }

    /// How many lines to take at once. Columns use whole cache lines.
    pub fn group(&self, are_columns: bool) -> usize {
        let bytes = self.stages.length() * VECTOR_BYTES;
        let least = if are_columns { (COLUMN_BYTES / bytes).clamp(2, 4) } else { 1 };
        (GROUP_BYTES / bytes).max(1).next_multiple_of(least) * Self::LANES
    }

    /// For so many lines at once.
    pub fn scratch_length(&self, count: usize) -> usize {
        (self.stages.length() + 1) * count.next_multiple_of(Self::LANES)
    }

    /// It reads all before it writes, so the two may overlap. `scratch` starts on a cache line.
    ///
    /// # Safety
    /// The panels have `count` rows with the dtypes and lengths of the transform's two sides, and
    /// real elements are adjacent. Nothing else is using those of `to`.
    pub unsafe fn run(&self, from: Panel, to: Panel, count: usize, scratch: &mut [Complex<T>]) {
        let scratch = &mut scratch[..self.scratch_length(count)];
        let [from, to] = [from, to].map(|panel| Lines::of(panel, count));
        dispatch(Group { lanes: *self, from, to, scratch });
    }

    /// Goes between the spectra of real signals and those of their pairs. `places` has those
    /// of the pairs' bins.
    #[inline(always)]
    fn mirror<V: Vector<T>>(
        &self,
        elements: &mut [V],
        width: usize,
        [even, odd]: [T; 2],
        places: impl DoubleEndedIterator<Item = usize> + Clone,
    ) {
        let (even, odd) = (V::splat(even, even), V::splat(odd, odd));
        let mut lows = places.clone();
        lows.next();
        for at in 0..width {
            let elements = &mut elements[at..];
            for (twiddle, (low, high)) in
                self.twiddles.iter().zip(lows.clone().zip(places.clone().rev()))
            {
                let (low, high) = (low * width, high * width);
                let twiddle = V::splat(twiddle.re, twiddle.im).scaled(odd);
                [elements[low], elements[high]] =
                    mirrored(elements[low], elements[high], even, twiddle);
            }
        }
    }
}

struct Group<'a, T> {
    lanes: Lanes<'a, T>,
    from: Lines<T>,
    to: Lines<T>,
    scratch: &'a mut [Complex<T>],
}

impl<T: Float> Loop<T> for Group<'_, T> {
    #[inline(always)]
    fn run<V: Vector<T>>(self) {
        let Self { lanes: lanes @ Lanes { stages, kind, .. }, from, to, scratch } = self;
        let (length, places, width) =
            (stages.length(), stages.places(), to.count.div_ceil(V::LANES));
        let elements = &mut cast_slice_mut::<_, V>(scratch)[..(length + 1) * width];
        let (starts_half, ends_half) =
            (kind == Kind::HalfToReal, matches!(kind, Kind::RealToHalf | Kind::RealToWhole));
        // SAFETY: `Lanes::run` was promised lines of this length.
        unsafe { from.gather(elements, width, length + usize::from(starts_half)) };
        if starts_half {
            for (first, last) in ends(elements, width) {
                *first = Complex::new(first.re + last.re, first.re - last.re);
            }
            lanes.mirror(elements, width, [T::one(), -T::one()], 0..length);
        }
        stages.run(&mut elements[..length * width], width);
        if ends_half {
            for (first, last) in ends(elements, width) {
                [*first, *last] = [first.re + first.im, first.re - first.im].map(Complex::from);
            }
            lanes.mirror(
                elements,
                width,
                [T::of(0.5); 2],
                places[..length].iter().map(|&at| at.into()),
            );
        }
        let places = &places[..length + usize::from(ends_half)];
        // SAFETY: likewise, and `elements` has all the places.
        unsafe { to.scatter(elements, width, places, lanes.scale) };
    }
}

/// The first and the last element of each line.
#[inline(always)]
fn ends<T: Float, V: Vector<T>>(
    elements: &mut [V],
    width: usize,
) -> impl Iterator<Item = (&mut Complex<T>, &mut Complex<T>)> {
    let (first, last) = elements.split_at_mut(elements.len() - width);
    cast_slice_mut(first).iter_mut().zip(cast_slice_mut(last))
}

/// Lines of complex numbers, or of pairs of real ones.
#[derive(Clone, Copy)]
struct Lines<T> {
    start: *mut T,
    count: usize,
    /// The real numbers from one line to the next, and from one element to the next.
    strides: [isize; 2],
}

impl<T: Float> Lines<T> {
    fn of(panel: Panel, count: usize) -> Self {
        let pitch = panel.row_stride.wrapping_mul(if panel.dtype == T::COMPLEX { 2 } else { 1 });
        Self { start: panel.address.cast(), count, strides: [pitch, 2 * panel.column_stride] }
    }

    #[inline(always)]
    fn at(self, line: usize, element: usize) -> *mut Complex<T> {
        let [pitch, step] = self.strides;
        let offset =
            pitch.wrapping_mul(line as isize).wrapping_add(step.wrapping_mul(element as isize));
        self.start.wrapping_offset(offset).cast()
    }

    /// How many vectors of lines, and how many of their elements, can be moved as vectors.
    #[inline(always)]
    fn whole<V: Vector<T>>(self, length: usize) -> [usize; 2] {
        match self.strides {
            [2, _] => [self.count / V::LANES, length],
            [_, 2] => [self.count / V::LANES, length - length % 2],
            _ => [0, 0],
        }
    }

    /// Asks for a later element of adjacent lines.
    #[inline(always)]
    fn fetch_ahead(self, element: usize) {
        for line in 0..self.count.div_ceil(T::PER_LINE) {
            prefetch(self.at(0, element + AHEAD).wrapping_add(line * T::PER_LINE));
        }
        prefetch(self.at(self.count - 1, element + AHEAD));
    }

    /// Each element becomes `width` vectors. Lanes past the last line repeat it.
    ///
    /// # Safety
    /// The lines have `length` elements.
    #[inline(always)]
    unsafe fn gather<V: Vector<T>>(self, elements: &mut [V], width: usize, length: usize) {
        assert!(width == self.count.div_ceil(V::LANES) && length * width <= elements.len());
        let (to, [vectors, done]) = (elements.as_mut_ptr(), self.whole::<V>(length));
        // SAFETY: each index is below the count of lines or their length, which `elements` holds.
        unsafe {
            if self.strides[0] == 2 {
                for element in 0..done {
                    self.fetch_ahead(element);
                    for at in 0..vectors {
                        let from = self.at(0, element).cast::<V>().add(at);
                        // Without this the loop becomes a call of `memcpy`.
                        to.add(element * width + at).write_volatile(from.read_unaligned());
                    }
                }
            } else {
                for at in 0..vectors {
                    for element in (0..done / 2).map(|pair| 2 * pair) {
                        let pair = V::load_across(self.at(at * V::LANES, element), self.strides[0]);
                        to.add(element * width + at).write(pair[0]);
                        to.add((element + 1) * width + at).write(pair[1]);
                    }
                }
            }
            let (to, pitch) = (to.cast::<Complex<T>>(), width * V::LANES);
            for line in 0..pitch {
                for element in if line < vectors * V::LANES { done } else { 0 }..length {
                    let value = self.at(line.min(self.count - 1), element).read();
                    to.add(element * pitch + line).write(value);
                }
            }
        }
    }

    /// Writes the elements at `places`, times `scale`.
    ///
    /// # Safety
    /// The lines have an element for each place, and `elements` has `width` vectors at each.
    #[inline(always)]
    unsafe fn scatter<V: Vector<T>>(self, elements: &[V], width: usize, places: &[u16], scale: T) {
        let ([vectors, done], factor) = (self.whole::<V>(places.len()), V::splat(scale, scale));
        let from = |place: u16| elements.as_ptr().wrapping_add(usize::from(place) * width);
        // SAFETY: the caller's promise, and each index is below the count of lines.
        unsafe {
            if self.strides[0] == 2 {
                for (element, &place) in places.iter().enumerate() {
                    self.fetch_ahead(element);
                    for at in 0..vectors {
                        let to = self.at(0, element).cast::<V>().add(at);
                        to.write_unaligned(from(place).add(at).read().scaled(factor));
                    }
                }
            } else {
                for at in 0..vectors {
                    for (index, &[first, second]) in places.as_chunks().0.iter().enumerate() {
                        let first = from(first).add(at).read().scaled(factor);
                        let pair = [first, from(second).add(at).read().scaled(factor)];
                        V::store_across(pair, self.at(at * V::LANES, 2 * index), self.strides[0]);
                    }
                }
            }
            for line in 0..self.count {
                let first = if line < vectors * V::LANES { done } else { 0 };
                for (element, &place) in places.iter().enumerate().skip(first) {
                    let value = from(place).cast::<Complex<T>>().add(line).read();
                    self.at(line, element).write(value * scale);
                }
            }
        }
    }
}

//! The transform of one line, whose input or output may be real.
//!
//! A real signal of even length is transformed as half as many complex numbers.

use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex;
use tandem_base::view::Context;
use tandem_base::{DType, Result};
use tandem_copy::pool::{self, Shared};

use crate::float::Float;
use crate::lanes::Lanes;
use crate::roots::Roots;
use crate::transform::Transform;
use crate::vector::{Mirror, Scale, dispatch};

/// The bins in a task of a long line, whose twiddles are on the stack.
const GRAIN: usize = 1024;

/// A half is the first n / 2 + 1 bins of a real signal's spectrum, which the others mirror.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Complex,
    RealToWhole,
    RealToHalf,
    HalfToReal,
}

pub struct Line<T> {
    kind: Kind,
    length: usize,
    /// Whether the transform takes pairs of real numbers.
    is_paired: bool,
    scale: T,
    transform: Transform<T>,
    /// For pairs that have no plan to keep their twiddles.
    roots: Option<Roots>,
}

impl<T: Float> Line<T> {
    pub fn new(
        context: Context<'_>,
        kind: Kind,
        length: usize,
        inverse: bool,
        scale: f64,
    ) -> Result<Self> {
        let is_paired = kind != Kind::Complex && length.is_multiple_of(2);
        let transform = Transform::new(context, length >> u32::from(is_paired), inverse)?;
        let has_roots = is_paired && transform.is_threaded();
        let roots = has_roots.then(|| Roots::new(context, length, inverse)).transpose()?;
        Ok(Self { kind, length, is_paired, scale: T::of(scale), transform, roots })
    }

    /// The dtype and the number of the elements that it reads, and of those that it writes.
    pub fn sides(&self) -> [(DType, usize); 2] {
        let (real, whole) = ((T::DTYPE, self.length), (T::COMPLEX, self.length));
        let half = (T::COMPLEX, self.length / 2 + 1);
        match self.kind {
            Kind::Complex => [whole, whole],
            Kind::RealToWhole => [real, whole],
            Kind::RealToHalf => [real, half],
            Kind::HalfToReal => [half, real],
        }
    }

    /// As [`Lanes::new`]. It leaves a whole spectrum of a real signal to [`complete`].
    pub fn lanes(&self, count: usize, are_columns: bool) -> Option<Lanes<'_, T>> {
        match &self.transform {
            Transform::Direct(plan) if self.is_paired || self.kind == Kind::Complex => {
                Lanes::new(plan, self.kind, self.scale, count, are_columns)
            }
            _ => None,
        }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn is_threaded(&self) -> bool {
        self.transform.is_threaded()
    }

    /// Whether [`Self::run`] takes several adjacent lines at once.
    pub fn takes_many(&self) -> bool {
        self.kind == Kind::Complex && !self.is_threaded()
    }

    pub fn scratch_length(&self) -> usize {
        self.staged() + self.transform.scratch_length()
    }

    /// The scratch space before the transform's own.
    fn staged(&self) -> usize {
        let length = match (self.kind, self.is_paired) {
            (Kind::HalfToReal, true) => self.length / 2,
            (Kind::Complex, _) | (_, true) => 0,
            (_, false) => 2 * self.length,
        };
        length.next_multiple_of(T::PER_LINE)
    }

    /// Complex elements come as their two parts.
    pub fn run(&self, from: &[T], to: &mut [T], scratch: &mut [Complex<T>]) {
        let (staged, scratch) = scratch.split_at_mut(self.staged());
        let (length, half) = (self.length, self.length / 2);
        match (self.kind, self.is_paired) {
            (Kind::Complex, _) => {
                self.transform.run(cast_slice(from), cast_slice_mut(to), scratch);
                self.rescale(to);
            }
            (Kind::HalfToReal, true) => {
                let (bins, pairs): (&[Complex<T>], _) = (cast_slice(from), &mut staged[..half]);
                pairs.copy_from_slice(&bins[..half]);
                let (first, last) = (bins[0].re, bins[half].re);
                pairs[0] = Complex::new(first + last, first - last) * self.scale;
                self.mirror(pairs, self.scale, -self.scale);
                self.transform.run(pairs, cast_slice_mut(to), scratch);
            }
            (Kind::HalfToReal, false) => {
                let (bins, signal) = staged.split_at_mut(length);
                bins[..=half].copy_from_slice(cast_slice(from));
                bins[0].im = T::zero();
                complete(bins);
                self.transform.run(bins, &mut signal[..length], scratch);
                to.iter_mut().zip(signal).for_each(|(to, value)| *to = value.re * self.scale);
            }
            (_, true) => {
                let bins: &mut [Complex<T>] = cast_slice_mut(to);
                self.transform.run(cast_slice(from), &mut bins[..half], scratch);
                let (Complex { re, im }, factor) = (bins[0], self.scale * T::of(0.5));
                bins[0] = Complex::new((re + im) * self.scale, T::zero());
                bins[half] = Complex::new((re - im) * self.scale, T::zero());
                self.mirror(&mut bins[..half], factor, factor);
            }
            (_, false) => {
                let (signal, bins) = staged.split_at_mut(length);
                signal.iter_mut().zip(from).for_each(|(to, &re)| *to = Complex::new(re, T::zero()));
                self.transform.run(signal, &mut bins[..length], scratch);
                bins[0].im = T::zero();
                let wanted = &mut to[..2 * (half + 1)];
                wanted.copy_from_slice(cast_slice(&bins[..=half]));
                self.rescale(wanted);
            }
        }
        if self.kind == Kind::RealToWhole {
            complete::<T>(cast_slice_mut(to));
        }
    }

    fn rescale(&self, values: &mut [T]) {
        match self.scale == T::one() {
            true => {}
            false if self.is_threaded() => {
                pool::run_chunks(values, 16 * GRAIN, |_, part| dispatch(Scale(part, self.scale)));
            }
            false => dispatch(Scale(values, self.scale)),
        }
    }

    /// Applies [`Mirror`] to all the bins but the first.
    fn mirror(&self, bins: &mut [Complex<T>], even: T, odd: T) {
        let (half, count) = (bins.len(), (bins.len() - 1) / 2);
        if half.is_multiple_of(2) {
            // The middle bin is its own image, and its twiddle is ∓1.
            let twiddle = match (&self.transform, &self.roots) {
                (Transform::Direct(plan), _) => plan.twiddles()[count].re,
                (_, roots) => roots.as_ref().expect("a long line has them").at::<T>(half / 2).im,
            };
            let Complex { re, im } = bins[half / 2];
            bins[half / 2] = Complex::new(re * (even + even), im * (odd + odd) * twiddle);
        }
        let (low, rest) = bins[1..].split_at_mut(count);
        let high = &mut rest[half - 1 - 2 * count..];
        if let Transform::Direct(plan) = &self.transform {
            return dispatch(Mirror { low, high, twiddles: plan.twiddles(), even, odd });
        }
        let (roots, high) = (self.roots.as_ref().expect("a long line has them"), Shared::new(high));
        pool::run_chunks(low, GRAIN, |start, low| {
            let mut twiddles = [Complex::new(T::zero(), -T::one()); GRAIN];
            let twiddles = &mut twiddles[..low.len()];
            roots.rotate(twiddles, 1 + start, 1);
            // SAFETY: the images of chunks that are apart are apart too.
            let high = unsafe { high.part(count - start - low.len(), low.len()) };
            dispatch(Mirror { low, high, twiddles, even, odd });
        });
    }
}

/// Fills in the rest of a spectrum from its half.
pub fn complete<T: Float>(bins: &mut [Complex<T>]) {
    let (half, rest) = bins.split_at_mut(bins.len() / 2 + 1);
    rest.iter_mut().rev().zip(&half[1..]).for_each(|(image, bin)| *image = bin.conj());
}

//! Runs a function's usual form on all elements, and its careful form on those that it missed.

use std::mem::MaybeUninit;
use std::slice;

use tandem_base::Complex;
use tandem_simd::math::Real;
use tandem_simd::pulp::{Simd, WithSimd};

/// The elements that are done at once.
const PART: usize = 256;

/// An operand that the function lacks has the type `()`.
pub trait Function {
    type A: Copy;
    type B: Copy;
    type Out;

    /// The value, and whether it holds.
    fn usual<S: Simd>(s: S, a: Self::A, b: Self::B) -> (Self::Out, bool);

    fn careful(a: Self::A, b: Self::B) -> Self::Out;
}

/// Goes to and from float64 parts.
pub trait Widen {
    type Wide;

    fn widen(self) -> Self::Wide;
    fn narrow(wide: Self::Wide) -> Self;
}

impl Widen for () {
    type Wide = ();

    fn widen(self) {}
    fn narrow((): ()) {}
}

impl Widen for f32 {
    type Wide = f64;

    fn widen(self) -> f64 {
        self.into()
    }

    fn narrow(wide: f64) -> Self {
        wide as f32
    }
}

impl Widen for f64 {
    type Wide = f64;

    fn widen(self) -> f64 {
        self
    }

    fn narrow(wide: f64) -> Self {
        wide
    }
}

impl<T: Real> Widen for Complex<T> {
    type Wide = Complex<f64>;

    fn widen(self) -> Complex<f64> {
        Complex::new(self.re.to_f64(), self.im.to_f64())
    }

    fn narrow(wide: Complex<f64>) -> Self {
        Complex::new(T::of(wide.re), T::of(wide.im))
    }
}

/// # Safety
/// Each operand and `out` hold `length` aligned elements, and `out` is writable. It is apart from
/// the operands, except that it may be the very elements of `a`.
pub unsafe fn run<F: Function>(a: *const u8, b: *const u8, out: *mut u8, length: usize) {
    let b = if size_of::<F::B>() == 0 { std::ptr::dangling() } else { b.cast::<F::B>() };
    let mut saved = MaybeUninit::<[F::A; PART]>::uninit();
    let mut holds = [true; PART];
    for start in (0..length).step_by(PART) {
        let length = PART.min(length - start);
        // SAFETY: the caller's promise, and `a` is read from a copy if it is about to be written.
        let (a, b, out) = unsafe {
            let mut first = a.cast::<F::A>().add(start);
            if a == out {
                first.copy_to_nonoverlapping(saved.as_mut_ptr().cast(), length);
                first = saved.as_ptr().cast();
            }
            let out =
                slice::from_raw_parts_mut(out.cast::<MaybeUninit<F::Out>>().add(start), length);
            (slice::from_raw_parts(first, length), slice::from_raw_parts(b.add(start), length), out)
        };
        let holds = &mut holds[..length];
        if !tandem_simd::dispatch(Part::<F> { a, b, out, holds }) {
            for i in (0..length).filter(|&i| !holds[i]) {
                out[i].write(F::careful(a[i], b[i]));
            }
        }
    }
}

struct Part<'a, F: Function> {
    a: &'a [F::A],
    b: &'a [F::B],
    out: &'a mut [MaybeUninit<F::Out>],
    holds: &'a mut [bool],
}

impl<F: Function> WithSimd for Part<'_, F> {
    /// Whether every value holds.
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, s: S) -> bool {
        each::<F, S>(s, self.a, self.b, self.out, self.holds);
        self.holds.iter().fold(true, |all, &holds| all & holds)
    }
}

/// As parameters, the slices are known to be apart.
#[inline(always)]
fn each<F: Function, S: Simd>(
    s: S,
    a: &[F::A],
    b: &[F::B],
    out: &mut [MaybeUninit<F::Out>],
    holds: &mut [bool],
) {
    let (a, b, holds) = (&a[..out.len()], &b[..out.len()], &mut holds[..out.len()]);
    for i in 0..out.len() {
        let (value, is_right) = F::usual(s, a[i], b[i]);
        (out[i], holds[i]) = (MaybeUninit::new(value), is_right);
    }
}

//! Turns a formula on one element into a loop for each instruction set.

use std::mem::MaybeUninit;
use std::slice;

use tandem_simd::pulp::{Simd, WithSimd};

/// Computes `length` adjacent elements. Operands that the row lacks are ignored.
///
/// # Safety
/// Each operand and `out` hold that many aligned elements of the loop's types, and `out` is
/// writable. It is apart from the operands, except that it may be the very elements of `a`.
pub type Loop = unsafe fn(a: *const u8, b: *const u8, c: *const u8, out: *mut u8, length: usize);

/// An operand that the row lacks has the type `()`.
pub trait Formula {
    type A: Copy;
    type B: Copy;
    type C: Copy;
    type Out;

    /// Whether the arithmetic takes longer than the loads and stores.
    const IS_COSTLY: bool;
    const HAS_SHORTCUT: bool = false;
    const HAS_STAGES: bool = false;

    fn apply<S: Simd>(s: S, a: Self::A, b: Self::B, c: Self::C) -> Self::Out;

    /// The first part of [`Self::apply`], if that is quicker as two loops.
    #[inline(always)]
    fn start<S: Simd>(s: S, a: Self::A, b: Self::B, c: Self::C) -> Self::Out {
        Self::apply(s, a, b, c)
    }

    /// The rest, given what [`Self::start`] gave.
    #[inline(always)]
    fn finish<S: Simd>(_: S, _: Self::A, _: Self::B, _: Self::C, first: Self::Out) -> Self::Out {
        first
    }

    /// A quicker way, and whether it gave what [`Self::apply`] would.
    #[inline(always)]
    fn shortcut<S: Simd>(s: S, a: Self::A, b: Self::B, c: Self::C) -> (Self::Out, bool) {
        (Self::apply(s, a, b, c), true)
    }
}

/// The elements of a costly formula that are done at once, and again if one misses the shortcut.
const PART: usize = 512;

/// # Safety
/// See [`Loop`].
pub(crate) unsafe fn run<F: Formula>(
    a: *const u8,
    b: *const u8,
    c: *const u8,
    out: *mut u8,
    length: usize,
) {
    tandem_simd::dispatch(Call::<F> {
        a: a.cast(),
        b: b.cast(),
        c: c.cast(),
        out: out.cast(),
        length,
    });
}

/// Runs a real formula on both parts of complex elements.
///
/// # Safety
/// See [`Loop`].
pub(crate) unsafe fn run_on_parts<F: Formula>(
    a: *const u8,
    b: *const u8,
    c: *const u8,
    out: *mut u8,
    length: usize,
) {
    // SAFETY: each of the caller's elements is two of the formula's.
    unsafe { run::<F>(a, b, c, out, 2 * length) }
}

struct Call<F: Formula> {
    a: *const F::A,
    b: *const F::B,
    c: *const F::C,
    out: *mut MaybeUninit<F::Out>,
    length: usize,
}

impl<F: Formula> WithSimd for Call<F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, s: S) {
        let Self { a, b, c, out, length } = self;
        let in_place = size_of::<F::A>() == size_of::<F::Out>() && a == out.cast_const().cast();
        // SAFETY: `run` was promised these elements, and `a` is never borrowed while it is written.
        unsafe {
            if !F::IS_COSTLY && !F::HAS_SHORTCUT {
                let (b, c) = (part(b, 0, length), part(c, 0, length));
                let out = slice::from_raw_parts_mut(out, length);
                return match in_place {
                    true => each_in_place::<F, S>(s, b, c, out),
                    false => each::<F, S>(s, part(a, 0, length), b, c, out),
                };
            }
            // A copy costs such a formula little, and saves compiling it twice.
            let mut saved = MaybeUninit::<[F::A; PART]>::uninit();
            for start in (0..length).step_by(PART) {
                let (mut a, length) = (a.add(start), PART.min(length - start));
                if in_place {
                    a.copy_to_nonoverlapping(saved.as_mut_ptr().cast(), length);
                    a = saved.as_ptr().cast();
                }
                let (b, c) = (part(b, start, length), part(c, start, length));
                let out = slice::from_raw_parts_mut(out.add(start), length);
                each::<F, S>(s, part(a, 0, length), b, c, out);
            }
        }
    }
}

/// # Safety
/// Each element of `out` is an `F::A`.
#[inline(always)]
unsafe fn each_in_place<F: Formula, S: Simd>(
    s: S,
    b: &[F::B],
    c: &[F::C],
    out: &mut [MaybeUninit<F::Out>],
) {
    for i in 0..out.len() {
        // SAFETY: the caller's promise.
        let a = unsafe { out[i].as_ptr().cast::<F::A>().read() };
        out[i] = MaybeUninit::new(F::apply(s, a, b[i], c[i]));
    }
}

/// # Safety
/// The elements exist, unless they have no size.
#[inline(always)]
unsafe fn part<'a, T>(first: *const T, start: usize, length: usize) -> &'a [T] {
    let first = if size_of::<T>() == 0 { std::ptr::dangling() } else { first };
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts(first.add(start), length) }
}

/// As parameters, the slices are known to be apart.
#[inline(always)]
fn each<F: Formula, S: Simd>(
    s: S,
    a: &[F::A],
    b: &[F::B],
    c: &[F::C],
    out: &mut [MaybeUninit<F::Out>],
) {
    if F::HAS_STAGES {
        for i in 0..out.len() {
            out[i] = MaybeUninit::new(F::start(s, a[i], b[i], c[i]));
        }
        for i in 0..out.len() {
            // SAFETY: the loop above wrote it.
            let first = unsafe { out[i].assume_init_read() };
            out[i] = MaybeUninit::new(F::finish(s, a[i], b[i], c[i], first));
        }
        return;
    }
    if F::HAS_SHORTCUT {
        for i in 0..out.len() {
            out[i] = MaybeUninit::new(F::shortcut(s, a[i], b[i], c[i]).0);
        }
        // In a loop of its own the test takes a third of the time that it adds to a long formula.
        let mut misses = 0u32;
        for i in 0..out.len() {
            misses += u32::from(!F::shortcut(s, a[i], b[i], c[i]).1);
        }
        if misses == 0 {
            return;
        }
    }
    for i in 0..out.len() {
        out[i] = MaybeUninit::new(F::apply(s, a[i], b[i], c[i]));
    }
}

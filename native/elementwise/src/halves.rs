//! Runs a cheap float32 formula on 16-bit floats, which it widens and rounds in registers. As loops
//! of their own, the casts would take several times as long as the formula.

use std::marker::PhantomData;

use tandem_simd::pulp::Simd;

use crate::formula::{self, Formula};
use crate::groups::in_groups;

/// Two bfloat16s. Each is the top of a float32, so they part and join without a shuffle.
#[derive(Clone, Copy)]
#[repr(C, packed(2))]
pub struct Pair(u32);

/// The second operand of a formula, which a unary one lacks.
pub trait Second: Copy {
    type Pair: Copy;
    const EXISTS: bool;

    #[allow(dead_code, reason = "only x86-64 has a loop for float16")]
    fn of(value: f32) -> Self;
    fn widen(pair: Self::Pair) -> [Self; 2];
}

impl Second for f32 {
    type Pair = Pair;
    const EXISTS: bool = true;

    #[inline(always)]
    fn of(value: f32) -> Self {
        value
    }

    #[inline(always)]
    fn widen(Pair(bits): Pair) -> [f32; 2] {
        [f32::from_bits(bits << 16), f32::from_bits(bits & 0xffff_0000)]
    }
}

impl Second for () {
    type Pair = ();
    const EXISTS: bool = false;

    #[inline(always)]
    fn of(_: f32) {}

    #[inline(always)]
    fn widen((): ()) -> [(); 2] {
        [(); 2]
    }
}

/// A formula of one operation. A NaN that it gives is an operand's or the CPU's own, so its low 16
/// bits are 0, and rounding it as a number leaves it a NaN.
pub trait Single: Formula<A = f32, B: Second, C = (), Out = f32> {}

impl<F: Formula<A = f32, B: Second, C = (), Out = f32>> Single for F {}

struct Pairs<F>(PhantomData<F>);

impl<F: Single> Formula for Pairs<F> {
    type A = Pair;
    type B = <F::B as Second>::Pair;
    type C = ();
    type Out = Pair;

    const IS_COSTLY: bool = false;

    #[inline(always)]
    fn apply<S: Simd>(s: S, a: Pair, b: Self::B, (): ()) -> Pair {
        let (a, b) = (f32::widen(a), F::B::widen(b));
        let (low, high) = (F::apply(s, a[0], b[0], ()), F::apply(s, a[1], b[1], ()));
        Pair(rounded(low) >> 16 | rounded(high) & 0xffff_0000)
    }
}

#[inline(always)]
fn rounded(value: f32) -> u32 {
    value.to_bits().wrapping_add(0x7fff + (value.to_bits() >> 16 & 1))
}

/// # Safety
/// See [`crate::Loop`].
pub unsafe fn bfloat16<F: Single>(
    a: *const u8,
    b: *const u8,
    _: *const u8,
    out: *mut u8,
    length: usize,
) {
    // SAFETY: the caller's promise is passed on, and a pair is aligned as one element is.
    unsafe {
        in_groups::<u16, 2>(
            a,
            if F::B::EXISTS { b } else { a },
            out,
            length,
            |a, b, out, count| {
                formula::run::<Pairs<F>>(a.cast(), b.cast(), std::ptr::null(), out.cast(), count);
            },
        );
    }
}

/// # Safety
/// As [`crate::Loop`], on a CPU with AVX2 and F16C.
#[cfg(target_arch = "x86_64")]
pub unsafe fn float16<F: Single>(
    a: *const u8,
    b: *const u8,
    _: *const u8,
    out: *mut u8,
    length: usize,
) {
    #[target_feature(enable = "avx2,f16c")]
    unsafe fn vectors<F: Single>(a: *const u16, b: *const u16, out: *mut u16, count: usize) {
        use std::arch::x86_64::*;
        for start in (0..count).map(|vector| 8 * vector) {
            // SAFETY: the caller has these eight elements of each.
            unsafe {
                let widen = |from: *const u16| -> [f32; 8] {
                    bytemuck::cast(_mm256_cvtph_ps(_mm_loadu_si128(from.add(start).cast())))
                };
                let (mut values, others) = (widen(a), widen(b));
                for (value, other) in values.iter_mut().zip(others) {
                    *value =
                        F::apply(tandem_simd::pulp::Scalar::new(), *value, F::B::of(other), ());
                }
                let halves = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(bytemuck::cast(values));
                _mm_storeu_si128(out.add(start).cast(), halves);
            }
        }
    }
    // SAFETY: the caller's promise is passed on.
    unsafe { in_groups::<u16, 8>(a, if F::B::EXISTS { b } else { a }, out, length, vectors::<F>) }
}

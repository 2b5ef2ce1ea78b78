//! Activations and their gradients in float32, from tables of cubics.
//!
//! Their formulas take about 40 operations, most of them to stay accurate in the negative tail. A
//! row of a table takes 4, and the loads and shuffles that fetch it run beside them. Inputs below a
//! table still take the formula, lane by lane, so a result does not depend on its neighbours.

use std::arch::x86_64::*;
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use tandem_simd::math::{self, Real};
use tandem_simd::pulp::x86::V3;
use tandem_simd::pulp::{Scalar, Simd};

use crate::groups::in_groups;

const LANES: usize = 8;
/// The elements whose rows are found before any is fetched.
const PART: usize = 256;
/// Adding it rounds a small number to an integer, which is then in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// A cubic in the distance from the row's own input, which is at most half a step.
#[repr(C, align(16))]
pub struct Cubic([f32; 4]);

/// A smooth function of the first operand, times that operand or the second.
pub trait Tabled {
    const IS_GRADIENT: bool;
    const LOWEST: f32;
    /// From here on the function rounds to 1.
    const HIGHEST: f32;
    /// The rows for each unit of the input: a power of two.
    const STEPS: f32;

    fn formula<S: Simd, T: Real>(s: S, a: T, b: T) -> T;
    fn rows() -> &'static [Cubic];
}

macro_rules! tabled {
    ($($Name:ident, $Gradient:ident: $range:tt, $formula:expr, $slope:path;)+) => {$(
        tabled!(@ $Name, false, $range, |s, a, _| $formula(s, a));
        tabled!(@ $Gradient, true, $range, |s, a, b| b * $slope(s, a));
    )+};
    (@ $Name:ident, $is_gradient:literal, [$lowest:literal, $highest:literal, $steps:literal],
        |$s:tt, $a:tt, $b:tt| $formula:expr) => {
        pub struct $Name;

        impl Tabled for $Name {
            const IS_GRADIENT: bool = $is_gradient;
            const LOWEST: f32 = $lowest;
            const HIGHEST: f32 = $highest;
            const STEPS: f32 = $steps;

            #[inline(always)]
            fn formula<S: Simd, T: Real>($s: S, $a: T, $b: T) -> T {
                $formula
            }

            fn rows() -> &'static [Cubic] {
                static ROWS: LazyLock<Vec<Cubic>> = LazyLock::new(fit::<$Name>);
                &ROWS
            }
        }
    };
}

// A table ends where the tail falls too steeply for a cubic to keep the bound of 3 ULP.
tabled! {
    Gelu, GeluBackward: [-7.0, 6.0, 64.0], gelu, math::gelu_slope;
    GeluTanh, GeluTanhBackward: [-5.0, 6.0, 64.0], math::gelu_tanh, math::gelu_tanh_slope;
    Silu, SiluBackward: [-24.0, 20.0, 16.0], math::silu, math::silu_slope;
}

#[inline(always)]
fn gelu<S: Simd, T: Real>(s: S, x: T) -> T {
    math::gelu(s, x, math::gelu_start(s, x))
}

/// Interpolates the float64 formula at the Chebyshev points of each step.
fn fit<F: Tabled>() -> Vec<Cubic> {
    let function =
        |x: f64| F::formula(Scalar::new(), x, 1.0) / if F::IS_GRADIENT { 1.0 } else { x };
    let cubic = |row: i32| {
        let at = |distance: f64| function((f64::from(row) + distance) / f64::from(F::STEPS));
        let [near, far] = [-0.125, 0.125].map(|side: f64| (0.125 + side * 0.5f64.sqrt()).sqrt());
        let even = |t: f64| (at(t) + at(-t)) / 2.0;
        let odd = |t: f64| (at(t) - at(-t)) / (2.0 * t);
        let square = (even(far) - even(near)) / (far * far - near * near);
        let cube = (odd(far) - odd(near)) / (far * far - near * near);
        let terms =
            [even(near) - square * near * near, odd(near) - cube * near * near, square, cube];
        Cubic(terms.map(|term| term as f32))
    };
    ((F::LOWEST * F::STEPS) as i32..=(F::HIGHEST * F::STEPS) as i32).map(cubic).collect()
}

/// # Safety
/// As [`crate::Loop`], on a CPU with AVX2 and FMA.
pub unsafe fn run<F: Tabled>(
    a: *const u8,
    b: *const u8,
    _: *const u8,
    out: *mut u8,
    length: usize,
) {
    let b = if F::IS_GRADIENT { b } else { a };
    // SAFETY: the caller's promise is passed on.
    unsafe { in_groups::<f32, LANES>(a, b, out, length, vectors::<F>) }
}

/// # Safety
/// As [`run`], for `count` whole vectors.
#[target_feature(enable = "avx2,fma")]
unsafe fn vectors<F: Tabled>(a: *const f32, b: *const f32, out: *mut f32, count: usize) {
    let (rows, splat) = (F::rows(), _mm256_set1_ps);
    let (steps, shift) = (splat(F::STEPS), splat(ROUNDER - F::LOWEST * F::STEPS));
    let (first, last) =
        (_mm256_castps_si256(splat(ROUNDER)), _mm256_set1_epi32(rows.len() as i32 - 1));
    let mut offsets = [const { MaybeUninit::<__m256i>::uninit() }; PART / LANES];
    let mut distances = [const { MaybeUninit::<__m256>::uninit() }; PART / LANES];
    for start in (0..count).step_by(PART / LANES) {
        let part = start..count.min(start + PART / LANES);
        // SAFETY: the part lies in the operands, the first loop writes what the second reads, and
        // each offset is held to the table's last row, whatever the input.
        unsafe {
            for (i, vector) in part.clone().enumerate() {
                let held = _mm256_min_ps(splat(F::HIGHEST), _mm256_loadu_ps(a.add(vector * LANES)));
                let rounded = _mm256_fmadd_ps(held, steps, shift);
                let row = _mm256_sub_epi32(_mm256_castps_si256(rounded), first);
                offsets[i].write(_mm256_slli_epi32::<4>(_mm256_min_epu32(row, last)));
                distances[i].write(_mm256_fmsub_ps(held, steps, _mm256_sub_ps(rounded, shift)));
            }
            for (i, vector) in part.enumerate() {
                let [x, b] = [a, b].map(|operand| _mm256_loadu_ps(operand.add(vector * LANES)));
                let ([c0, c1, c2, c3], t) =
                    (fetch(rows, offsets[i].as_ptr().cast()), distances[i].assume_init());
                let slope = _mm256_fmadd_ps(_mm256_fmadd_ps(c3, t, c2), t, c1);
                let mut value = if F::IS_GRADIENT {
                    _mm256_mul_ps(b, _mm256_fmadd_ps(slope, t, c0))
                } else {
                    // The large term is rounded only once. A zero keeps its sign.
                    let small = _mm256_mul_ps(_mm256_min_ps(splat(F::HIGHEST), x), t);
                    let sum = _mm256_fmadd_ps(x, c0, _mm256_mul_ps(small, slope));
                    _mm256_or_ps(sum, _mm256_and_ps(x, splat(-0.0)))
                };
                let is_below = _mm256_cmp_ps::<_CMP_LT_OQ>(x, splat(F::LOWEST));
                if _mm256_movemask_ps(is_below) != 0 {
                    value = _mm256_blendv_ps(value, by_formula::<F>(x, b), is_below);
                }
                _mm256_storeu_ps(out.add(vector * LANES), value);
            }
        }
    }
}

/// Each coefficient of the rows at eight offsets in bytes. It is several times as quick as gathers.
///
/// # Safety
/// The offsets can be read, and each is that of a row.
#[inline]
#[target_feature(enable = "avx2,fma")]
unsafe fn fetch(rows: &[Cubic], offsets: *const u32) -> [__m256; 4] {
    // SAFETY: the caller's promise. Volatile reads keep the offsets off the vector units.
    let pair = |lane: usize| unsafe {
        let row = |lane| rows.as_ptr().byte_add(offsets.add(lane).read_volatile() as usize).cast();
        _mm256_loadu2_m128(row(lane + 4), row(lane))
    };
    let (a, b, c, d) = (pair(0), pair(1), pair(2), pair(3));
    let (low, high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
    let (next_low, next_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
    [
        _mm256_shuffle_ps::<0b01_00_01_00>(low, next_low),
        _mm256_shuffle_ps::<0b11_10_11_10>(low, next_low),
        _mm256_shuffle_ps::<0b01_00_01_00>(high, next_high),
        _mm256_shuffle_ps::<0b11_10_11_10>(high, next_high),
    ]
}

#[cold]
#[inline(never)]
#[target_feature(enable = "avx2,fma")]
fn by_formula<F: Tabled>(a: __m256, b: __m256) -> __m256 {
    let (mut a, b): ([f32; LANES], [f32; LANES]) = (bytemuck::cast(a), bytemuck::cast(b));
    // SAFETY: the token only tells the formula that it has FMA, which this function requires.
    let simd = unsafe { V3::new_unchecked() };
    for (a, b) in a.iter_mut().zip(b) {
        *a = F::formula(simd, *a, b);
    }
    bytemuck::cast(a)
}

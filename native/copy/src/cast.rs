//! Casts runs of adjacent elements.
//!
//! C leaves a float that an integer cannot hold undefined. Here it gives what NumPy does on x86-64.
//! A complex number becomes a real one by its real part, which the ops' rules do not let users do.

use tandem_base::rounding::{for_half, signed_for_half, unsigned_for_half};
use tandem_base::{Bool, Complex, DType};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::{Panel, halves};

/// Whether a cast is a plain copy.
pub(crate) fn keeps_bits(from: DType, to: DType) -> bool {
    from == to || (from.size() == to.size() && from.is_integer() && to.is_integer())
}

/// # Safety
/// Each panel starts `length` adjacent elements, those of `to` are writable, and the two are apart.
pub(crate) unsafe fn run(from: Panel, to: Panel, length: usize) {
    let run = Run { from: from.address, to: to.address, length };
    macro_rules! from_integer {
        ($T:ty, $read:expr) => {
            match to.dtype {
                DType::Bool => run.map(|x: $T| Bool::new($read(x) != 0)),
                DType::F32 => run.map(|x: $T| $read(x) as f32),
                DType::F64 => run.map(|x: $T| $read(x) as f64),
                DType::I8 | DType::U8 => run.map(|x: $T| $read(x) as u8),
                DType::I16 | DType::U16 => run.map(|x: $T| $read(x) as u16),
                DType::I32 | DType::U32 => run.map(|x: $T| $read(x) as u32),
                DType::I64 | DType::U64 => run.map(|x: $T| $read(x) as u64),
                DType::F16 | DType::BF16 => through_f32(from, to, length),
                DType::C64 | DType::C128 => through(to.dtype.part(), from, to, length),
            }
        };
    }
    macro_rules! from_float {
        ($T:ty => $Other:ty) => {{
            macro_rules! truncate {
                ($x:expr, $I:ty) => {{
                    let least = <$I>::MIN as $T;
                    (if $x.abs() < -least { $x } else { least }).to_int_unchecked::<$I>()
                }};
            }
            const TOP: $T = (1u64 << 63) as $T;
            match to.dtype {
                DType::Bool => run.map(|x: $T| Bool::new(x != 0.0)),
                DType::I8 | DType::U8 => run.map(|x: $T| truncate!(x, i32) as u8),
                DType::I16 | DType::U16 => run.map(|x: $T| truncate!(x, i32) as u16),
                DType::I32 => run.map(|x: $T| truncate!(x, i32)),
                DType::U32 => run.map(|x: $T| truncate!(x, i64) as u32),
                DType::I64 => run.map(|x: $T| truncate!(x, i64)),
                DType::U64 => run.map(|x: $T| {
                    if x >= TOP { truncate!(x - TOP, i64) ^ i64::MIN } else { truncate!(x, i64) }
                }),
                DType::F32 | DType::F64 => run.map(|x: $T| x as $Other),
                DType::F16 | DType::BF16 => through_f32(from, to, length),
                DType::C64 => run.map(|x: $T| Complex::new(x as f32, 0.0)),
                DType::C128 => run.map(|x: $T| Complex::new(x as f64, 0.0)),
            }
        }};
    }
    macro_rules! from_complex {
        ($T:ty => $Other:ty) => {
            match to.dtype {
                DType::Bool => run.map(|z: Complex<$T>| Bool::new((z.re != 0.0) | (z.im != 0.0))),
                DType::C64 | DType::C128 => {
                    Run { length: 2 * length, ..run }.map(|x: $T| x as $Other)
                }
                part if part == from.dtype.part() => run.map(|z: Complex<$T>| z.re),
                _ => through(from.dtype.part(), from, to, length),
            }
        };
    }
    // SAFETY: each loop has the types of the two dtypes, and truncates only values in range.
    unsafe {
        match (from.dtype, to.dtype) {
            (DType::F16, DType::F32) => halves::widen_f16(run),
            (DType::F32, DType::F16) => halves::narrow_f16(run),
            (DType::BF16, DType::F32) => run.map(halves::widen_bf16),
            (DType::F32, DType::BF16) => run.map(halves::narrow_bf16),
            (DType::F16 | DType::BF16, _) => through_f32(from, to, length),
            (DType::Bool, _) => from_integer!(Bool, |x: Bool| u8::from(x.get())),
            (DType::I8, _) => from_integer!(i8, same),
            (DType::U8, _) => from_integer!(u8, same),
            (DType::I16, _) => from_integer!(i16, same),
            (DType::U16, _) => from_integer!(u16, same),
            (DType::I32, _) => from_integer!(i32, same),
            (DType::U32, _) => from_integer!(u32, same),
            (DType::I64, _) => from_integer!(i64, same),
            (DType::U64, _) => from_integer!(u64, same),
            (DType::F32, _) => from_float!(f32 => f64),
            (DType::F64, _) => from_float!(f64 => f32),
            (DType::C64, _) => from_complex!(f32 => f64),
            (DType::C128, _) => from_complex!(f64 => f32),
        }
    }
}

/// Casts to the real dtype `middle` first, which is that of neither side.
///
/// # Safety
/// As [`run`].
#[inline(never)]
unsafe fn through(middle: DType, from: Panel, to: Panel, length: usize) {
    const ROOM: usize = 256;
    let mut stage = std::mem::MaybeUninit::<[f64; ROOM]>::uninit();
    let stage = Panel::dense(stage.as_mut_ptr().cast(), middle, ROOM);
    for start in (0..length).step_by(ROOM) {
        let length = ROOM.min(length - start);
        // SAFETY: the part lies in the caller's runs, and fits the array.
        unsafe {
            run(from.at(0, start), stage, length);
            run(stage, to.at(0, start), length);
        }
    }
}

#[inline(always)]
fn same<T>(value: T) -> T {
    value
}

/// # Safety
/// As [`run`].
#[inline(never)]
unsafe fn through_f32(from: Panel, to: Panel, length: usize) {
    const ROOM: usize = 512;
    let mut singles = std::mem::MaybeUninit::<[f32; ROOM]>::uninit();
    let singles = Panel::dense(singles.as_mut_ptr().cast(), DType::F32, ROOM);
    for start in (0..length).step_by(ROOM) {
        let (from, length) = (from.at(0, start), ROOM.min(length - start));
        let first = Run { from: from.address, to: singles.address, length };
        // SAFETY: the part lies in the caller's runs, and fits the array.
        unsafe {
            match (from.dtype, to.dtype) {
                (DType::F64, _) => first.map(for_half),
                (DType::I32, DType::BF16) => first.map(|x: i32| for_half(x.into())),
                (DType::U32, DType::BF16) => first.map(|x: u32| for_half(x.into())),
                (DType::I64, DType::BF16) => first.map(signed_for_half),
                (DType::U64, DType::BF16) => first.map(unsigned_for_half),
                // It is exact, or an integer far past the largest float16.
                _ => run(from, singles, length),
            }
            run(singles, to.at(0, start), length);
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub from: *const u8,
    pub to: *mut u8,
    pub length: usize,
}

impl Run {
    /// # Safety
    /// The two sides are apart, and hold `length` elements of `A` and of `B`.
    #[inline(always)]
    pub unsafe fn map<A: Copy, B>(self, cast: impl Fn(A) -> B) {
        // SAFETY: the caller's promise.
        let (from, to) = unsafe {
            let from = std::slice::from_raw_parts(self.from.cast(), self.length);
            (from, std::slice::from_raw_parts_mut(self.to.cast(), self.length))
        };
        tandem_simd::dispatch(Map(from, to, cast));
    }
}

struct Map<'a, A, B, F>(&'a [A], &'a mut [B], F);

impl<A: Copy, B, F: Fn(A) -> B> WithSimd for Map<'_, A, B, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        map(self.0, self.1, self.2);
    }
}

/// As parameters, the slices are known to be apart.
#[inline(always)]
fn map<A: Copy, B>(from: &[A], to: &mut [B], cast: impl Fn(A) -> B) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = cast(from);
    }
}

//! Turns a formula on one element into a loop for each instruction set.

use std::mem::MaybeUninit;
use std::slice;

use tandem_simd::pulp::{Simd, WithSimd};

/// Computes `length` adjacent elements. Operands that the row lacks are ignored.
///
/// # Safety
/// Each operand and `out` hold that many aligned elements of the loop's types, and `out` is
/// writable and apart from the operands.
pub type Loop = unsafe fn(a: *const u8, b: *const u8, c: *const u8, out: *mut u8, length: usize);

/// An operand that the row lacks has the type `()`.
pub(crate) trait Formula {
    type A: Copy;
    type B: Copy;
    type C: Copy;
    type Out;

    const HAS_SHORTCUT: bool = false;

    fn apply<S: Simd>(s: S, a: Self::A, b: Self::B, c: Self::C) -> Self::Out;

    /// A quicker way, and whether it gave what [`Self::apply`] would.
    #[inline(always)]
    fn shortcut<S: Simd>(s: S, a: Self::A, b: Self::B, c: Self::C) -> (Self::Out, bool) {
        (Self::apply(s, a, b, c), true)
    }
}

/// The elements that are done again when one of them cannot take the shortcut.
const RETRY: usize = 512;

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
        let mut start = 0;
        while start < self.length {
            let length =
                (self.length - start).min(if F::HAS_SHORTCUT { RETRY } else { usize::MAX });
            // SAFETY: `run` was promised these elements.
            let (a, b, c, out) = unsafe {
                let out = slice::from_raw_parts_mut(self.out.add(start), length);
                (
                    part(self.a, start, length),
                    part(self.b, start, length),
                    part(self.c, start, length),
                    out,
                )
            };
            each::<F, S>(s, a, b, c, out);
            if !F::HAS_SHORTCUT {
                break;
            }
            start += length;
        }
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

/// Makes a [`crate::Row`] from a name, a [`crate::rule::Rule`], a head, and a line for each group
/// of dtypes: `group "C expression" => formula`, then perhaps `, shortcut (value, holds)`.
///
/// The head names the instruction set's token and the operands. `T` is the type computed in.
/// The group `word` is the unsigned integers standing in for the signed too, and `half` is the bits
/// of float16 and bfloat16, which otherwise compute in float32.
macro_rules! row {
    ($name:literal, $rule:expr, $head:tt $(
        $($group:ident)|+ $source:literal => $formula:expr $(, shortcut $shortcut:expr)?;
    )+) => {{
        let row = $crate::Row::new($name, arity!$head, $rule);
        $(let row = groups!(row, $source, [$head $formula $(, $shortcut)?], $($group)+);)+
        row
    }};
}

macro_rules! arity {
    ($s:tt $(, $operand:tt: $Type:ty)+ => $Out:ty) => {
        [$(stringify!($operand)),+].len()
    };
}

#[rustfmt::skip]
macro_rules! groups {
    ($row:expr, $source:tt, $body:tt,) => { $row };
    ($row:expr, $source:tt, $body:tt, $group:ident $($rest:ident)*) => {
        groups!(group!($group, $row, $source, $body), $source, $body, $($rest)*)
    };
}

#[rustfmt::skip]
macro_rules! group {
    (bool, $($x:tt)+) => { loops!([tandem_base::Bool: Bool] $($x)+) };
    (half, $($x:tt)+) => { loops!([u16: F16 BF16] $($x)+) };
    (float, $($x:tt)+) => { loops!([f32: F32, f64: F64] $($x)+) };
    (signed, $($x:tt)+) => { loops!([i8: I8, i16: I16, i32: I32, i64: I64] $($x)+) };
    (unsigned, $($x:tt)+) => { loops!([u8: U8, u16: U16, u32: U32, u64: U64] $($x)+) };
    (word, $($x:tt)+) => { loops!([u8: U8 I8, u16: U16 I16, u32: U32 I32, u64: U64 I64] $($x)+) };
    (float16, $($x:tt)+) => { loops!([u16: F16] $($x)+) };
    (bfloat16, $($x:tt)+) => { loops!([u16: BF16] $($x)+) };
    (uint64, $($x:tt)+) => { loops!([u64: U64] $($x)+) };
}

macro_rules! loops {
    ([$($Type:ty: $($dtype:ident)+),+] $row:expr, $source:tt, $body:tt) => {
        $row$(.with(&[$(tandem_base::DType::$dtype),+], $source, {
            type T = $Type;
            formula! $body
        }))+
    };
}

macro_rules! formula {
    (($s:tt, $a:tt: $A:ty => $Out:ty) $($rest:tt)+) => {
        formula!(($s, $a: $A, _: (), _: () => $Out) $($rest)+)
    };
    (($s:tt, $a:tt: $A:ty, $b:tt: $B:ty => $Out:ty) $($rest:tt)+) => {
        formula!(($s, $a: $A, $b: $B, _: () => $Out) $($rest)+)
    };
    (
        ($s:tt, $a:tt: $A:ty, $b:tt: $B:ty, $c:tt: $C:ty => $Out:ty)
        $formula:expr $(, $shortcut:expr)?
    ) => {{
        use tandem_simd::pulp::Simd;
        struct This;
        #[allow(unused_variables, reason = "a formula may be constant for some dtypes")]
        impl $crate::formula::Formula for This {
            type A = $A;
            type B = $B;
            type C = $C;
            type Out = $Out;

            #[inline(always)]
            fn apply<S: Simd>($s: S, $a: $A, $b: $B, $c: $C) -> $Out {
                $formula
            }

            $(
                const HAS_SHORTCUT: bool = true;

                #[inline(always)]
                fn shortcut<S: Simd>($s: S, $a: $A, $b: $B, $c: $C) -> ($Out, bool) {
                    $shortcut
                }
            )?
        }
        $crate::formula::run::<This>
    }};
}

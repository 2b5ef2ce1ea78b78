//! The notation that rows are written in.

/// Makes a [`crate::Row`] from a name, a [`crate::rule::Rule`], a head, and a line for each group
/// of dtypes: `group "C expression" => formula`, then perhaps `, shortcut (value, holds)`
/// or `, after name = first stage`.
///
/// The head names the instruction set's token and the operands. `T` is the type computed in.
/// The group `word` is the unsigned integers standing in for the signed too, and `half` is the bits
/// of float16 and bfloat16, which otherwise compute in float32. A shortcut is tried first. A first
/// stage runs in a loop of its own, and the formula has its value under that name.
///
/// Beside `float`, the group `widened` gives the CPU loops that take halves through its formula.
/// The group `parts` applies a real formula to each part of a complex number. For `complex` the
/// formula takes whole ones, and for `library` it names a pair of loops in `tandem_complex`.
macro_rules! row {
    ($name:literal, $rule:expr, $head:tt $(
        $($group:ident)|+ $source:literal => $formula:expr
        $(, shortcut $shortcut:expr)? $(, after $first:ident = $stage:expr)?;
    )+) => {{
        const RULE: $crate::rule::Rule = $rule;
        let row = $crate::Row::new($name, arity!$head, RULE);
        $(let row = groups!(
            row, $source, [$head $formula $(, $shortcut)? $(; $first = $stage)?], $($group)+
        );)+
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
    (widened, $row:expr, $source:tt, $body:tt) => {{
        type T = f32;
        formula!(@ This $body);
        let row = $row.with_widening(tandem_base::DType::BF16, $crate::halves::bfloat16::<This>);
        #[cfg(target_arch = "x86_64")]
        let row = row.with_widening(tandem_base::DType::F16, $crate::halves::float16::<This>);
        row
    }};
    (complex, $($x:tt)+) => {
        loops!([tandem_base::Complex<f32>: C64, tandem_base::Complex<f64>: C128] $($x)+)
    };
    (parts, $row:expr, $source:tt, $body:tt) => {
        $row.with_complex($source, [
            { type T = f32; formula!(@ This $body); $crate::formula::run_on_parts::<This> },
            { type T = f64; formula!(@ This $body); $crate::formula::run_on_parts::<This> },
        ])
    };
    (library, $row:expr, $source:tt, [$head:tt $loops:expr]) => { $row.with_complex($source, $loops) };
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
            formula!(@ This $body);
            $crate::formula::run::<This>
        }))+
    };
}

/// Declares a type that implements [`crate::formula::Formula`].
macro_rules! formula {
    (@ $This:ident [$($body:tt)+]) => { formula!($This $($body)+); };
    ($This:ident ($s:tt, $a:tt: $A:ty => $Out:ty) $($rest:tt)+) => {
        formula!($This ($s, $a: $A, _: (), _: () => $Out) $($rest)+);
    };
    ($This:ident ($s:tt, $a:tt: $A:ty, $b:tt: $B:ty => $Out:ty) $($rest:tt)+) => {
        formula!($This ($s, $a: $A, $b: $B, _: () => $Out) $($rest)+);
    };
    (
        $This:ident ($s:tt, $a:tt: $A:ty, $b:tt: $B:ty, $c:tt: $C:ty => $Out:ty)
        $formula:expr $(, $shortcut:expr)? $(; $first:ident = $stage:expr)?
    ) => {
        use tandem_simd::pulp::Simd;
        struct $This;
        #[allow(unused_variables, reason = "a formula may be constant for some dtypes")]
        impl $crate::formula::Formula for $This {
            type A = $A;
            type B = $B;
            type C = $C;
            type Out = $Out;

            const IS_COSTLY: bool = RULE.is_costly();

            #[inline(always)]
            fn apply<S: Simd>($s: S, $a: $A, $b: $B, $c: $C) -> $Out {
                $(let $first = $stage;)?
                $formula
            }

            $(
                const HAS_STAGES: bool = true;

                #[inline(always)]
                fn start<S: Simd>($s: S, $a: $A, $b: $B, $c: $C) -> $Out {
                    $stage
                }

                #[inline(always)]
                fn finish<S: Simd>($s: S, $a: $A, $b: $B, $c: $C, $first: $Out) -> $Out {
                    $formula
                }
            )?

            $(
                const HAS_SHORTCUT: bool = true;

                #[inline(always)]
                fn shortcut<S: Simd>($s: S, $a: $A, $b: $B, $c: $C) -> ($Out, bool) {
                    $shortcut
                }
            )?
        }
    };
}

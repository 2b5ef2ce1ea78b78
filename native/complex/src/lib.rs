//! Loops for the elementwise rows' complex formulas. Each constant has complex64's and complex128's.
//!
//! A function has two forms. The one in [`usual`] is free of branches, so that it vectorises, and
//! says whether it holds. The one in [`careful`] takes the other elements one at a time: zeros,
//! infinities, NaN, and sizes whose squares leave the range.

mod careful;
mod driver;
mod product;
mod usual;

use std::f64::consts::{LOG2_E, LOG10_E};

use driver::{Function, Widen};
pub use product::{MUL, SQUARE};
use tandem_base::Complex;
use tandem_simd::math::Real;
use tandem_simd::pulp::Simd;

/// As `tandem_elementwise::Loop`.
pub type Loop = unsafe fn(a: *const u8, b: *const u8, c: *const u8, out: *mut u8, length: usize);

/// `NAME(token, operands) -> Result = usual form, careful form;` with `T` for the type of a part.
/// The careful form sees its operands in float64.
macro_rules! functions {
    ($($NAME:ident($s:tt, $a:tt: $A:ty, $b:tt: $B:ty) -> $Out:ty = $usual:expr, $careful:expr;)+) => {$(
        pub const $NAME: [Loop; 2] = [
            functions!(@ f32, ($s, $a: $A, $b: $B) -> $Out = $usual, $careful),
            functions!(@ f64, ($s, $a: $A, $b: $B) -> $Out = $usual, $careful),
        ];
    )+};
    (@ $Part:ty, ($s:tt, $a:tt: $A:ty, $b:tt: $B:ty) -> $Out:ty = $usual:expr, $careful:expr) => {{
        type T = $Part;
        struct This;

        impl Function for This {
            type A = $A;
            type B = $B;
            type Out = $Out;

            #[inline(always)]
            fn usual<S: Simd>($s: S, $a: $A, $b: $B) -> ($Out, bool) {
                $usual
            }

            fn careful(a: $A, b: $B) -> $Out {
                let ($a, $b) = (a.widen(), b.widen());
                Widen::narrow($careful)
            }
        }

        // It is not generic, so it is compiled here and not with the table.
        #[inline(never)]
        unsafe fn run(a: *const u8, b: *const u8, _: *const u8, out: *mut u8, length: usize) {
            // SAFETY: a loop's promise is passed on.
            unsafe { driver::run::<This>(a, b, out, length) }
        }
        run
    }};
}

/// For functions of one complex number, whose two forms have one name.
macro_rules! unary {
    ($($NAME:ident = $inner:ident($before:expr) $after:expr;)+) => {
        functions! {$(
            $NAME(s, z: Complex<T>, _: ()) -> Complex<T> = {
                let (value, holds) = usual::$inner(s, $before(z));
                ($after(value), holds)
            }, $after(careful::$inner($before(z)));
        )+}
    };
}

// Each is a function, between changes of its operand and of its value.
unary! {
    SIGN = sign(same) same;
    SQRT = sqrt(same) same;
    EXP = exp(same) same;
    EXPM1 = expm1(same) same;
    LOG = log(same) same;
    LOG1P = log1p(same) same;
    LOG2 = log(same) in_base_2;
    LOG10 = log(same) in_base_10;
    SINH = sinh(same) same;
    COSH = cosh(same) same;
    TANH = tanh(same) same;
    SIN = sinh(swapped) swapped;
    COS = cosh(turned) same;
    TAN = tanh(swapped) swapped;
    ASIN = asin(same) same;
    ACOS = acos(same) same;
    ATANH = atanh(same) same;
    ASINH = asin(swapped) swapped;
    ATAN = atanh(swapped) swapped;
}

functions! {
    ACOSH(s, z: Complex<T>, _: ()) -> Complex<T> = {
        let (angle, holds) = usual::acos(s, z);
        (hyperbolic(angle, z), holds)
    }, hyperbolic(careful::acos(z), z);
    ABS(s, z: Complex<T>, _: ()) -> T = usual::abs(s, z), libm::hypot(z.re, z.im);
    ANGLE(s, z: Complex<T>, _: ()) -> T =
        (tandem_simd::math::atan2(s, z.im, z.re), true), libm::atan2(z.im, z.re);
    DIV(s, a: Complex<T>, b: Complex<T>) -> Complex<T> = usual::div(s, a, b), careful::div(a, b);
    RECIPROCAL(s, z: Complex<T>, _: ()) -> Complex<T> =
        usual::div(s, Complex::new(T::ONE, T::ZERO), z), careful::div(1.0.into(), z);
    POW(s, a: Complex<T>, b: Complex<T>) -> Complex<T> = usual::pow(s, a, b), careful::pow(a, b);
    POLAR(s, radius: T, angle: T) -> Complex<T> = {
        let (unit, holds) = usual::cis(s, angle);
        (scaled(unit, radius), holds)
    }, scaled(careful::cis(angle), radius);
}

#[inline(always)]
fn same<Z>(z: Z) -> Z {
    z
}

/// The parts in the other order. Around an odd function, it gives -i f(iz).
#[inline(always)]
fn swapped<T>(z: Complex<T>) -> Complex<T> {
    Complex::new(z.im, z.re)
}

/// iz.
#[inline(always)]
fn turned<T: Real>(z: Complex<T>) -> Complex<T> {
    Complex::new(-z.im, z.re)
}

#[inline(always)]
fn scaled<T: Real>(z: Complex<T>, factor: T) -> Complex<T> {
    Complex::new(z.re * factor, z.im * factor)
}

#[inline(always)]
fn in_base_2<T: Real>(logarithm: Complex<T>) -> Complex<T> {
    scaled(logarithm, T::of(LOG2_E))
}

#[inline(always)]
fn in_base_10<T: Real>(logarithm: Complex<T>) -> Complex<T> {
    scaled(logarithm, T::of(LOG10_E))
}

/// acosh z, from acos z.
#[inline(always)]
fn hyperbolic<T: Real>(acos: Complex<T>, z: Complex<T>) -> Complex<T> {
    Complex::new(acos.im.abs(), acos.re.copysign(z.im))
}

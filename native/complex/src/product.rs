//! The textbook product, as NumPy's. Its shuffles work on the numbers as they lie in memory.

use std::slice;

use tandem_base::Complex;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::Loop;

struct Product<T> {
    a: *const Complex<T>,
    b: *const Complex<T>,
    out: *mut Complex<T>,
    length: usize,
}

macro_rules! product {
    ($T:ty, $Vector:ident, $mul:ident, $load:ident, $store:ident, $product:ident, $square:ident) => {
        impl WithSimd for Product<$T> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, s: S) {
                let Self { a, b, out, length } = self;
                let lanes = size_of::<S::$Vector>() / size_of::<Complex<$T>>();
                let (whole, rest) = (length - length % lanes, length % lanes);
                // SAFETY: each side has `length` elements, and each is read before it is written.
                unsafe {
                    for i in 0..length / lanes {
                        let [x, y] =
                            [a, b].map(|side| side.cast::<S::$Vector>().add(i).read_unaligned());
                        out.cast::<S::$Vector>().add(i).write_unaligned(s.$mul(x, y));
                    }
                    if rest > 0 {
                        let x = s.$load(slice::from_raw_parts(a.add(whole), rest));
                        let y = s.$load(slice::from_raw_parts(b.add(whole), rest));
                        s.$store(slice::from_raw_parts_mut(out.add(whole), rest), s.$mul(x, y));
                    }
                }
            }
        }

        /// # Safety
        /// As a [`Loop`].
        #[inline(never)]
        unsafe fn $product(a: *const u8, b: *const u8, _: *const u8, out: *mut u8, length: usize) {
            tandem_simd::dispatch(Product::<$T> {
                a: a.cast(),
                b: b.cast(),
                out: out.cast(),
                length,
            });
        }

        /// # Safety
        /// As a [`Loop`].
        unsafe fn $square(a: *const u8, _: *const u8, c: *const u8, out: *mut u8, length: usize) {
            // SAFETY: the caller's promise, and a product may write over both its operands.
            unsafe { $product(a, a, c, out, length) }
        }
    };
}

product!(f32, c32s, mul_e_c32s, partial_load_c32s, partial_store_c32s, singles, single_squares);
product!(f64, c64s, mul_e_c64s, partial_load_c64s, partial_store_c64s, doubles, double_squares);

pub const MUL: [Loop; 2] = [singles, doubles];
pub const SQUARE: [Loop; 2] = [single_squares, double_squares];

//! What lets one kernel serve both precisions.

use std::sync::Arc;

use num_complex::{Complex, Complex64};
use tandem_base::{DType, Element};
use tandem_plans::{Fft, FftNum};

pub trait Float: FftNum + Element {
    const COMPLEX: DType;
    /// The complex numbers in a cache line.
    const PER_LINE: usize = tandem_copy::LINE / size_of::<Complex<Self>>();

    #[cfg(target_arch = "x86_64")]
    type Avx2: crate::vector::Vector<Self>;

    /// The nearest value.
    fn of(value: f64) -> Self;
    fn plan(length: usize, inverse: bool, vectors: bool) -> Arc<dyn Fft<Self>>;

    #[inline(always)]
    fn rounded(value: Complex64) -> Complex<Self> {
        Complex::new(Self::of(value.re), Self::of(value.im))
    }
}

macro_rules! floats {
    ($($T:ty, $complex:ident, $avx2:ident, $plan:ident;)+) => {$(
        impl Float for $T {
            const COMPLEX: DType = DType::$complex;

            #[cfg(target_arch = "x86_64")]
            type Avx2 = std::arch::x86_64::$avx2;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            fn plan(length: usize, inverse: bool, vectors: bool) -> Arc<dyn Fft<Self>> {
                tandem_plans::$plan(length, inverse, vectors)
            }
        }
    )+};
}

floats! {
    f32, C64, __m256, single;
    f64, C128, __m256d, double;
}

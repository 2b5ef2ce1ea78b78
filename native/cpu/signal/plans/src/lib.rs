//! RustFFT's algorithms for float32 and float64.
//!
//! They are generic, and take long to compile. So they are instantiated here, in a crate that no
//! edit of ours rebuilds, and other crates see only a trait object.
#![forbid(unsafe_code)]

use std::sync::Arc;

pub use rustfft::{Fft, FftNum};
use rustfft::{FftDirection, FftPlanner, FftPlannerScalar};

/// A transform without scaling. It allocates tables of a few times `length` elements.
#[inline(never)]
pub fn single(length: usize, inverse: bool, vectors: bool) -> Arc<dyn Fft<f32>> {
    plan(length, inverse, vectors)
}

/// As [`single`].
#[inline(never)]
pub fn double(length: usize, inverse: bool, vectors: bool) -> Arc<dyn Fft<f64>> {
    plan(length, inverse, vectors)
}

/// A planner keeps all that it has made, so each plan has a new one.
fn plan<T: FftNum>(length: usize, inverse: bool, vectors: bool) -> Arc<dyn Fft<T>> {
    let direction = if inverse { FftDirection::Inverse } else { FftDirection::Forward };
    match vectors {
        true => FftPlanner::new().plan_fft(length, direction),
        false => FftPlannerScalar::new().plan_fft(length, direction),
    }
}

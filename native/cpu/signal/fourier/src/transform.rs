//! The transform of one line of complex numbers, by the method that suits its length.

use std::sync::Arc;

use num_complex::Complex;
use tandem_base::Result;
use tandem_base::view::Context;

use crate::cache::{LONGEST, Plan};
use crate::chirp::Chirp;
use crate::float::Float;
use crate::split::Split;

pub enum Transform<T> {
    Direct(Arc<Plan<T>>),
    Split(Box<Split<T>>),
    Chirp(Box<Chirp<T>>),
}

impl<T: Float> Transform<T> {
    pub fn new(context: Context<'_>, length: usize, inverse: bool) -> Result<Self> {
        if length <= LONGEST {
            return Ok(Self::Direct(Plan::of(length, inverse)));
        }
        Ok(match Split::new(context, length, inverse)? {
            Some(split) => Self::Split(Box::new(split)),
            None => Self::Chirp(Box::new(Chirp::new(context, length, inverse)?)),
        })
    }

    /// Whether threads share each line, so that lines should come one at a time.
    pub fn is_threaded(&self) -> bool {
        !matches!(self, Self::Direct(_))
    }

    pub fn scratch_length(&self) -> usize {
        match self {
            Self::Direct(plan) => plan.fft.get_immutable_scratch_len(),
            Self::Split(split) => split.scratch_length(),
            Self::Chirp(chirp) => chirp.scratch_length(),
        }
    }

    /// Unless it is threaded, it takes several adjacent lines too.
    pub fn run(&self, from: &[Complex<T>], to: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        match self {
            Self::Direct(plan) => plan.fft.process_immutable_with_scratch(from, to, scratch),
            Self::Split(split) => split.run(from, to, scratch),
            Self::Chirp(chirp) => chirp.run(from, to, scratch),
        }
    }
}

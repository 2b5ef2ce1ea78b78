//! Chooses the kernels of a statistic along lines, which read and write dense float32 or float64.

use tandem_base::{DType, Result};
use tandem_ops::series::{Args, Statistic};

use super::job::{Arguments, Job};
use super::tensor::Tensor;
use super::vector::contiguous;
use super::{ewm, map, rolling, rolling_quantile};

/// A dense tensor as [outer, length, inner], whose lines run along the middle axis.
#[derive(Clone, Copy)]
pub struct Lines {
    pub outer: usize,
    pub length: usize,
    pub inner: usize,
}

impl Lines {
    pub fn count(self) -> usize {
        self.outer * self.inner
    }

    /// As many lines, of another length.
    pub fn of(self, length: usize) -> Self {
        Self { length, ..self }
    }

    /// Room for `words` of 8 bytes in the place of each element.
    pub fn states(self, job: &Job<'_>, words: usize) -> Result<Tensor> {
        job.temporary(DType::I64, &[self.outer, self.length, self.inner, words])
    }

    /// The template's `Chunks`, for a thread to each `chunk` elements, and how many threads that is.
    pub fn chunks(self, chunk: usize) -> (usize, Arguments) {
        let chunks = self.length.div_ceil(chunk);
        let threads = self.count() * chunks;
        (threads, Arguments::default().words([threads]).divisor(self.inner).divisor(chunks))
    }
}

pub fn run(job: &Job<'_>, args: Args, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let (dtype, shape) = (out.dtype.promote(DType::F32), &out.layout.shape);
    let along = |axis: usize| Lines {
        outer: shape[..axis].iter().product(),
        length: shape[axis],
        inner: shape[axis + 1..].iter().product(),
    };
    let x = contiguous(job, &inputs[0], dtype)?;
    let wide = if out.dtype == dtype { out.clone() } else { job.temporary(dtype, shape)? };
    match args {
        Args::Rolling(window) => match window.statistic {
            Statistic::Quantile | Statistic::Lower | Statistic::Upper => {
                rolling_quantile::run(job, window, along(window.axis), &x, &wide)
            }
            _ => rolling::run(job, window, along(window.axis), &x, &wide),
        },
        Args::Ewm(decay) => ewm::run(job, decay, along(decay.axis), &x, &wide),
        Args::LinearScan { axis } => {
            ewm::linear_scan(job, along(axis), [&x, &contiguous(job, &inputs[1], dtype)?], &wide)
        }
    }?;
    if out.dtype == dtype { Ok(()) } else { map::copy(job, &wide, out) }
}

//! The ops of the indexing family.

use tandem_base::Result;
use tandem_ops::indexing::Args;

use super::job::Job;
use super::tensor::Tensor;
use super::vector::in_memory;
use super::writes::Combine;
use super::{gather, masks, scatter};

pub fn run(job: &Job<'_>, args: &Args, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    // Values that are numbers go to memory later, in the table's dtype.
    let writes = matches!(args, Args::Scatter { .. } | Args::FillMasked);
    let first = if writes { inputs[0].clone() } else { in_memory(job, &inputs[..1])?.remove(0) };
    let rest = in_memory(job, &inputs[1..])?;
    match *args {
        Args::Gather(ref selection) => gather::gather(job, selection, &first, &rest, out),
        Args::Scatter { ref selection, adds } => {
            let combine = if adds { Combine::Add } else { Combine::Replace };
            scatter::scatter(job, selection, combine, &first, &rest, out)
        }
        Args::Repeat { axis } => gather::repeat(job, &first, &rest[0], axis, out),
        Args::OneHot => scatter::one_hot(job, &first, out),
        Args::Nonzero => masks::nonzero(job, &first, out),
        Args::TakeMasked => masks::take(job, &first, &rest[0], out),
        Args::FillMasked => masks::fill(job, &first, &rest[0], out),
    }
}

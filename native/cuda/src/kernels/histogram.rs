//! Counts, or sums weights, by bin.

use tandem_base::{DType, Result, ensure};

use super::job::{Arguments, Job};
use super::scatter;
use super::sorting::Comparison;
use super::tensor::{Tensor, stored};
use super::vector::{Chunks, Vector, absent, clear, contiguous};

/// The bins that a block counts in shared memory, as in the template.
const ROOM: usize = 8192;

/// Without `edges`, each value is the number of its bin.
pub fn run(
    job: &Job<'_>,
    values: &Tensor,
    edges: Option<&Tensor>,
    weights: Option<&Tensor>,
    out: &Tensor,
) -> Result<()> {
    let Comparison { dtype, wraps } = match edges {
        Some(edges) => Comparison::of(edges.dtype, values.dtype),
        None => Comparison { dtype: DType::I64, wraps: false },
    };
    let edges = edges.map(|edges| contiguous(job, edges, dtype)).transpose()?;
    let mut layout = [values.layout.clone()];
    if weights.is_none() {
        tandem_copy::sort_axes(&mut layout);
    }
    let [layout] = layout;
    let (length, bins, none) = (values.length(), out.length(), &absent());
    let values = Vector::of(job, &values.with(layout))?;
    let key_type = scatter::key_type(bins, length);
    let keys = weights.map(|_| job.temporary(key_type, &[length])).transpose()?;
    clear(job, out)?;
    // A block adds each of its slots to the output, which should be little beside its reading.
    let chunks = Chunks::new(job, [1, length], (4 * bins.clamp(1024, ROOM)).next_power_of_two());
    let failure = job.watch(|status| {
        job.launch_grid(
            template!("bins", "vector", "bisect"),
            format_args!(
                "{} constexpr bool EDGES = {};",
                values.types(stored(dtype)),
                edges.is_some()
            ),
            chunks.grid(),
            (values.add_to(Arguments::default()))
                .operands([edges.as_ref().unwrap_or(none), out, keys.as_ref().unwrap_or(none)])
                .words([status, bins, chunks.chunk, wraps.into(), (key_type == DType::I64).into()]),
        )?;
        let Some((keys, weights)) = keys.as_ref().zip(weights) else { return Ok(()) };
        scatter::add_by_key(job, keys, &contiguous(job, weights, DType::F64)?, out)
    })?;
    ensure!(failure.is_none() || edges.is_none(), Argument, "the edges decrease, or one is NaN");
    ensure!(failure.is_none(), Argument, "a value is negative, or not below the {bins} bins");
    Ok(())
}

//! The gradients of attention. For 16-bit floats, two kernels that keep no scores in memory.

use tandem_base::{DType, Result};
use tandem_ops::product::AttentionArgs;

use super::attention::{
    Attention, bound_on, heads_first, matrices, tile_bytes, with_whole_vectors,
};
use super::expression::Expression;
use super::job::{Grid, Job};
use super::stacks::{batch, clear, in_runs, is_half, lanes_of, summed};
use super::tensor::Tensor;
use super::{attention_blocks, map};

/// The queries or keys of a block and of a tile, as in the templates.
const ROWS: usize = 64;
/// The bytes of the `Summary` of a query.
const SUMMARY: usize = 16;

/// The inputs are the result's gradient, the query, the key, the value and perhaps a mask.
pub fn run(
    job: &Job<'_>,
    args: AttentionArgs,
    inputs: &[Tensor],
    outputs: &[Tensor],
) -> Result<()> {
    let call = Attention::of(args, &inputs[1..], &batch(&inputs[0]).shape)?;
    let ([queries, keys, depth, width], dtype) = (call.sizes(), outputs[0].dtype);
    if call.heads() == 0 || queries == 0 || keys == 0 {
        return outputs.iter().try_for_each(|out| clear(job, out));
    }
    let mut outputs = outputs.to_vec();
    if args.joins_heads {
        outputs[..3].iter_mut().for_each(|out| *out = heads_first(out));
    }
    let dtype = if call.rounds_weights(job, dtype) { dtype } else { summed(dtype) };
    let call = call.aligned(job, dtype, 1)?;
    let gradient = in_runs(job, &inputs[0], dtype, lanes_of(dtype))?;
    let (query, key) = match call.hides() {
        true => (finite(job, &call.query)?, finite(job, &call.key)?),
        false => (call.query.clone(), call.key.clone()),
    };
    let factors = [&gradient, &query, &key];
    let is_fused = is_half(dtype) && job.device.capability >= 80 && call.fits_32_bits();
    match (bound_on(depth.max(width)), &outputs[..]) {
        (Some(bound @ ..=128), [of_query, of_key, of_value]) if is_fused => {
            with_whole_vectors(job, of_query, |of_query| {
                with_whole_vectors(job, of_key, |of_key| {
                    with_whole_vectors(job, of_value, |of_value| {
                        fused(job, &call, bound, factors, [of_query, of_key, of_value])
                    })
                })
            })
        }
        _ => attention_blocks::backward(job, &call, factors, &outputs),
    }
}

/// A copy with zeros for what is not finite. A product multiplies a hidden key or query by 0, which
/// would give NaN. One that is seen has already made its scores' gradients NaN.
fn finite(job: &Job<'_>, factor: &Tensor) -> Result<Tensor> {
    let (mut wide, last) = (factor.clone(), factor.layout.rank() - 1);
    wide.layout.shape[last] = wide.layout.shape[last].next_multiple_of(lanes_of(factor.dtype));
    let (mut copy, dtype) =
        (job.temporary(factor.dtype, &wide.layout.shape)?, summed(factor.dtype));
    let finite = Expression::written([(wide, dtype)], dtype, "return isfinite(x0) ? x0 : 0;");
    map::run_expression(job, &finite, &copy)?;
    copy.layout.shape[last] = factor.layout.shape[last];
    Ok(copy)
}

fn fused(
    job: &Job<'_>,
    call: &Attention,
    bound: usize,
    factors: [&Tensor; 3],
    outputs: [&Tensor; 3],
) -> Result<()> {
    let ([queries, keys, depth, width], heads) = (call.sizes(), call.heads());
    let summaries = job.temporary(DType::U8, &[heads, queries, SUMMARY])?;
    let mask = [call.mask.as_ref().unwrap_or(&call.query)];
    let stacks = [&[&call.query, &call.key, &call.value][..], &factors, &outputs, &mask].concat();
    // A block for keys has twice the sums, which leaves room for three at a smaller bound.
    let resident = |most| if bound <= most && call.mask.is_none() { 3 } else { 2 };
    let shared_bytes = tile_bytes(6 * ROWS, bound) + 2 * ROWS * SUMMARY;
    macro_rules! kernel {
        ($name:literal) => {
            template!(
                $name,
                "matrix",
                "warpgroup",
                "tiles",
                "attention_scores",
                "attention_backward"
            )
        };
    }
    for (template, rows, resident) in [
        (kernel!("attention_backward_queries"), queries, resident(64)),
        (kernel!("attention_backward_keys"), keys, resident(32)),
    ] {
        job.launch_grid(
            template,
            format_args!(
                "#define RESIDENT {resident}\n{} constexpr int D = {bound};",
                call.types()
            ),
            Grid { blocks: heads * rows.div_ceil(ROWS), threads: 2 * ROWS, shared_bytes },
            (matrices(&stacks).operands([&summaries]))
                .words([queries, keys, depth, width, call.reach()])
                .float(call.scale),
        )?;
    }
    Ok(())
}

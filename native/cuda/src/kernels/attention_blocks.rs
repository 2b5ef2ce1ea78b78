//! Attention and its gradients as matrix products, for a block of heads and queries at a time. It
//! takes every dtype and size that the kernels of one pass do not.

use std::ops::Range;

use tandem_base::Result;

use super::attention::Attention;
use super::job::{Arguments, Job, WARP};
use super::map;
use super::product::Product;
use super::stacks::{batch, blocks, clear, merged, pitched, sides, sliced, step, summed};
use super::tensor::Tensor;
use crate::launch::BLOCK;

/// A block has up to this many scores for each thread that the device can hold.
const SCORES_A_THREAD: usize = 256;
/// A causal block has this many queries, and skips the keys that none of them sees.
const CAUSAL_QUERIES: usize = 256;

/// Some queries of some heads, and the keys that they see.
struct Block {
    heads: Range<usize>,
    queries: Range<usize>,
    keys: Range<usize>,
}

impl Block {
    fn all(job: &Job<'_>, call: &Attention) -> Vec<Self> {
        let [queries, keys, ..] = call.sizes();
        let rows = (job.device.width() * SCORES_A_THREAD / keys.max(1)).max(1);
        let run = rows.min(queries).min(call.diagonal.map_or(queries, |_| CAUSAL_QUERIES));
        let seen = |end: usize| {
            call.diagonal.map_or(keys, |diagonal| end.saturating_add_signed(diagonal).min(keys))
        };
        let of_heads = |heads: Range<usize>| {
            let block = move |queries: Range<usize>| Self {
                heads: heads.clone(),
                keys: 0..seen(queries.end),
                queries,
            };
            blocks(queries, run).map(block)
        };
        blocks(call.heads(), rows / run).flat_map(of_heads).collect()
    }

    fn of_queries(&self, stack: &Tensor) -> Tensor {
        sliced(&sliced(stack, 0, &self.heads), 1, &self.queries)
    }

    fn of_keys(&self, stack: &Tensor) -> Tensor {
        sliced(&sliced(stack, 0, &self.heads), 1, &self.keys)
    }

    /// From each pair of factors, the weights and then the gradients of the scores.
    fn weigh(
        &self,
        job: &Job<'_>,
        call: &Attention,
        factors: &[[&Tensor; 2]],
    ) -> Result<Vec<Tensor>> {
        let (dtype, shape) =
            (call.query.dtype, [&self.heads, &self.queries, &self.keys].map(Range::len));
        let (mut products, mut results) = (Vec::new(), Vec::new());
        for [rows, columns] in factors {
            let product = pitched(job, summed(dtype), &shape, 8)?;
            let (rows, columns) = (self.of_queries(rows), self.of_keys(columns).transposed());
            Product::exact(&rows, &columns).write(job, &product)?;
            let in_place = dtype == product.dtype;
            results.push(if in_place { product.clone() } else { pitched(job, dtype, &shape, 8)? });
            products.push(product);
        }
        let mut mask = call.mask.as_ref().unwrap_or(&call.query).clone();
        mask.advance(mask.layout.rank() - 2, self.queries.start);
        let mut masks = [batch(&mask)];
        tandem_copy::coalesce(&mut masks);
        let ([heads, queries, keys], last) = (shape, factors.len() - 1);
        let lanes = if keys <= 1024 { WARP } else { BLOCK };
        job.launch(
            template!("attention_weights", "attention_scores"),
            format_args!("{} constexpr bool BACKWARD = {last};", call.types()),
            heads * queries * lanes,
            (Arguments::new(&[&masks]).operands([&mask]))
                .words([sides(&mask)[0].1.cast_unsigned()])
                .operands([&products[0], &products[last], &results[0], &results[last]])
                .words([self.heads.start, heads, queries, keys, step(&products[0], 1)])
                .words([call.reach().wrapping_add(self.queries.start), lanes])
                .float(call.scale),
        )?;
        Ok(results)
    }
}

/// As `[heads, rows, columns]`, which takes a copy unless its matrices are evenly spaced.
fn flat(job: &Job<'_>, stack: &Tensor) -> Result<Tensor> {
    let axes = 0..stack.layout.rank() - 2;
    match merged(stack, axes.clone()) {
        Some(view) => Ok(view),
        None => Ok(merged(&map::dense(job, stack, stack.dtype)?, axes).expect("it is dense")),
    }
}

/// A result as `[heads, rows, columns]`, or a temporary that stands in for it.
struct Target<'t> {
    flat: Tensor,
    stand_in: Option<(Tensor, &'t Tensor)>,
}

impl<'t> Target<'t> {
    /// One that `is_summed` in several steps starts at zero, and is not rounded on the way.
    fn of(job: &Job<'_>, call: &Attention, out: &'t Tensor, is_summed: bool) -> Result<Self> {
        let dtype = if is_summed { summed(out.dtype) } else { call.query.dtype };
        let target = match merged(out, 0..out.layout.rank() - 2) {
            Some(flat) if dtype == out.dtype => Self { flat, stand_in: None },
            _ => {
                let dense = job.temporary(dtype, &out.layout.shape)?;
                Self { flat: flat(job, &dense)?, stand_in: Some((dense, out)) }
            }
        };
        if is_summed {
            clear(job, &target.flat)?;
        }
        Ok(target)
    }

    fn finish(self, job: &Job<'_>) -> Result<()> {
        self.stand_in.map_or(Ok(()), |(dense, out)| map::copy(job, &dense, out))
    }
}

/// The call is [aligned](Attention::aligned).
pub fn forward(job: &Job<'_>, call: &Attention, out: &Tensor) -> Result<()> {
    let (query, key) = (flat(job, &call.query)?, flat(job, &call.key)?);
    let (value, target) = (flat(job, &call.value)?, Target::of(job, call, out, false)?);
    for block in Block::all(job, call) {
        let weights = block.weigh(job, call, &[[&query, &key]])?;
        let (values, results) = (block.of_keys(&value), block.of_queries(&target.flat));
        Product::exact(&weights[0], &values).write(job, &results)?;
    }
    if call.hides() {
        call.repair(job, target.stand_in.as_ref().map_or(out, |(dense, _)| dense))?;
    }
    target.finish(job)
}

/// `factors` are the result's gradient and the finite copies of the query and key. The outputs are
/// the gradients of the query, the key, the value and perhaps the mask.
pub fn backward(
    job: &Job<'_>,
    call: &Attention,
    factors: [&Tensor; 3],
    outputs: &[Tensor],
) -> Result<()> {
    let (query, key) = (flat(job, &call.query)?, flat(job, &call.key)?);
    let (value, gradient) = (flat(job, &call.value)?, flat(job, factors[0])?);
    let (finite_query, finite_key) = match call.hides() {
        true => (flat(job, factors[1])?, flat(job, factors[2])?),
        false => (query.clone(), key.clone()),
    };
    let (all, [queries, keys, ..]) = (Block::all(job, call), call.sizes());
    let accumulates = all[0].queries.len() < queries || all[0].keys.len() < keys;
    let target = |(index, out)| Target::of(job, call, out, accumulates && index > 0);
    let targets = outputs.iter().enumerate().map(target).collect::<Result<Vec<_>>>()?;
    for block in all {
        let results = block.weigh(job, call, &[[&query, &key], [&gradient, &value]])?;
        let (weights, slopes, scale) = (&results[0], &results[1], call.scale);
        Product { scale, ..Product::exact(slopes, &block.of_keys(&finite_key)) }
            .write(job, &block.of_queries(&targets[0].flat))?;
        for (target, scores, factor, scale) in
            [(&targets[1], slopes, &finite_query, scale), (&targets[2], weights, &gradient, 1.0)]
        {
            let (scores, factor) = (scores.transposed(), block.of_queries(factor));
            Product { scale, accumulates, ..Product::exact(&scores, &factor) }
                .write(job, &block.of_keys(&target.flat))?;
        }
        let Some(of_mask) = targets.get(3) else { continue };
        let seen = sliced(&of_mask.flat, 2, &block.keys);
        if seen.sides()[0] == queries {
            map::copy(job, slopes, &block.of_queries(&seen))?;
        } else {
            let ones = super::product::ones(job, slopes.dtype, block.queries.len())?;
            Product { accumulates, ..Product::exact(&ones, slopes) }
                .write(job, &sliced(&seen, 0, &block.heads))?;
        }
    }
    targets.into_iter().try_for_each(|target| target.finish(job))
}

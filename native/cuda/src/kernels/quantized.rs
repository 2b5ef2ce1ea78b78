//! Ops on the block formats of GGUF.

use tandem_base::{DType, Result};
use tandem_ops::product::Metric;
use tandem_ops::quantized::{Args, Format};

use super::job::{Arguments, Job, WARP};
use super::pairwise::{self, matrix};
use super::product::Product;
use super::stacks::{blocks, contiguous, has_runs, is_half, merged, sliced, step};
use super::tensor::{Tensor, stored};
use super::vector::absent;
use super::{map, search};

/// The rows of floats that share a pass over the blocks.
const PASS: usize = 8;
/// Beyond this many rows, unpacking the blocks for a plain product moves less than the passes cost.
const MOST_IN_PASSES: usize = 4 * PASS;
/// The weights that are unpacked at a time, for each thread that the device can hold.
const UNPACKED_A_THREAD: usize = 32;

pub fn run(job: &Job<'_>, args: Args, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let out = &outputs[0];
    match args {
        _ if out.length() == 0 => Ok(()),
        Args::Quantize(format) => quantize(job, format, &inputs[0], out),
        Args::Dequantize(format) => Packed::of(job, format, &inputs[0])?.unpack(job, out),
        Args::Linear(format) => {
            let (weight, x) = (Packed::of(job, format, &inputs[1])?, lines(job, &inputs[0])?);
            weight.score(job, Metric::Dot, &x, inputs.get(2), &lines(job, out)?)
        }
        Args::Search(format, metric) => {
            let (corpus, queries) = (Packed::of(job, format, &inputs[0])?, matrix(&inputs[1]));
            let rows = corpus.blocks.sides()[0];
            search::among_all(job, metric, rows, inputs.get(2), outputs, |range, scores| {
                corpus.score(job, metric, &sliced(&queries, 0, range), None, scores)
            })
        }
    }
}

/// A matrix of the lines along the last axis, which is a copy only if they are not evenly spaced.
fn lines(job: &Job<'_>, tensor: &Tensor) -> Result<Tensor> {
    match merged(tensor, 0..tensor.layout.rank() - 1) {
        Some(lines) => Ok(lines),
        None => lines(job, &map::dense(job, tensor, tensor.dtype)?),
    }
}

fn quantize(job: &Job<'_>, format: Format, x: &Tensor, out: &Tensor) -> Result<()> {
    let (x, count) = (contiguous(job, x, x.dtype)?, x.length() / format.block().1);
    let arguments = Arguments::default().operands([&x, out]).words([format as usize, count]);
    if format.block().1 == WARP {
        return job.launch(
            template!("quantize", "blocks"),
            format_args!(""),
            x.length(),
            arguments,
        );
    }
    let is_affine = format != Format::Q6K;
    job.launch(
        template!("quantize_fit", "blocks"),
        format_args!("constexpr bool AFFINE = {is_affine};"),
        count * if is_affine { 8 } else { 16 },
        arguments,
    )
}

/// A matrix of blocks, whose rows are aligned as `blocks.cu` needs.
struct Packed {
    format: Format,
    blocks: Tensor,
}

impl Packed {
    fn of(job: &Job<'_>, format: Format, blocks: &Tensor) -> Result<Self> {
        let blocks = lines(job, blocks)?;
        let alignment = if matches!(format, Format::Q4K | Format::Q5K) { 16 } else { 2 };
        let suits = has_runs(&blocks, alignment);
        Ok(Self {
            format,
            blocks: if suits { blocks } else { map::dense(job, &blocks, DType::U8)? },
        })
    }

    /// Its rows, and the pieces of each.
    fn sizes(&self) -> [usize; 2] {
        let ([rows, length], (_, elements, bytes)) = (self.blocks.sides(), self.format.block());
        [rows, length / bytes * elements / 32]
    }

    /// Into a dense `out`.
    fn unpack(&self, job: &Job<'_>, out: &Tensor) -> Result<()> {
        if !out.is_aligned_to(16) || out.dtype == DType::F64 {
            let floats = job.temporary(DType::F32, &out.layout.shape)?;
            return self.unpack(job, &floats).and_then(|()| map::copy(job, &floats, out));
        }
        let [rows, pieces] = self.sizes();
        job.launch(
            template!("dequantize", "blocks"),
            format_args!("typedef {} S;", stored(out.dtype)),
            4 * rows * pieces,
            (Arguments::default().operands([&self.blocks, out]))
                .words([self.format as usize, step(&self.blocks, 0), rows * pieces])
                .divisor(pieces),
        )
    }

    /// Fills a dense row of `out` for each row of `x`. Only dot products take a bias.
    fn score(
        &self,
        job: &Job<'_>,
        metric: Metric,
        x: &Tensor,
        bias: Option<&Tensor>,
        out: &Tensor,
    ) -> Result<()> {
        let ([rows, pieces], count) = (self.sizes(), x.sides()[0]);
        if count <= MOST_IN_PASSES {
            return blocks(count, PASS).try_for_each(|range| {
                self.pass(job, metric, &sliced(x, 0, &range), bias, &sliced(out, 0, &range))
            });
        }
        let dtype = if is_half(out.dtype) { out.dtype } else { DType::F32 };
        let x = map::cast(job, x, dtype)?;
        for range in blocks(rows, job.device.width() * UNPACKED_A_THREAD / (32 * pieces).max(1)) {
            let weights = job.temporary(dtype, &[range.len(), 32 * pieces])?;
            Self { blocks: sliced(&self.blocks, 0, &range), ..*self }.unpack(job, &weights)?;
            let (out, bias) = (sliced(out, 1, &range), bias.map(|bias| sliced(bias, 0, &range)));
            if metric == Metric::Dot {
                Product { bias: bias.as_ref(), ..Product::of(&x, &weights.transposed()) }
                    .write(job, &out)?;
            } else {
                let scores = job.temporary(out.dtype, &out.layout.shape)?;
                pairwise::run(job, metric, &x, &weights, &scores)?;
                map::copy(job, &scores, &out)?;
            }
        }
        Ok(())
    }

    /// As [`Self::score`], for at most [`PASS`] rows.
    fn pass(
        &self,
        job: &Job<'_>,
        metric: Metric,
        x: &Tensor,
        bias: Option<&Tensor>,
        out: &Tensor,
    ) -> Result<()> {
        let ([rows, pieces], count) = (self.sizes(), x.sides()[0]);
        // Decoding has a kernel for each format. In the others, its branches are a small part of the work.
        let (most, format) = match count == 1 && metric == Metric::Dot {
            true => (1, self.format as usize),
            false => (PASS, 0),
        };
        // Small teams leave fewer lanes idle at the end of a row, if there are rows enough to fill the device.
        let lanes = if rows >= job.device.width() / 4 {
            8
        } else {
            pieces.next_power_of_two().clamp(8, WARP)
        };
        job.launch(
            template!("quantized_rows", "blocks"),
            format_args!(
                "constexpr int COUNT = {most}, FORMAT = {format}, METRIC = {};",
                metric as usize
            ),
            rows.div_ceil(2) * lanes,
            (Arguments::default().operands([&self.blocks, x, bias.unwrap_or(&absent()), out]))
                .words([self.format as usize, step(&self.blocks, 0), rows, pieces, lanes, count])
                .words([step(x, 0), step(x, 1), bias.is_some().into()])
                .words([bias.map_or(0, |bias| step(bias, 0))]),
        )
    }
}

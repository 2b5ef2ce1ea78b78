//! Scans, softmax and normalisation.

use tandem_base::{DType, Layout, Result, Scalar};
use tandem_ops::lines::Args;

use super::job::{Arguments, Job, Teams, WARP, lanes_for};
use super::tensor::{Tensor, widened};
use super::{channels, cross_entropy, gradients, map};

/// Operands that are cut along an axis. The first is an input.
pub struct Lines<const N: usize = 2> {
    /// Where each line starts in each, in C order.
    pub starts: [Layout; N],
    pub count: usize,
    /// That of the first one's lines.
    pub length: usize,
    /// The strides along a line, as a kernel's words.
    pub steps: [usize; N],
    pub lanes: usize,
}

impl Lines {
    pub fn new(input: &Tensor, out: &Tensor, axis: usize) -> Self {
        Self::of([input, out], axis)
    }
}

impl<const N: usize> Lines<N> {
    pub fn of(operands: [&Tensor; N], axis: usize) -> Self {
        let input = &operands[0].layout;
        let others = || (0..input.rank()).filter(|&other| other != axis);
        let mut starts = operands.map(|tensor| tensor.layout.select(others()));
        tandem_copy::coalesce(&mut starts);
        let (count, length) = (starts[0].length(), input.shape[axis]);
        let lanes = lanes_for(&starts[0], length, input.strides[axis]);
        let steps = operands.map(|tensor| tensor.layout.strides[axis] as usize);
        Self { starts, count, length, steps, lanes }
    }
}

/// The stride of a vector, or 0 for a number that stands for one, as a kernel's word.
pub fn step(vector: &Tensor) -> usize {
    vector.layout.strides.first().map_or(0, |&step| step as usize)
}

pub fn run(job: &Job<'_>, args: Args, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let (input, out, kept) = (&inputs[0], &outputs[0], &outputs[1..]);
    let checks_indices = matches!(args, Args::EmbeddingBackward | Args::CrossEntropy(_));
    if !checks_indices && outputs.iter().all(|output| output.length() == 0) {
        return Ok(());
    }
    let float = widened(out.dtype);
    match args {
        Args::Scan { axis, product, skip_nans, starts_empty } => {
            scan(job, input, out, axis, [product, skip_nans, starts_empty])
        }
        Args::Softmax { axis, logarithm } => {
            let Lines { starts, count, length, steps, lanes } = Lines::new(input, out, axis);
            job.launch(
                template!("softmax"),
                format_args!("typedef {float} T;"),
                count * lanes,
                (Arguments::new(&[&starts]).operands([input, out])).words([
                    length,
                    steps[0],
                    steps[1],
                    lanes,
                    logarithm.into(),
                ]),
            )?;
            kept.iter().try_for_each(|kept| map::copy(job, out, kept))
        }
        Args::Normalize { centered, epsilon } => {
            let Lines { starts, count, length, steps, lanes } =
                Lines::new(input, out, input.layout.rank() - 1);
            // Adding -0 changes nothing, not even the sign of a zero.
            let [one, zero] = &[1.0, -0.0].map(|value| Tensor::number(Scalar::Float(value)));
            let (weight, bias) = (inputs.get(1).unwrap_or(one), inputs.get(2).unwrap_or(zero));
            let mean = kept.first().filter(|_| centered).unwrap_or(zero);
            job.launch(
                template!("normalize", "standard"),
                format_args!("typedef {float} T;"),
                count * lanes,
                (Arguments::new(&[&starts]).operands([
                    input,
                    out,
                    weight,
                    bias,
                    mean,
                    kept.last().unwrap_or(zero),
                ]))
                .words([
                    length,
                    steps[0],
                    steps[1],
                    step(weight),
                    step(bias),
                    lanes,
                    centered.into(),
                ])
                .float(epsilon),
            )
        }
        Args::SoftmaxBackward { axis, logarithm } => {
            gradients::softmax(job, axis, logarithm, inputs, out)
        }
        Args::NormalizeBackward { centered, epsilon } => {
            gradients::normalize(job, centered, epsilon, inputs, outputs)
        }
        Args::EmbeddingBackward => super::scatter::embedding_gradient(job, input, &inputs[1], out),
        Args::ChannelNorm(args) => channels::run(job, args, inputs, outputs),
        Args::CrossEntropy(args) => cross_entropy::run(job, args, inputs, out),
    }
}

/// The flags are: whether it multiplies, skips NaN, and starts with the empty total.
fn scan(job: &Job<'_>, input: &Tensor, out: &Tensor, axis: usize, flags: [bool; 3]) -> Result<()> {
    let Lines { starts, count, length, steps, lanes } = Lines::new(input, out, axis);
    // In another order a float64 sum would lose NumPy's bits, and a product could overflow.
    let ordered = out.dtype == DType::F64 || (flags[0] && out.dtype.is_float());
    let Teams { lanes, splits, chunk } = if ordered {
        Teams { lanes: 1, splits: 1, chunk: length }
    } else {
        job.teams(count, length, lanes.min(WARP))
    };
    let partials = job.temporary(DType::I64, &[if splits > 1 { count * splits } else { 0 }])?;
    let total = if out.dtype.is_float() { "f64" } else { "u64" };
    (usize::from(splits == 1)..2).try_for_each(|writes| {
        job.launch(
            template!("scan"),
            format_args!("typedef {total} A;"),
            count * splits * lanes,
            (Arguments::new(&[&starts]).operands([input, out]))
                .words([partials.address(), length, steps[0], steps[1], lanes, splits, chunk])
                .words(flags.map(usize::from))
                .words([writes]),
        )
    })
}

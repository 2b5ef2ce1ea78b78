//! Scans, softmax and normalisation.

use tandem_base::{DType, Layout, Result, Scalar};
use tandem_ops::lines::Args;

use super::job::{Arguments, Job, Teams, WARP, lanes_for};
use super::map;
use super::tensor::{Tensor, widened};

/// An input and an output, cut along an axis.
pub struct Lines {
    /// Where each line starts in the two, in C order.
    pub starts: [Layout; 2],
    pub count: usize,
    /// That of the input's lines.
    pub length: usize,
    /// The two strides along a line, as a kernel's words.
    pub steps: [usize; 2],
    pub lanes: usize,
}

impl Lines {
    pub fn new(input: &Tensor, out: &Tensor, axis: usize) -> Self {
        let others = || (0..input.layout.rank()).filter(|&other| other != axis);
        let mut starts = [input, out].map(|tensor| tensor.layout.select(others()));
        tandem_copy::coalesce(&mut starts);
        let (count, length) = (starts[0].length(), input.layout.shape[axis]);
        let lanes = lanes_for(&starts[0], length, input.layout.strides[axis]);
        let steps = [input, out].map(|tensor| tensor.layout.strides[axis] as usize);
        Self { starts, count, length, steps, lanes }
    }
}

pub fn run(job: &Job<'_>, args: Args, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let (input, out, kept) = (&inputs[0], &outputs[0], &outputs[1..]);
    if outputs.iter().all(|output| output.length() == 0) {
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
            let step =
                |vector: &Tensor| vector.layout.strides.first().map_or(0, |&step| step as usize);
            job.launch(
                template!("normalize"),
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

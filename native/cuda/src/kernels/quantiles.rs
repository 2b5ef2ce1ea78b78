//! Medians and quantiles.

use tandem_base::{Layout, Result, Tads};
use tandem_ops::reduction::{Args, Statistic};

use super::job::{Arguments, Job};
use super::ranks::Ranking;
use super::selection::{self, FRACTIONS, with_fractions};
use super::sort::{self, Sorted};
use super::tensor::Tensor;
use super::vector::{absent, along, contiguous, in_memory, joined};

/// Each fraction is a selection of its own, so for more of them or for shorter lines a sort is quicker.
const MOST_SELECTED: usize = 4;
const LEAST_SELECTED_LENGTH: usize = 2048;

pub fn includes(statistic: Statistic) -> bool {
    matches!(statistic, Statistic::Median | Statistic::Quantile | Statistic::Quantiles)
}

/// The output has all the results of each fraction in turn.
pub fn run(job: &Job<'_>, args: &Args, input: &Tensor, out: &Tensor) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let is_median = args.statistic == Statistic::Median;
    let fractions = if is_median { &[0.5] } else { &args.fractions[..] };
    let x = lines(job, &in_memory(job, std::slice::from_ref(input))?[0], &args.axes)?;
    let (last, lines) = (x.layout.rank() - 1, out.length() / fractions.len());
    let length = x.layout.shape[last];
    let [numbers, x] = if fractions.len() <= MOST_SELECTED && length >= LEAST_SELECTED_LENGTH {
        selection::around(job, &contiguous(job, &x, x.dtype)?, fractions)?
    } else {
        let sorted = job.temporary(x.dtype, &x.layout.shape)?;
        let to = Sorted { values: Some(&sorted), indices: None };
        sort::sort(job, &x, last, Ranking::ASCENDING, to)?;
        [absent(), sorted]
    };
    let mut out = out.with(Layout::vector(out.layout.offset, out.length()));
    fractions.chunks(FRACTIONS).try_for_each(|fractions| {
        let arguments = (Arguments::default().operands([&x, &numbers, &out])).words([
            lines,
            length,
            fractions.len(),
            is_median.into(),
            args.skip_nans.into(),
        ]);
        out.advance(0, lines * FRACTIONS);
        job.launch(
            template!("quantile", "fraction"),
            format_args!(""),
            lines * fractions.len(),
            with_fractions(arguments, fractions),
        )
    })
}

/// With the reduced axes as one last axis, along which the elements may be in any order.
fn lines(job: &Job<'_>, input: &Tensor, axes: &[usize]) -> Result<Tensor> {
    let Tads { each, starts } = Tads::keeping(&input.layout, axes);
    let mut each = [each];
    tandem_copy::sort_axes(&mut each);
    tandem_copy::coalesce(&mut each);
    let [each] = each;
    let mut layout = Layout { offset: each.offset, ..starts.clone() };
    layout.shape.extend(each.shape.iter().copied());
    layout.strides.extend(each.strides.iter().copied());
    let mut x = input.with(layout);
    if each.rank() > 1 {
        x = contiguous(job, &x, x.dtype)?;
    }
    let (kept, rank) = (starts.rank(), x.layout.rank());
    let reduced_first = x.with(x.layout.select((kept..rank).chain(0..kept)));
    Ok(along(&joined(job, &reduced_first, each.rank())?, 0))
}

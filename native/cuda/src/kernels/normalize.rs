//! Normalisation over any axes, which serves the norms of layers, groups and batches.

use std::fmt;

use tandem_base::{DType, Result, Shape};

use super::geometry::Pass;
use super::job::Job;
use super::reduction::Folds;
use super::shares::{Tiling, absent};
use super::tensor::{Tensor, widened};

const PASS: Pass = Pass::Rewrite { lean: false };

/// Weights and biases broadcast to the input, and statistics have size 1 on `axes`.
#[derive(Clone, Copy)]
pub struct Norm<'a> {
    pub job: &'a Job<'a>,
    pub axes: &'a [usize],
    pub centered: bool,
    pub epsilon: f64,
}

/// The statistics of each line that are wanted.
#[derive(Clone, Copy, Default)]
pub struct Statistics<'a> {
    pub mean: Option<&'a Tensor>,
    pub variance: Option<&'a Tensor>,
    pub deviation: Option<&'a Tensor>,
}

struct Definitions(DType, bool);

impl fmt::Display for Definitions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "typedef {} T; constexpr bool CENTERED = {};", widened(self.0), self.1)
    }
}

impl Norm<'_> {
    pub fn forward(
        self,
        x: &Tensor,
        [weight, bias]: [Option<&Tensor>; 2],
        out: &Tensor,
        statistics: Statistics<'_>,
    ) -> Result<()> {
        // Adding -0 changes nothing, not even the sign of a zero.
        let (one, zero) = (&absent(1.0), &absent(-0.0));
        let operands = [
            ("Out", out),
            ("X", x),
            ("Weight", weight.unwrap_or(one)),
            ("Bias", bias.unwrap_or(zero)),
            ("Mean", statistics.mean.unwrap_or(zero)),
            ("Variance", statistics.variance.unwrap_or(zero)),
            ("Deviation", statistics.deviation.unwrap_or(zero)),
        ];
        Tiling::new(self.job, PASS, &x.layout.shape, self.axes, &operands)?.total(
            template!("normalize", "shares", "totals", "standard"),
            format_args!("{}", Definitions(out.dtype, self.centered)),
            |arguments| arguments.float(self.epsilon),
        )
    }

    /// `parameters` get the gradients of the weight and then the bias, as far as there are any. They
    /// have the input's rank, and size 1 on the axes that share a weight.
    pub fn backward(
        self,
        [x, gradient]: [&Tensor; 2],
        weight: Option<&Tensor>,
        out: &Tensor,
        parameters: &[Tensor],
    ) -> Result<()> {
        let Self { job, axes, centered, epsilon } = self;
        let (shape, one) = (&x.layout.shape, &absent(1.0));
        let definitions = Definitions(out.dtype, centered);
        let lines: Shape = (0..shape.len())
            .map(|axis| if axes.contains(&axis) { 1 } else { shape[axis] })
            .collect();
        let [of_weight, of_bias] = [0, 1].map(|index| parameters.get(index).unwrap_or(one));
        // With a weight for each line, the sums of the lines are the parameters' gradients.
        let by_line = !parameters.is_empty()
            && of_weight.layout.shape == lines
            && axes.iter().any(|&axis| shape[axis] > 1);
        let sums_apart = !parameters.is_empty() && !by_line;
        let float = out.dtype.promote(DType::F32);
        let table = || match sums_apart {
            true => job.temporary(float, &lines),
            false => Ok(one.clone()),
        };
        let standards = [("High", &table()?), ("Low", &table()?), ("Scale", &table()?)];
        let weight = weight.unwrap_or(one);
        let per_line = |tensor| if by_line { tensor } else { one };
        let operands = [
            ("Out", out),
            ("X", x),
            ("Gradient", gradient),
            ("Weight", if by_line { one } else { weight }),
            ("Gain", per_line(weight)),
            ("OfGain", per_line(of_weight)),
            ("OfShift", per_line(of_bias)),
        ];
        let operands = [&operands[..], &standards].concat();
        let mut tiling = Tiling::new(job, PASS, shape, axes, &operands)?;
        let by_position = sums_apart && *axes == [shape.len() - 1];
        let slots = if by_position { tiling.take_rounds() } else { None };
        let mut sums = match slots {
            Some(slots) => job.temporary(float, &[parameters.len(), slots, of_weight.length()])?,
            None => one.clone(),
        };
        tiling.total(
            template!("normalize_backward", "shares", "totals", "standard"),
            format_args!("{definitions}\n#define SUMS {}", u8::from(slots.is_some())),
            |arguments| arguments.operands([&sums]).words([slots.unwrap_or(0)]).float(epsilon),
        )?;
        if slots.is_some() {
            sums.layout.shape[0] = 1;
            return parameters.iter().try_for_each(|parameter| {
                Folds::sum(&[1]).run(job, &sums, parameter)?;
                sums.advance(0, 1);
                Ok(())
            });
        }
        if !sums_apart {
            return Ok(());
        }
        let shared: Shape =
            (0..shape.len()).filter(|&axis| of_weight.layout.shape[axis] == 1).collect();
        let operands =
            [("X", x), ("Gradient", gradient), ("OfWeight", of_weight), ("OfBias", of_bias)];
        Tiling::new(
            job,
            Pass::Reduce { lean: false },
            shape,
            &shared,
            &[&operands[..], &standards].concat(),
        )?
        .total(
            template!("normalize_parameters", "shares", "totals", "standard"),
            format_args!("{definitions}"),
            |arguments| arguments,
        )
    }
}

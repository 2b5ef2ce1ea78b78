use std::convert::identity;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Element, Result, Width};
use tandem_copy::{coalesce, load, sort_axes, store};
use tandem_reduce::tasks::GRAIN;

use crate::{Line, Lines};

/// The fewest and the most neighbouring lines that advance together, as the lanes of vectors.
const NEIGHBOURS: (usize, usize) = (32, 512);

/// A running sum or product. Floats of every width run in float64.
#[derive(Clone, Copy)]
pub struct Scan {
    pub product: bool,
    pub skip_nans: bool,
}

impl Scan {
    /// If `out` is one longer than `input` along the axis, its lines start with the empty total.
    pub fn run(
        self,
        context: Context<'_>,
        input: &View<'_>,
        axis: usize,
        out: &mut ViewMut<'_>,
    ) -> Result<()> {
        let operands = Operands { context, input, axis, out };
        let or = |x: f64, empty| if self.skip_nans & x.is_nan() { empty } else { x };
        match (out.dtype().is_float(), self.product) {
            (true, false) => {
                operands.floats(Rule { empty: 0.0, start: -0.0, step: |a, x| a + or(x, 0.0) })
            }
            (true, true) => {
                operands.floats(Rule { empty: 1.0, start: 1.0, step: |a, x| a * or(x, 1.0) })
            }
            (false, false) => {
                operands.integers(Rule { empty: 0, start: 0, step: i64::wrapping_add })
            }
            (false, true) => {
                operands.integers(Rule { empty: 1, start: 1, step: i64::wrapping_mul })
            }
        }
    }
}

struct Rule<A, F> {
    /// The total of nothing.
    empty: A,
    /// The total to start from. Of the float zeros, only -0 keeps the sign of a first zero.
    start: A,
    step: F,
}

struct Operands<'a> {
    context: Context<'a>,
    input: &'a View<'a>,
    axis: usize,
    out: &'a ViewMut<'a>,
}

impl Operands<'_> {
    fn floats(&self, rule: Rule<f64, impl Fn(f64, f64) -> f64 + Sync>) -> Result<()> {
        match self.out.dtype().width() {
            _ if self.across(&rule) => Ok(()),
            Width::Four => self.along(DType::F32, &rule, f64::from, |total| total as f32),
            Width::One | Width::Two | Width::Eight => {
                self.along(DType::F64, &rule, identity, identity)
            }
        }
    }

    fn integers(&self, rule: Rule<i64, impl Fn(i64, i64) -> i64 + Sync>) -> Result<()> {
        if self.across(&rule) {
            Ok(())
        } else {
            self.along(self.out.dtype(), &rule, identity, identity)
        }
    }

    /// Runs down one line at a time, seen as `dtype`, which has the bits of `T`.
    fn along<T: Pod, A: Element>(
        &self,
        dtype: DType,
        rule: &Rule<A, impl Fn(A, A) -> A + Sync>,
        widen: impl Fn(T) -> A + Sync,
        narrow: impl Fn(A) -> T + Sync,
    ) -> Result<()> {
        let Self { context, input, axis, out } = *self;
        let lines =
            Lines { context, axis, input: (input, dtype), outputs: &[(out, dtype)], spare: 0 };
        lines.run(&|Line { input, outputs: [out, ..], .. }| {
            let (input, out) = (cast_slice::<_, T>(input), cast_slice_mut::<_, T>(out));
            let (initial, out) = out.split_at_mut(out.len() - input.len());
            initial.fill(narrow(rule.empty));
            let mut total = rule.start;
            for (out, &x) in out.iter_mut().zip(input) {
                total = (rule.step)(total, widen(x));
                *out = narrow(total);
            }
        })
    }

    /// Runs down neighbouring lines together, if they are adjacent in memory, and says if it did.
    fn across<A: Element>(&self, rule: &Rule<A, impl Fn(A, A) -> A + Sync>) -> bool {
        let Self { input, axis, out, .. } = *self;
        if input.length() / NEIGHBOURS.0 < input.shape()[axis].max(1) {
            return false;
        }
        let layouts = [input.layout(), out.layout()];
        let mut starts = layouts.map(|l| l.select((0..l.rank()).filter(|&other| other != axis)));
        sort_axes(&mut starts);
        coalesce(&mut starts);
        let width = starts[0].shape.last().copied().unwrap_or(1);
        if width < NEIGHBOURS.0 || starts.iter().any(|starts| starts.strides.last() != Some(&1)) {
            return false;
        }
        let (length, [step, stride]) = (input.shape()[axis], layouts.map(|l| l.strides[axis]));
        let strips = width.div_ceil(NEIGHBOURS.1);
        let grain = GRAIN / (length * width.min(NEIGHBOURS.1));
        tandem_copy::pool::run_ranges(starts[0].length() / width * strips, grain, |units| {
            let mut buffers = [[rule.start; NEIGHBOURS.1]; 2];
            for unit in units {
                let column = unit % strips * NEIGHBOURS.1;
                let first = unit / strips * width + column;
                let [from, mut to]: [isize; 2] =
                    starts.each_ref().map(|l| l.offsets_in(first..first + 1).sum());
                let [totals, row] =
                    buffers.each_mut().map(|b| &mut b[..NEIGHBOURS.1.min(width - column)]);
                if out.shape()[axis] > length {
                    row.fill(rule.empty);
                    store(row, out, to, 1);
                    to += stride;
                }
                totals.fill(rule.start);
                for i in 0..length as isize {
                    load(input, from + i * step, 1, row);
                    totals
                        .iter_mut()
                        .zip(&*row)
                        .for_each(|(total, &x)| *total = (rule.step)(*total, x));
                    store(totals, out, to + i * stride, 1);
                }
            }
        });
        true
    }
}

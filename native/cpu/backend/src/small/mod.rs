//! Kernels that are prepared for small operands of known layouts. They run on the calling thread and
//! take no counted memory, so the runtime can hold their operands with its cheapest lock.

mod epilogue;
mod flat;
mod listed;
mod product;
mod views;

use flat::Flat;
use product::Product;
use tandem_base::{DType, Layout, Scalar, shape};
use tandem_indexing::Picks;
use tandem_ops::{Args, Operand, Plan, indexing::Args as Indexing, product::Args as Products};
use tandem_reduce::Short;
use views::Views;

/// In elements of one operand. Beyond it, threads and streaming matter more than a call's cost.
const LARGEST: usize = 4096;
/// The same for an op whose work grows faster than its operands.
const LARGEST_COSTLY: usize = 256;

/// In elements of all the operands together.
const LARGEST_TOTAL: usize = 8 * LARGEST;

pub const MOST_INPUTS: usize = tandem_ops::frame::DIRECT_OPERANDS;

/// One input of a run.
#[derive(Clone, Copy)]
pub enum Side<'a> {
    /// From the tensor's lowest element to its highest.
    Elements(&'a [u8]),
    Number(Scalar),
    /// The first output's own elements, in the same layout.
    Output,
    /// Past the op's last input.
    Absent,
}

/// Why a run gave no result. It has changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The call must be planned again for these numbers.
    Numbers,
    /// The kernel needs counted scratch space, as it would on each run.
    Scratch,
    /// Anything else. [`crate::run`] takes the call, or says what is wrong with it.
    Operands,
}

pub struct SmallKernel(Kind);

enum Kind {
    Flat(Flat),
    Product(Product),
    Picks(Box<Picks>),
    Short(Short),
    Views(Box<Views>),
}

/// The output of a kernel. Its layout's offset counts from its lowest element, as an input's does.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    pub dtype: DType,
    pub layout: &'a Layout,
}

fn is_small(plan: &Plan, inputs: &[Operand], outputs: &[Written<'_>]) -> bool {
    let largest = match plan.args {
        Args::Product(Products::Mmul | Products::Linear) => LARGEST,
        Args::Epilogue(ref epilogue) if matches!(epilogue.product, Products::Conv2d(_)) => {
            LARGEST_COSTLY
        }
        Args::Linalg(_) | Args::Product(_) => LARGEST_COSTLY,
        // Indices that repeat can pick far more elements than any operand has.
        Args::Indexing(Indexing::Scatter { ref selection, .. })
            if !shape::length(&selection.shape).is_ok_and(|picked| picked <= LARGEST) =>
        {
            return false;
        }
        _ => LARGEST,
    };
    let layouts = inputs.iter().map(|input| &input.layout);
    let mut lengths = layouts.chain(outputs.iter().map(|output| output.layout)).map(Layout::length);
    let add = |total, length| (1..=largest).contains(&length).then(|| total + length);
    lengths.try_fold(0, add).is_some_and(|total| total <= LARGEST_TOTAL)
}

/// The kernel for a call with one output and at most [`MOST_INPUTS`] inputs, unless the call is too
/// large to gain by one.
pub fn prepare(
    plan: &Plan,
    inputs: &[Operand],
    output: Written<'_>,
    helpers: bool,
) -> Option<SmallKernel> {
    if !is_small(plan, inputs, &[output]) {
        return None;
    }
    let kind = if let Some(flat) = Flat::new(&plan.args, inputs, output) {
        Kind::Flat(flat)
    } else if let Some(product) = Product::new(&plan.args, inputs, output).filter(|_| helpers) {
        Kind::Product(product)
    } else if let Some(picks) = listed::picks(&plan.args, inputs, output) {
        Kind::Picks(Box::new(picks))
    } else if let Some(short) = listed::short(&plan.args, inputs) {
        Kind::Short(short)
    } else {
        Kind::Views(Views::new(&plan.args, inputs, &[output], helpers).ok()?)
    };
    Some(SmallKernel(kind))
}

/// As [`prepare`] for any call, to be run by [`SmallKernel::run_many`].
pub fn prepare_many(
    plan: &Plan,
    inputs: &[Operand],
    outputs: &[Written<'_>],
    helpers: bool,
) -> Option<SmallKernel> {
    let views = || Views::new(&plan.args, inputs, outputs, helpers).ok();
    is_small(plan, inputs, outputs).then(views)?.map(|views| SmallKernel(Kind::Views(views)))
}

impl SmallKernel {
    /// `out` reaches from the output's lowest element to its highest.
    #[inline(always)]
    pub fn run(&mut self, sides: [Side<'_>; MOST_INPUTS], out: &mut [u8]) -> Result<(), Refusal> {
        match &mut self.0 {
            Kind::Flat(flat) => flat.run(sides, out),
            Kind::Product(product) => product.run(sides, out),
            Kind::Picks(picks) => listed::run_picks(picks, &sides, out),
            Kind::Short(short) => listed::run_short(short, &sides, out),
            Kind::Views(views) => views.run(&sides, &mut [out]),
        }
    }

    /// As [`Self::run`], for a kernel from [`prepare_many`].
    #[inline]
    pub fn run_many(&mut self, sides: &[Side<'_>], outs: &mut [&mut [u8]]) -> Result<(), Refusal> {
        let Kind::Views(views) = &mut self.0 else { return Err(Refusal::Operands) };
        views.run(sides, outs)
    }
}

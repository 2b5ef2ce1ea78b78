//! Kernels that are prepared for small operands of known layouts. They run on the calling thread and
//! take no counted memory, so the runtime can hold their operands with its cheapest lock.

mod flat;
mod product;
mod views;

use flat::Flat;
use product::Product;
use tandem_base::{DType, Layout, Scalar, shape};
use tandem_ops::{Args, Operand, Plan, indexing::Args as Indexing, product::Args as Products};
use views::Views;

/// In elements of one operand. Beyond it, threads and streaming matter more than a call's cost.
const LARGEST: usize = 4096;
/// The same for an op whose work grows faster than its operands.
const LARGEST_COSTLY: usize = 256;

pub const MOST_INPUTS: usize = 3;

/// One input of a run.
#[derive(Clone, Copy)]
pub enum Side<'a> {
    /// From the tensor's lowest element to its highest.
    Elements(&'a [u8]),
    Number(Scalar),
    /// The output's own elements, in the same layout.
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
    Views(Box<Views>),
}

/// The output of a kernel. Its layout's offset counts from its lowest element, as an input's does.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    pub dtype: DType,
    pub layout: &'a Layout,
}

/// The kernel for a call with one output, unless the call is too large to gain by one.
pub fn prepare(
    plan: &Plan,
    inputs: &[Operand],
    output: Written<'_>,
    helpers: bool,
) -> Option<SmallKernel> {
    let largest = match plan.args {
        Args::Product(Products::Mmul | Products::Linear) => LARGEST,
        Args::Linalg(_) | Args::Product(_) => LARGEST_COSTLY,
        // Indices that repeat can pick far more elements than any operand has.
        Args::Indexing(Indexing::Scatter { ref selection, .. })
            if !shape::length(&selection.shape).is_ok_and(|picked| picked <= LARGEST) =>
        {
            return None;
        }
        _ => LARGEST,
    };
    let mut layouts = inputs.iter().map(|input| &input.layout).chain([output.layout]);
    let has_numbers = || inputs.iter().any(|input| input.weak.is_some());
    if (inputs.len() > MOST_INPUTS && has_numbers())
        || !layouts.all(|one| (1..=largest).contains(&one.length()))
    {
        return None;
    }
    let kind = if let Some(flat) = Flat::new(&plan.args, inputs, output) {
        Kind::Flat(flat)
    } else if let Some(product) = Product::new(&plan.args, inputs, output).filter(|_| helpers) {
        Kind::Product(product)
    } else {
        Kind::Views(Box::new(Views::new(&plan.args, inputs, output, helpers).ok()?))
    };
    Some(SmallKernel(kind))
}

impl SmallKernel {
    /// `out` reaches from the output's lowest element to its highest.
    #[inline(always)]
    pub fn run(&mut self, sides: [Side<'_>; MOST_INPUTS], out: &mut [u8]) -> Result<(), Refusal> {
        match &mut self.0 {
            Kind::Flat(flat) => flat.run(sides, out),
            Kind::Product(product) => product.run(sides, out),
            Kind::Views(views) => views.run(&sides, out),
        }
    }

    /// As [`Self::run`], for more than [`MOST_INPUTS`] inputs.
    #[inline]
    pub fn run_many(&mut self, sides: &[Side<'_>], out: &mut [u8]) -> Result<(), Refusal> {
        match &mut self.0 {
            Kind::Views(views) => views.run(sides, out),
            Kind::Flat(_) | Kind::Product(_) => Err(Refusal::Operands),
        }
    }
}

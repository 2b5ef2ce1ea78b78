//! Rotary position embedding.
//!
//! The inputs are the features `[..., l, e]` and their positions: integers that broadcast to
//! `[..., l]`, or a number, which is the first of `l` consecutive ones. The first integer says
//! whether pairs are adjacent. Each later one is a pair's angle for one position, in units of 2⁻⁶⁴
//! turns, so that a product that wraps around loses nothing. The float multiplies the pairs.

use std::sync::Arc;

use tandem_base::{Layout, Result, ensure};

use crate::{Kernel, Op, Output, Plan, Request, Writes};

tandem_base::shared_constants! {
    /// Their angles fit a kernel's stack, and a GPU's block of parameters.
    MOST_PAIRS: usize = 256;
}

#[derive(Clone)]
pub struct Args {
    pub turns: Arc<[u64]>,
    pub interleaved: bool,
    pub amplitude: f64,
    /// Whether the second input is only the first position.
    pub consecutive: bool,
}

impl Args {
    /// Where each row of the result and of the features starts, and where its position lies or, if
    /// those are consecutive, how far it is from the first. Rows of one position are adjacent.
    pub fn rows(&self, [out, x, positions]: [&Layout; 3]) -> Result<[Layout; 3]> {
        let rank = x.rank() - 1;
        let counter = Layout::vector(0, x.shape[rank - 1]);
        let positions = if self.consecutive { &counter } else { positions };
        let positions = positions.broadcast_to(&x.shape[..rank])?;
        let mut axes: tandem_base::Shape = (0..rank).collect();
        axes.sort_by_key(|&axis| positions.strides[axis] == 0);
        Ok([out, x, &positions].map(|layout| layout.select(axes.iter().copied())))
    }
}

pub(crate) fn rows() -> Vec<Op> {
    vec![Op { name: "rope", inputs: 2..=2, writes: Writes::Dense, kernel: Kernel::Rope }]
}

pub(crate) fn plan(request: &Request<'_>) -> Result<Plan> {
    let (x, positions) = (&request.inputs[0], &request.inputs[1]);
    let (interleaved, amplitude) =
        (request.int(0, "pairing")? != 0, request.float(0, "amplitude")?);
    ensure!(x.dtype.is_float(), DType, "the features must be floats");
    ensure!(positions.dtype.is_integer(), DType, "the positions must be integers");
    ensure!(x.rank() >= 2, Shape, "needs a shape of [..., positions, features]");
    let (pairs, (&features, leading)) =
        (request.ints.len() - 1, x.shape().split_last().expect("it has two axes"));
    ensure!((1..=MOST_PAIRS).contains(&pairs), Argument, "turns from 1 to {MOST_PAIRS} pairs");
    ensure!(2 * pairs <= features, Shape, "turns {} features, but there are {features}", 2 * pairs);
    positions.layout.broadcast_to(leading).map_err(|error| error.within("the positions"))?;
    let turns = request.ints[1..].iter().map(|&turn| turn as u64).collect();
    let args = Args { turns, interleaved, amplitude, consecutive: positions.weak.is_some() };
    Ok(Plan { outputs: Output::new(x.dtype, x.shape()).alone(), args: crate::Args::Rope(args) })
}

//! Gathers and reductions of so few elements that their offsets are listed beforehand.

use tandem_indexing::{Picks, Reading};
use tandem_ops::indexing::{self, Picking};
use tandem_ops::reduction::Statistic::*;
use tandem_ops::{Args, Operand};
use tandem_reduce::{Exact, Short};

use super::{MOST_INPUTS, Refusal, Side, Written};

pub fn picks(args: &Args, inputs: &[Operand], output: Written<'_>) -> Option<Picks> {
    let (Args::Indexing(args), [table, index]) = (args, inputs) else { return None };
    let (axis, reading) = match *args {
        indexing::Args::Gather(ref selection) if selection.picking != Picking::AlongAxis => {
            (selection.axis, Reading::Positions { from_end: selection.picking != Picking::Ids })
        }
        indexing::Args::Repeat { axis } => (axis, Reading::Counts),
        _ => return None,
    };
    let [table, index] = [tensor(table)?, tensor(index)?].map(|one| (one.dtype, &one.layout));
    Picks::new(table, axis, index, reading, output.layout.length())
}

pub fn short(args: &Args, inputs: &[Operand]) -> Option<Short> {
    let (Args::Reduction(args), [input]) = (args, inputs) else { return None };
    let exact = match args.statistic {
        _ if args.skip_nans || input.dtype.is_complex() => return None,
        Sum => Exact::Sum,
        CountNonzero => Exact::CountNonzero,
        Min | Max => Exact::Extreme { greatest: args.statistic == Max },
        ArgMin | ArgMax => Exact::ArgExtreme { greatest: args.statistic == ArgMax },
        _ => return None,
    };
    Short::new(exact, input.dtype, &tensor(input)?.layout, &args.axes)
}

fn tensor(operand: &Operand) -> Option<&Operand> {
    operand.weak.is_none().then_some(operand)
}

#[inline(always)]
pub fn run_picks(
    picks: &Picks,
    sides: &[Side<'_>; MOST_INPUTS],
    out: &mut [u8],
) -> Result<(), Refusal> {
    match *sides {
        [Side::Elements(table), Side::Elements(index), _] if picks.run(table, index, out) => Ok(()),
        _ => Err(Refusal::Operands),
    }
}

#[inline(always)]
pub fn run_short(
    short: &Short,
    sides: &[Side<'_>; MOST_INPUTS],
    out: &mut [u8],
) -> Result<(), Refusal> {
    let Side::Elements(input) = sides[0] else { return Err(Refusal::Operands) };
    short.run(input, out);
    Ok(())
}

//! Rotary position embedding.

use tandem_base::Result;
use tandem_ops::rope::Args;

use super::job::{Arguments, Job};
use super::map;
use super::stacks::{has_runs, lanes_of, sliced, step, summed};
use super::tensor::{Tensor, stored};

/// The least room for angles. It has few values, since each is a kernel to compile.
const LEAST_ROOM: usize = 64;

pub fn run(job: &Job<'_>, args: &Args, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let (x, positions) = (&inputs[0], &inputs[1]);
    let (last, pairs) = (x.layout.rank() - 1, args.turns.len());
    let (features, lanes) = (x.layout.shape[last], lanes_of(x.dtype));
    let rest = 2 * pairs..features;
    if !rest.is_empty() {
        map::copy(job, &sliced(x, last, &rest), &sliced(out, last, &rest))?;
    }
    let is_packed = pairs.is_multiple_of(lanes) && has_runs(x, lanes) && has_runs(out, lanes);
    let (run, room) =
        (if is_packed { lanes } else { 1 }, pairs.next_power_of_two().max(LEAST_ROOM));
    let mut rows = args.rows([&out.layout, &x.layout, &positions.layout])?;
    tandem_copy::coalesce(&mut rows);
    let arguments = (Arguments::new(&[&rows]).operands([out, x, positions]))
        .words([step(x, last), pairs, args.interleaved.into(), args.consecutive.into()])
        .divisor(pairs / run)
        .float(args.amplitude);
    let turns = (0..room).map(|pair| args.turns.get(pair).map_or(0, |&turn| turn as usize));
    job.launch(
        template!("rope"),
        format_args!(
            "typedef {} S; typedef {} W; constexpr int N = {run}, ROOM = {room};",
            stored(x.dtype),
            stored(summed(x.dtype))
        ),
        out.length() / features * (pairs / run),
        turns.fold(arguments, |arguments, turn| arguments.words([turn])),
    )
}

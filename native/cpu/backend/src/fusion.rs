use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Layout, Result};
use tandem_map::{Positions, Sampler};
use tandem_ops::fusion::{Part, Schedule};
use tandem_reduce::{Block, Source};

pub(crate) fn run(
    context: Context<'_>,
    schedule: &Schedule,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    with_parts(context, &schedule.parts, inputs, &mut |inputs| {
        last_pass(context, schedule, inputs, output)
    })
}

/// Stores each of `parts` as one more input, and gives them all to `work`.
pub(crate) fn with_parts(
    context: Context<'_>,
    parts: &[Part],
    inputs: &[View<'_>],
    work: &mut dyn FnMut(&[View<'_>]) -> Result<()>,
) -> Result<()> {
    let [Part { program, shape }, rest @ ..] = parts else { return work(inputs) };
    context.with_temporary(program.dtype(), shape, |stored| {
        tandem_map::run(program, inputs, stored)?;
        with_parts(context, rest, &[inputs, &[View::clone(stored)]].concat(), work)
    })
}

fn last_pass(
    context: Context<'_>,
    schedule: &Schedule,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let program = schedule.last_pass();
    let Some(closing) = &schedule.closing else {
        return tandem_map::run(program, inputs, output);
    };
    if closing.is_stored {
        return context.with_temporary(program.dtype(), &schedule.shape, |room| {
            let stored =
                &mut room.with_layout_mut(Layout::dense(&schedule.shape, schedule.order))?;
            tandem_map::run(program, inputs, stored)?;
            crate::reduction::fold(context, &closing.args, &**stored, output)
        });
    }
    let sampler = Sampler::new(program, inputs, &schedule.shape, schedule.order)?;
    let source = Expression(sampler, program.dtype());
    crate::reduction::fold(context, &closing.args, &source, output)
}

struct Expression<'a>(Sampler<'a>, DType);

impl Source for Expression<'_> {
    fn dtype(&self) -> DType {
        self.1
    }

    fn layout(&self) -> &Layout {
        self.0.layout()
    }

    fn memory(&self) -> Option<&[u8]> {
        None
    }

    fn load(&self, block: Block, dtype: DType, buffer: &mut [u64]) {
        let Block { offset, rows, row_stride, columns, column_stride } = block;
        let sides = [(rows, row_stride as usize), (columns, column_stride as usize)];
        self.0.sample(Positions { first: offset as usize, sides }, dtype, buffer);
    }
}

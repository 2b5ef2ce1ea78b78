use tandem_base::{DType, Layout, Result};
use tandem_map::{Positions, Sampler};
use tandem_ops::Request;
use tandem_ops::fusion::{Closing, Fusion, Part, Plan};
use tandem_reduce::{Block, Source};
use tandem_view::{Context, View, ViewMut};

pub(crate) fn run(
    context: Context<'_>,
    member: Fusion,
    request: &Request<'_>,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let plan = member.schedule(request)?;
    run_from(context, &plan, &plan.parts, inputs, output)
}

/// Stores each of `parts` as one more input, and then runs the plan's own program.
fn run_from(
    context: Context<'_>,
    plan: &Plan<'_>,
    parts: &[Part],
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    if let [Part { program, shape }, rest @ ..] = parts {
        return context.with_temporary(program.dtype(), shape, |stored| {
            tandem_map::run(program, inputs, stored)?;
            run_from(context, plan, rest, &[inputs, &[View::clone(stored)]].concat(), output)
        });
    }
    let Some(Closing { reduction, request, .. }) = &plan.closing else {
        return tandem_map::run(&plan.program, inputs, output);
    };
    let sampler = Sampler::new(&plan.program, inputs, &plan.shape, plan.order)?;
    let source = Expression(sampler, plan.program.dtype());
    crate::reduction::fold(context, *reduction, request, &source, output)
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

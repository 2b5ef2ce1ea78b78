use std::ops::RangeInclusive;

use tandem_base::{DType, Result, ensure};

use crate::{Plan, Request};

/// One row of the table.
pub struct Op {
    pub name: &'static str,
    pub inputs: RangeInclusive<usize>,
    pub writes: Writes,
    pub kernel: Kernel,
}

/// What a kernel needs of its outputs. The runtime stages whatever does not meet it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    /// Every element, in any layout and dtype, and to any shape that the inputs broadcast to.
    /// An input is either apart from the output or the very same elements.
    Elementwise,
    /// Every element of outputs that have the planned dtype and shape, are C-contiguous, and are
    /// apart from the inputs.
    Dense,
    /// Some elements of the caller's outputs, in any layout. The inputs are apart from them.
    Update,
}

/// An op's family and member. A family has one type and shape rule, and one entry on each device.
#[derive(Clone, Copy)]
pub enum Kernel {
    Elementwise(crate::elementwise::Elementwise),
    Creation(crate::creation::Creation),
    Fusion(crate::fusion::Fusion),
    Image(crate::image::Image),
    Indexing(crate::indexing::Indexing),
    Linalg(crate::linalg::Linalg),
    Product(crate::product::Product),
    Quantized(crate::quantized::Quantized),
    Line(crate::lines::LineOp),
    Rope,
    Reduction(crate::reduction::Reduction),
    Series(crate::series::Series),
    Signal(crate::signal::Signal),
    Sorting(crate::sorting::Sorting),
    Random(crate::random::Random),
    Shaping(crate::shaping::Shaping),
    Optimizer,
}

impl Op {
    /// Validates a call, and says what it gives and what a backend must do.
    pub fn plan(&self, request: &Request<'_>) -> Result<Plan> {
        let (least, most, given) = (self.inputs.start(), self.inputs.end(), request.inputs.len());
        ensure!(given >= *least, Argument, "needs {least} inputs, but got {given}");
        ensure!(given <= *most, Argument, "takes {most} inputs, but got {given}");
        let updated = if self.writes == Writes::Update { request.outputs } else { &[] };
        self.admit(request.inputs.iter().chain(updated).map(|operand| operand.dtype))?;
        let plan = self.plan_in_family(request)?;
        self.admit(plan.outputs.iter().map(|output| output.dtype))?;
        Ok(plan)
    }

    /// Whether its rule and its kernels know complex dtypes. No other op ever sees one.
    pub fn takes_complex(&self) -> bool {
        match self.kernel {
            Kernel::Linalg(_) => true,
            Kernel::Creation(_) | Kernel::Indexing(_) | Kernel::Shaping(_) => true,
            // Each row, closing reduction or product has its own say.
            Kernel::Elementwise(_) | Kernel::Fusion(_) => true,
            Kernel::Reduction(member) => member.statistic.counts(),
            Kernel::Line(member) => matches!(member, crate::lines::LineOp::Scan { .. }),
            Kernel::Product(member) => member == crate::product::Product::Mmul,
            Kernel::Signal(member) => matches!(member, crate::signal::Signal::Fourier(_)),
            _ => false,
        }
    }

    fn admit(&self, mut dtypes: impl Iterator<Item = DType>) -> Result<()> {
        if let Some(dtype) = dtypes.find(|dtype| dtype.is_complex()) {
            ensure!(self.takes_complex(), DType, "is not defined for {dtype}");
        }
        Ok(())
    }

    fn plan_in_family(&self, request: &Request<'_>) -> Result<Plan> {
        match self.kernel {
            Kernel::Creation(member) => member.plan(request),
            Kernel::Fusion(member) => member.plan(request),
            Kernel::Image(member) => member.plan(request),
            Kernel::Indexing(member) => member.plan(request),
            Kernel::Linalg(member) => member.plan(request),
            Kernel::Product(member) => member.plan(request),
            Kernel::Quantized(member) => member.plan(request),
            Kernel::Line(member) => member.plan(request),
            Kernel::Rope => crate::rope::plan(request),
            Kernel::Reduction(member) => member.plan(request),
            Kernel::Series(member) => member.plan(request),
            Kernel::Signal(member) => member.plan(request),
            Kernel::Sorting(member) => member.plan(request),
            Kernel::Random(member) => member.plan(request),
            Kernel::Shaping(member) => member.plan(request),
            Kernel::Optimizer => crate::optimizer::plan(request),
            Kernel::Elementwise(member) => member.plan(request),
        }
    }
}

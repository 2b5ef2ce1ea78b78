//! Runs every op of the table on operands, outputs and scratch space that end at a guard page, and
//! then on ones that begin at one. An access outside them ends the process, which names the case.
#![cfg(unix)]

mod calls;
mod pages;

use std::env;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;

use calls::{Call, Input, Values, calls};
use pages::{Edge, Guarded};
use tandem_base::view::{Context, ScratchBlock, View, ViewMut};
use tandem_base::{DType, ErrorKind, Layout, Order, Result, bf16, f16};
use tandem_cpu::{MOST_INPUTS, Side, Written};
use tandem_ops::{Op, Operand, Plan, Request, Writes};
use tandem_simd::Isa;

/// How elements lie. In each form the lowest and the highest touch the ends of their memory.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Dense,
    Transposed,
    Reversed,
    Stepped,
}

impl Form {
    fn layout(self, shape: &[usize]) -> Layout {
        let order = if self == Self::Transposed { Order::F } else { Order::C };
        let mut layout = Layout::dense(shape, order);
        let (step, offset) = match self {
            Self::Reversed => (-1, layout.length().saturating_sub(1)),
            Self::Stepped => (2, 0),
            _ => (1, 0),
        };
        layout.strides.iter_mut().for_each(|stride| *stride *= step);
        Layout { offset, ..layout }
    }
}

struct Tensor {
    operand: Operand,
    capacity: usize,
    memory: Guarded,
}

impl Tensor {
    fn new(dtype: DType, layout: Layout, edge: Edge) -> Self {
        let capacity = layout.span(usize::MAX).unwrap().end;
        let memory = Guarded::new(capacity * dtype.size(), 1, edge);
        Self { operand: Operand { dtype, layout, weak: None }, capacity, memory }
    }

    fn filled(Input(dtype, shape, values): &Input, form: Form, edge: Edge) -> Self {
        let mut tensor = Self::new(*dtype, form.layout(shape), edge);
        let (bytes, size) = (tensor.memory.bytes(), dtype.size());
        for (position, offset) in tensor.operand.layout.offsets().enumerate() {
            let value = values.at(position);
            let bits: u64 = match dtype {
                DType::Bool => value.min(1) as u64,
                DType::F16 => f16::from_f32(value as f32).to_bits().into(),
                DType::BF16 => bf16::from_f32(value as f32).to_bits().into(),
                DType::F32 | DType::C64 => (value as f32).to_bits().into(),
                DType::F64 | DType::C128 => (value as f64).to_bits(),
                _ => value as u64,
            };
            let part = &bits.to_le_bytes()[..dtype.part().size()];
            let element = &mut bytes[offset as usize * size..][..size];
            element.chunks_mut(part.len()).for_each(|each| each.copy_from_slice(part));
        }
        tensor
    }

    fn view(&mut self) -> ViewMut<'_> {
        let Operand { dtype, layout, .. } = self.operand.clone();
        // SAFETY: the memory holds `capacity` elements, and one end of it is on a page's edge.
        unsafe { ViewMut::new(self.memory.address(), self.capacity, dtype, layout) }.unwrap()
    }
}

fn run(op: &Op, call: &Call, form: Form, edge: Edge, helpers: bool) -> Result<()> {
    let filled = |input| Tensor::filled(input, form, edge);
    let mut inputs: Vec<_> = call.inputs.iter().map(filled).collect();
    let operands: Vec<_> = inputs.iter().map(|input| input.operand.clone()).collect();
    let mut outputs: Vec<_> = call.destination.iter().map(filled).collect();
    outputs.extend(call.state.iter().map(|state| Tensor::filled(state, Form::Dense, edge)));
    let given: Vec<_> = outputs.iter().map(|output| output.operand.clone()).collect();
    let (ints, floats, destination) = (&call.ints, call.floats, given.first());
    let request =
        Request { inputs: &operands, destination, outputs: &given, ints, floats, training: true };
    let plan = op.plan(&request)?;
    for output in plan.outputs.iter().skip(outputs.len()) {
        let layout = match (op.writes, form) {
            (Writes::Elementwise, Form::Reversed | Form::Stepped) => form.layout(&output.shape),
            _ => Layout::dense(&output.shape, output.order),
        };
        outputs.push(Tensor::new(output.dtype, layout, edge));
    }
    run_prepared(&plan, &mut inputs, &mut outputs, helpers);
    let views: Vec<_> = inputs.iter_mut().map(|input| View::clone(&input.view())).collect();
    let mut targets: Vec<_> = outputs.iter_mut().map(Tensor::view).collect();
    tandem_cpu::run(Context { workspace: &edge, helpers }, &plan.args, &views, &mut targets)
}

/// The kernels that small tensors take instead of `tandem_cpu::run`.
fn run_prepared(plan: &Plan, inputs: &mut [Tensor], outputs: &mut [Tensor], helpers: bool) {
    let [operands, targets] = [&*inputs, &*outputs]
        .map(|tensors| tensors.iter().map(|tensor| tensor.operand.clone()).collect::<Vec<_>>());
    let written =
        targets.iter().map(|Operand { dtype, layout, .. }| Written { dtype: *dtype, layout });
    let mut sides = vec![Side::Absent; inputs.len().max(MOST_INPUTS)];
    for (side, input) in sides.iter_mut().zip(inputs) {
        *side = Side::Elements(input.memory.bytes());
    }
    let mut outs: Vec<_> = outputs.iter_mut().map(|output| output.memory.bytes()).collect();
    // A refusal touches nothing, and the run that follows meets its cause.
    let _ = match (sides[..].try_into(), &written.collect::<Vec<_>>()[..]) {
        (Ok(few), &[only]) => tandem_cpu::prepare(plan, &operands, only, helpers)
            .map(|mut kernel| kernel.run(few, outs[0])),
        (_, all) => tandem_cpu::prepare_many(plan, &operands, all, helpers)
            .map(|mut kernel| kernel.run_many(&sides, &mut outs)),
    };
}

/// Every tail of the widest vector. The long form has every tail of four, and of a block.
fn lengths(dtype: DType, is_long: bool) -> Vec<usize> {
    let lanes = 64 / dtype.size();
    match is_long {
        true => (0..=4 * lanes + 3).chain(4095..=4096 + lanes).collect(),
        false => (0..=lanes + 1).chain([4 * lanes + 3]).collect(),
    }
}

#[test]
fn no_kernel_reaches_outside_its_memory() {
    pages::report_faults();
    let is_long = env::var_os("TANDEM_SOAK").is_some();
    let (mut total, mut failed) = (0, Vec::new());
    for isa in Isa::available() {
        assert!(isa.select());
        for op in tandem_ops::all() {
            // Too few calls that succeed mean that `calls` no longer suits the op.
            match catch_unwind(AssertUnwindSafe(|| sweep(op, is_long))) {
                Ok(ran @ 20..) => total += ran,
                outcome => failed.push((op.name, isa, outcome.ok())),
            }
        }
    }
    println!("{total} calls of {} ops", tandem_ops::all().len());
    assert_eq!(failed, []);
}

fn sweep(op: &Op, is_long: bool) -> usize {
    let mut ran = 0;
    for (turn, dtype) in DType::ALL.into_iter().enumerate() {
        for n in lengths(dtype, is_long) {
            ran += run_all(op, dtype, n, Form::Dense);
            for (index, form) in
                [Form::Transposed, Form::Reversed, Form::Stepped].iter().enumerate()
            {
                // The quick form takes them by turns, but for the sizes that have cases of their own.
                if is_long || n <= 2 || (n + turn) % 6 == index {
                    ran += run_all(op, dtype, n, *form);
                }
            }
        }
    }
    if op.name == "neg" {
        // From 16 MiB on, a result is written past the caches by loops of its own.
        for tail in if is_long { 0..130 } else { 3..4 } {
            ran += run_all(op, DType::F64, (2 << 20) + tail, Form::Dense);
        }
    }
    ran
}

/// How many calls succeeded.
fn run_all(op: &Op, dtype: DType, n: usize, form: Form) -> usize {
    let mut ran = 0;
    for (index, call) in calls(op, dtype, n).iter().enumerate() {
        for edge in [Edge::End, Edge::Start] {
            let (name, isa) = (op.name, Isa::current());
            pages::begin_case(format_args!(
                "{name} {index}: {dtype} {n} {form:?} {edge:?} {isa:?}"
            ));
            let call = AssertUnwindSafe(|| run(op, call, form, edge, form != Form::Stepped));
            match catch_unwind(call).unwrap_or_else(|_| panic!("in {}", pages::case())) {
                Ok(()) => ran += 1,
                Err(error) => assert_ne!(error.kind(), ErrorKind::Internal, "{}", pages::case()),
            }
        }
    }
    ran
}

/// A child process lies to a kernel about one element.
#[test]
fn one_element_too_many_is_noticed() {
    for (edge, shift) in [(Edge::End, 0), (Edge::Start, 1)] {
        let short = Tensor::filled(&Input(DType::U8, vec![8], Values::Mixed), Form::Dense, edge);
        let mut output = Tensor::new(DType::U8, Layout::vector(0, 9), edge);
        let (context, mut status) = (Context { workspace: &edge, helpers: true }, 0);
        // SAFETY: the child takes no lock, and the guard page ends it at its first access outside.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::close(libc::STDERR_FILENO);
                let start = short.memory.address().sub(shift);
                let lie = View::new(start, 9, DType::U8, Layout::vector(0, 9));
                let _ = lie.and_then(|lie| tandem_copy::copy(context, &lie, &mut output.view()));
                libc::_exit(0);
            }
            assert_eq!(libc::waitpid(child, &mut status, 0), child);
        }
        let signal = ExitStatus::from_raw(status).signal();
        assert!(matches!(signal, Some(libc::SIGSEGV | libc::SIGBUS)), "{signal:?}");
    }
}

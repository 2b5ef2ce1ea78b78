//! Many elementwise ops, and perhaps a closing reduction, as one op.
//!
//! The first integer argument says whether the plan may store intermediates. For a reduction the
//! next are its op's id, a count, and that many arguments of its own. The rest are steps.
//!
//! Values are numbered: the inputs, then one for each step. The last is the result. A step is the
//! id of an elementwise op and the values that it takes, or a tag below and what the tag says.

use std::fmt;
use std::sync::Arc;

use tandem_base::{DType, Order, Result, Scalar, Shape, ensure, error};
pub use tandem_elementwise::Part;
use tandem_elementwise::{Builder, Node, Program, Step, Value};

use crate::elementwise::{self, Elementwise, type_of};
use crate::reduction::{self, Reduction};
use crate::{Args, Kernel, Op, Operand, Plan, Request, Writes};

/// The first word of a step that is not an op.
pub(crate) mod tag {
    tandem_base::shared_constants! {
        /// The number follows.
        LONG: i64 = -1;
        /// The number's bits follow.
        DOUBLE: i64 = -2;
        /// A dtype's code and a value follow.
        CAST: i64 = -3;
    }
}

/// A plan's memory is not counted, so its size is bounded.
const MOST_VALUES: usize = 1 << 21;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fusion {
    Map,
    Reduce,
    /// See [`crate::epilogue`].
    Product,
}

/// What a call computes.
pub struct Schedule {
    /// The expression as one program, which stores nothing.
    pub whole: Program,
    /// Computed first, and read by [`Self::last_pass`] as the inputs after the call's own.
    pub parts: Vec<Part>,
    /// What is left of the expression, if parts were looked for.
    rest: Option<Program>,
    /// That of the expression's result.
    pub shape: Shape,
    pub order: Order,
    pub closing: Option<Closing>,
}

/// A reduction of the expression's result.
pub struct Closing {
    name: &'static str,
    pub args: reduction::Args,
    /// Whether the CPU stores the result first, and reduces that.
    pub is_stored: bool,
}

/// A result of up to this many elements is stored for its reduction. That takes less time than
/// cutting it into blocks, and little memory.
pub const MOST_ALWAYS_STORED: usize = 4096;
/// A smaller result stays in the L2 cache, and is stored sooner than its blocks are set up.
const SMALL_BYTES: usize = 64 << 10;
/// A larger result has left the caches before it is read again.
const CACHED_BYTES: usize = 16 << 20;
/// A program that takes as long as this many additions is slower than memory.
const COSTLY: usize = 6;

/// Whether reducing `program` block by block would be slower than storing its result.
fn is_quicker_stored(
    program: &Program,
    args: &reduction::Args,
    inputs: &[Operand],
    (shape, order): (&[usize], Order),
) -> bool {
    use reduction::Statistic::{Deviation, LogSumExp, Variance};
    let length: usize = shape.iter().product();
    let cost = |node: &Node| if let Step::Apply(row, _) = node.step { row.cost() } else { 0 };
    let reads_twice = matches!(args.statistic, Variance | Deviation | LogSumExp);
    let pays_twice = length <= CACHED_BYTES / program.dtype().size()
        || program.nodes.iter().map(cost).sum::<usize>() >= COSTLY;
    // A reduction takes long rows, which would use one element of each cache line of such an input.
    let mut long = (0..shape.len()).filter(|&axis| shape[axis] > 1);
    let innermost = if order == Order::C { long.next_back() } else { long.next() };
    let runs_across = |input: &Operand| {
        let (Some(axis), Ok(layout)) = (innermost, input.layout.broadcast_to(shape)) else {
            return false;
        };
        let steps = 1..layout.strides[axis].unsigned_abs();
        layout.axes().any(|(size, stride)| size > 1 && steps.contains(&stride.unsigned_abs()))
    };
    length < SMALL_BYTES / program.dtype().size()
        || (reads_twice && pays_twice)
        || inputs.iter().any(runs_across)
}

pub(crate) fn rows() -> Vec<Op> {
    let op = |name, writes, member| Op {
        name,
        inputs: 1..=MOST_VALUES,
        writes,
        kernel: Kernel::Fusion(member),
    };
    vec![
        op("fused", Writes::Elementwise, Fusion::Map),
        op("fusedReduce", Writes::Dense, Fusion::Reduce),
        Op { inputs: 2..=MOST_VALUES, ..op("fusedProduct", Writes::Dense, Fusion::Product) },
    ]
}

impl Fusion {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        if self == Self::Product {
            return crate::epilogue::plan(request);
        }
        let (inputs, mut words) = (request.inputs, Words(request.ints));
        let may_store = words.one()? != 0;
        let closing = (self == Self::Reduce).then(|| words.reduction()).transpose()?;
        let mut builder = Builder::default();
        let mut values = Vec::with_capacity(inputs.len() + words.0.len().min(MOST_VALUES) / 2);
        values
            .extend(inputs.iter().enumerate().map(|(i, input)| builder.operand(i, type_of(input))));
        while !words.0.is_empty() {
            let room = values.len() < MOST_VALUES;
            ensure!(room, Argument, "an expression has at most {MOST_VALUES} operands and ops");
            values.push(words.step(&mut builder, &values)?);
        }
        let whole = builder.finish(values[values.len() - 1]);
        let (shape, order) =
            (elementwise::common_shape(inputs)?, elementwise::result_order(inputs));
        let (output, closing) = match closing {
            Some((name, reduction, ints)) => {
                let own = Request { ints, floats: request.floats, ..Request::default() };
                let planned = reduction.over(&own, whole.dtype(), &shape);
                let (output, args) = planned.map_err(|error| error.within(name))?;
                let is_stored = shape.iter().product::<usize>() <= MOST_ALWAYS_STORED
                    || (may_store && is_quicker_stored(&whole, &args, inputs, (&shape, order)));
                (output, Some(Closing { name, args, is_stored }))
            }
            None => (elementwise::result(request, whole.dtype())?, None),
        };
        let (mut parts, mut rest) = (Vec::new(), None);
        if may_store && inputs.iter().any(|input| *input.shape() != *shape) {
            let shapes: Vec<_> = inputs.iter().map(Operand::shape).collect();
            parts = rest.insert(whole.clone()).take_parts(&shapes, &shape);
        }
        let schedule = Schedule { whole, parts, rest, shape, order, closing };
        Ok(Plan { outputs: output.alone(), args: Args::Fusion(Arc::new(schedule)) })
    }
}

/// The integer arguments that are still to be read.
pub(crate) struct Words<'a>(pub &'a [i64]);

impl<'a> Words<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [i64]> {
        (self.0.split_off(..count))
            .ok_or_else(|| error!(Argument, "the integer arguments end early"))
    }

    pub fn one(&mut self) -> Result<i64> {
        Ok(self.take(1)?[0])
    }

    fn value(&mut self, values: &[Value]) -> Result<Value> {
        let index = self.one()?;
        (values.get(index as usize).copied())
            .ok_or_else(|| error!(Argument, "value {index} is used before it is made"))
    }

    /// A reduction, after its name and before its own arguments.
    fn reduction(&mut self) -> Result<(&'static str, Reduction, &'a [i64])> {
        let (&Op { name, kernel, .. }, count) = (crate::by_id(self.one()?)?, self.one()?);
        let Kernel::Reduction(reduction) = kernel else {
            return Err(error!(Argument, "{name} is not a reduction"));
        };
        Ok((name, reduction, self.take(count as usize)?))
    }

    fn step(&mut self, builder: &mut Builder, values: &[Value]) -> Result<Value> {
        let op = match self.one()? {
            tag::LONG => return Ok(builder.number(Scalar::Int(self.one()?))),
            tag::DOUBLE => {
                return Ok(builder.number(Scalar::Float(f64::from_bits(self.one()? as u64))));
            }
            tag::CAST => {
                let dtype = DType::from_code(self.one()?)?;
                let value = self.value(values)?;
                builder.type_of(value).dtype().check_cast(dtype)?;
                return Ok(builder.cast(value, dtype));
            }
            id => crate::by_id(id)?,
        };
        let Kernel::Elementwise(Elementwise::Row(row)) = op.kernel else {
            return Err(error!(Argument, "{} cannot be fused", op.name));
        };
        let mut operands = [values[0]; 3];
        for operand in &mut operands[..row.arity] {
            *operand = self.value(values)?;
        }
        builder.apply(row, &operands[..row.arity]).map_err(|error| error.within(row.name))
    }
}

impl Schedule {
    /// The names of its ops, in order.
    pub fn ops(&self) -> String {
        let applied = self.whole.nodes.iter().filter_map(|node| match node.step {
            tandem_elementwise::Step::Apply(row, _) => Some(row.name),
            _ => None,
        });
        applied.chain(self.closing.iter().map(|closing| closing.name)).collect::<Vec<_>>().join(" ")
    }

    /// The program that gives the result, once the parts are stored.
    pub fn last_pass(&self) -> &Program {
        self.rest.as_ref().unwrap_or(&self.whole)
    }
}

/// A schedule as a user is told of it.
pub struct Explanation<'a> {
    pub inputs: &'a [Operand],
    pub schedule: &'a Schedule,
}

impl Explanation<'_> {
    /// The bytes of the intermediates that it stores.
    pub fn bytes(&self) -> usize {
        let parts = self.schedule.parts.iter().map(Part::bytes);
        parts.fold(self.reduced_bytes(), usize::saturating_add)
    }

    /// Those of a result that is stored for its reduction, unless it is too small to matter.
    fn reduced_bytes(&self) -> usize {
        let Schedule { closing, shape, whole, .. } = self.schedule;
        let length: usize = shape.iter().product();
        let is_stored = closing.as_ref().is_some_and(|closing| closing.is_stored);
        match is_stored && length > MOST_ALWAYS_STORED {
            true => length.saturating_mul(whole.dtype().size()),
            false => 0,
        }
    }
}

impl fmt::Display for Explanation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 50;
        for (index, input) in self.inputs.iter().enumerate().take(SHOWN) {
            writeln!(f, "input {index}: {input}")?;
        }
        if self.inputs.len() > SHOWN {
            writeln!(f, "... {} more", self.inputs.len() - SHOWN)?;
        }
        for (index, part) in (self.inputs.len()..).zip(&self.schedule.parts) {
            let Part { program, shape } = part;
            write!(
                f,
                "pass over {shape:?}, stored as input {index} ({} bytes):\n{program}",
                part.bytes()
            )?;
        }
        write!(f, "pass over {:?}:\n{}", self.schedule.shape, self.schedule.last_pass())?;
        if let Some(Closing { name, args, .. }) = &self.schedule.closing {
            if self.reduced_bytes() > 0 {
                writeln!(f, "  stored ({} bytes)", self.reduced_bytes())?;
            }
            writeln!(f, "  {name} over axes {:?}", args.axes)?;
        }
        Ok(())
    }
}

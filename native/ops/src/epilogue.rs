//! A product, and a fused expression of its result, as one op.
//!
//! The inputs are the product's, and then the expression's others. The integer arguments are the
//! product's op id, its number of inputs, a count and that many arguments of its own, the position
//! of its result among the expression's inputs, and then the arguments of `fused`.

use std::sync::Arc;

use smallvec::SmallVec;
use tandem_base::{Layout, Order, Result, ensure, error, shape};

use crate::fusion::{Fusion, Schedule, Words};
use crate::product::{self, Product};
use crate::{Args, Kernel, Operand, Output, Plan, Request};

pub struct Epilogue {
    pub product: product::Args,
    /// How many of the call's inputs are the product's.
    pub factors: usize,
    /// That of the product.
    pub result: Output,
    /// Where the expression has that among its inputs.
    pub position: usize,
    pub schedule: Arc<Schedule>,
    /// Whether the product can go to the output, for the expression to overwrite.
    pub in_place: bool,
}

impl Epilogue {
    /// The expression's inputs, from the call's and the product's result.
    pub fn operands<T: Clone>(&self, inputs: &[T], result: T) -> SmallVec<[T; 4]> {
        inserted(&inputs[self.factors..], self.position, result)
    }
}

fn inserted<T: Clone>(others: &[T], position: usize, result: T) -> SmallVec<[T; 4]> {
    let (before, after) = others.split_at(position);
    before.iter().cloned().chain([result]).chain(after.iter().cloned()).collect()
}

pub(crate) fn plan(request: &Request<'_>) -> Result<Plan> {
    let mut words = Words(request.ints);
    let (op, factors, count) = (crate::by_id(words.one()?)?, words.one()?, words.one()?);
    ensure!(
        matches!(op.kernel, Kernel::Product(Product::Mmul | Product::Linear | Product::Conv2d)),
        Argument,
        "{} takes no epilogue",
        op.name
    );
    let (inputs, others) = (request.inputs.split_at_checked(factors as usize))
        .ok_or_else(|| error!(Argument, "there are not {factors} inputs for {}", op.name))?;
    let own = Request { inputs, ints: words.take(count as usize)?, ..Request::default() };
    let planned = op.plan(&own).map_err(|error| error.within(op.name))?;
    let (Args::Product(product), [result]) = (planned.args, &planned.outputs[..]) else {
        unreachable!("these products have one result");
    };
    let position = words.one()? as usize;
    ensure!(position <= others.len(), Argument, "the expression has no input {}", position as i64);
    shape::length(&result.shape)?;
    let layout = Layout::dense(&result.shape, Order::C);
    let operands = inserted(others, position, Operand { dtype: result.dtype, layout, weak: None });
    let map = Request { inputs: &operands, ints: words.0, ..Request::default() };
    let Args::Fusion(schedule) = Fusion::Map.plan(&map)?.args else {
        unreachable!("it is a fused op");
    };
    let output = Output::new(schedule.whole.dtype(), &schedule.shape);
    // A call that fails must have written nothing.
    let in_place = output == *result && !schedule.whole.can_fail();
    let (factors, result) = (inputs.len(), result.clone());
    let epilogue = Epilogue { product, factors, result, position, schedule, in_place };
    Ok(Plan { outputs: output.alone(), args: Args::Epilogue(Arc::new(epilogue)) })
}

//! Programs of fused expressions. The words are a count of inputs, each one's dtype and shape, and
//! then the op's own arguments.

use tandem_base::view::testing::CONTEXT;
use tandem_base::{DType, ErrorKind, Layout, Order, Result};
use tandem_ops::elementwise::Program;
use tandem_ops::fusion::{Explanation, Fusion, Schedule};
use tandem_ops::{Args, Kernel, Operand, Request};

use crate::tensor::Tensor;
use crate::words::{Words, encode};

/// The two longest broadcast to a shape whose repeated parts are stored.
const SHAPES: [&[usize]; 8] = [&[], &[1], &[9], &[3, 9], &[3, 1], &[0, 1], &[67], &[63, 1]];

pub fn check(input: &[u8]) -> bool {
    let mut words = Words(input);
    let member = [Fusion::Map, Fusion::Reduce][words.below(2)];
    let tensors: Vec<_> = (0..=words.below(4))
        .map(|_| {
            let dtype = DType::ALL[words.below(DType::ALL.len())];
            Tensor::dense(dtype, SHAPES[words.below(SHAPES.len())], Order::F)
        })
        .collect();
    let operand = |t: &Tensor| Operand { dtype: t.dtype, layout: t.layout.clone(), weak: None };
    let (inputs, ints): (Vec<_>, Vec<_>) = (tensors.iter().map(operand).collect(), words.collect());
    let request = Request { inputs: &inputs, ints: &ints, floats: &[0.5], ..Request::default() };
    let mut ops = tandem_ops::all().iter();
    let op = ops.find(|op| matches!(op.kernel, Kernel::Fusion(m) if m == member)).unwrap();
    let schedule = match op.plan(&request).map(|plan| plan.args) {
        Ok(Args::Fusion(schedule)) => schedule,
        Ok(_) => panic!("{} has another family's arguments", op.name),
        Err(error) => {
            assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
            return false;
        }
    };
    assert!(Explanation { inputs: &inputs, schedule: &schedule }.to_string().contains("pass over"));
    let result = evaluate(&schedule.whole, &tensors, &schedule.shape);
    if let (Ok(result), false) = (result, schedule.parts.is_empty()) {
        assert_same_values(&result, &evaluate_in_parts(&schedule, tensors).unwrap());
    }
    true
}

fn evaluate(program: &Program, inputs: &[Tensor], shape: &[usize]) -> Result<Tensor> {
    let (layout, length) = (Layout::dense(shape, Order::C), shape.iter().product());
    let mut result = Tensor::zeros(program.dtype(), layout, length);
    let views: Vec<_> = inputs.iter().map(Tensor::view).collect();
    tandem_map::run(program, &views, &mut result.view_mut()).map(|()| result)
}

fn evaluate_in_parts(schedule: &Schedule, mut inputs: Vec<Tensor>) -> Result<Tensor> {
    for part in &schedule.parts {
        inputs.push(evaluate(&part.program, &inputs, &part.shape)?);
    }
    evaluate(schedule.last_pass(), &inputs, &schedule.shape)
}

/// Any NaN matches any other.
fn assert_same_values(a: &Tensor, b: &Tensor) {
    let widened = |tensor: &Tensor| {
        let mut wide = Tensor::dense(DType::F64, &tensor.layout.shape, Order::C);
        tandem_copy::copy(CONTEXT, &tensor.view(), &mut wide.view_mut()).unwrap();
        wide.view().as_slice::<f64>().unwrap().to_vec()
    };
    let mut pairs = widened(a).into_iter().zip(widened(b));
    assert!(pairs.all(|(a, b)| a == b || a.is_nan() && b.is_nan()), "stored parts change values");
}

/// A few programs with every kind of step, and each fusable op alone.
pub fn seeds() -> Vec<Vec<u8>> {
    let id = |name| tandem_ops::id_of(name).unwrap() as i64;
    let (long, double, cast, half) = (-1, -2, -3, 0.5f64.to_bits() as i64);
    let mut seeds = vec![
        vec![0, 1, 11, 6, 12, 7, 1, id("exp"), 0, id("add"), 2, 1],
        vec![0, 0, 5, 3, 0, long, 3, id("pow"), 0, 1, cast, DType::F16.code().into(), 2],
        vec![1, 1, 9, 3, 2, 2, 1, id("sum"), 2, 0, -1, double, half, id("mul"), 0, 2],
    ];
    for (index, op) in tandem_ops::all().iter().enumerate() {
        if matches!(op.kernel, Kernel::Elementwise(_)) {
            let step = [&[index as i64], &[0, 1, 0][..*op.inputs.start()]].concat();
            seeds.extend([11, 5].map(|dtype| [&[0, 1, dtype, 2, dtype, 4, 1], &step[..]].concat()));
        }
    }
    let mut seeds: Vec<_> = seeds.iter().map(|words| encode(words)).collect();
    // Some ops take no floats, and some no integers.
    seeds.retain(|seed| check(seed));
    seeds
}

//! Elementwise programs as C++ functions, for the kernels that load their operands.

use std::fmt::Write;

use smallvec::SmallVec;
use tandem_base::{DType, Width};
use tandem_elementwise::{Node, Program, Step};

use super::tensor::{Tensor, stored};

/// The value of one element, as a function of its operands' elements.
pub struct Expression {
    /// Each tensor or number, and the dtype that the function takes it in. None is broadcast yet.
    pub operands: SmallVec<[(Tensor, DType); 4]>,
    pub dtype: DType,
    /// Defines `evaluate(bool& fails, x0, x1, ...)`, and must come after `math.cu`. It does not
    /// depend on the values of numbers.
    pub source: String,
    /// Roughly how many additions the function is as long as.
    pub cost: usize,
    /// Whether it may set `fails`. That of a program means [`Step::NEGATIVE_POWER`].
    pub can_fail: bool,
}

/// The type that holds an element in a register.
pub fn value(dtype: DType) -> &'static str {
    if dtype == DType::Bool { "bool" } else { stored(dtype) }
}

/// What a step adds to [`Expression::cost`].
pub fn cost(step: &Step) -> usize {
    match step {
        // A GPU has no instruction for the last two either.
        Step::Apply(row, _) if row.cost() > 1 || matches!(row.name, "floorDiv" | "remainder") => 16,
        _ => 1,
    }
}

impl Expression {
    pub fn of(program: &Program, inputs: &[Tensor]) -> Self {
        let (mut operands, mut body) = (SmallVec::<[_; 4]>::new(), String::new());
        let mut taken = SmallVec::<[_; 4]>::new();
        for (n, node) in program.nodes.iter().enumerate() {
            let result = value(node.dtype);
            // Writing to a string cannot fail.
            let _ = match node.step {
                Step::Input(index) => {
                    let key = Some((index, node.dtype));
                    let slot = taken.iter().position(|&other| other == key).unwrap_or_else(|| {
                        operands.push((inputs[index].clone(), node.dtype));
                        taken.push(key);
                        taken.len() - 1
                    });
                    write!(body, "{result} v{n} = x{slot}; ")
                }
                Step::Constant(number) => {
                    operands.push((Tensor::number(number), node.dtype));
                    taken.push(None);
                    write!(body, "{result} v{n} = x{}; ", taken.len() - 1)
                }
                Step::Cast(from) if rounds_formula(program, n) => {
                    write!(body, "{result} v{n} = rounded<{result}>(v{from}); ")
                }
                Step::Cast(from) => write!(body, "{result} v{n} = cast<{result}>(v{from}); "),
                Step::Exponent(from) => {
                    write!(body, "{result} v{n} = v{from}; fails |= v{n} < 0; ")
                }
                Step::Apply(row, nodes) => {
                    let dtype = program.nodes[nodes[row.arity - 1]].dtype;
                    let formula = row.formula(dtype).expect("a program has only defined steps").1;
                    let formula = brief_formula(program, inputs, n).unwrap_or(formula);
                    let unsigned = if dtype.width() == Width::Eight { "u64" } else { "u32" };
                    let each = value(dtype);
                    let _ =
                        write!(body, "{result} v{n}; {{ typedef {each} T; typedef {unsigned} U; ");
                    for (name, from) in ["a", "b", "c"].iter().zip(&nodes[..row.arity]) {
                        let _ = write!(body, "auto {name} = v{from}; ");
                    }
                    write!(body, "v{n} = ({result})({formula}); }} ")
                }
            };
        }
        let _ = write!(body, "return v{};", program.nodes.len() - 1);
        Self {
            cost: program.nodes.iter().map(|node| cost(&node.step)).sum(),
            can_fail: program.can_fail(),
            ..Self::written(operands, program.dtype(), &body)
        }
    }

    /// A short function that cannot fail, with these statements as its body.
    pub fn written(
        operands: impl IntoIterator<Item = (Tensor, DType)>,
        dtype: DType,
        body: &str,
    ) -> Self {
        let operands: SmallVec<[_; 4]> = operands.into_iter().collect();
        let mut source = format!("inline {} evaluate(bool& fails", value(dtype));
        for (slot, &(_, dtype)) in operands.iter().enumerate() {
            let _ = write!(source, ", {} x{slot}", value(dtype));
        }
        let _ = writeln!(source, ") {{ {body} }}");
        Self { cost: operands.len() + 1, operands, dtype, source, can_fail: false }
    }
}

fn is_half(dtype: DType) -> bool {
    matches!(dtype, DType::F16 | DType::BF16)
}

/// Whether node `n` casts the float32 formula just before it to a 16-bit float.
fn rounds_formula(program: &Program, n: usize) -> bool {
    let [Node { step: Step::Apply(..), dtype: DType::F32 }, cast, ..] = program.nodes[n - 1..]
    else {
        return false;
    };
    matches!(cast.step, Step::Cast(from) if from + 1 == n) && is_half(cast.dtype)
}

/// A shorter formula for node `n`, if it takes a 16-bit float and is only used as one.
fn brief_formula(program: &Program, inputs: &[Tensor], n: usize) -> Option<&'static str> {
    let Step::Apply(row, [first, ..]) = program.nodes[n].step else { return None };
    let formula = match row.name {
        "sigmoid" => "brief_sigmoid(a)",
        "silu" => "brief_silu(a)",
        "gelu" => "brief_gelu(a)",
        "geluTanh" => "brief_gelu_tanh(a)",
        "geluBackward" => "b * brief_gelu_slope(a)",
        _ => return None,
    };
    let takes_half = match program.nodes[first].step {
        Step::Input(index) => is_half(inputs[index].dtype),
        Step::Cast(from) => is_half(program.nodes[from].dtype),
        _ => false,
    };
    let is_read_again = || program.nodes[n + 2..].iter().any(|x| x.step.operands().contains(&n));
    (takes_half && rounds_formula(program, n + 1) && !is_read_again()).then_some(formula)
}

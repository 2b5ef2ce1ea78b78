//! Lowers ops on typed values to a [`Program`].

use smallvec::SmallVec;
use tandem_base::{DType, Kind, Result, Scalar};

use crate::rows::{ORDER, power_shortcut};
use crate::rule::Rule;
use crate::{Node, Program, Row, Step, Type};

/// An operand or a result in one [`Builder`].
#[derive(Clone, Copy, Debug)]
pub struct Value(usize);

#[derive(Default)]
pub struct Builder {
    program: Program,
    values: SmallVec<[Entry; 4]>,
}

struct Entry {
    origin: Origin,
    /// The node that last gave the value in some dtype, for the next use in that dtype.
    latest: Option<usize>,
}

/// Inputs and numbers get a node only when used, so that they hold no register before.
#[derive(Clone, Copy)]
enum Origin {
    Input(usize, DType),
    Number(Scalar),
    Node(usize),
}

impl Builder {
    /// The input at `index`, or the number that stands there.
    pub fn operand(&mut self, index: usize, of: Type) -> Value {
        match of {
            Type::Strong(dtype) => self.value(Origin::Input(index, dtype)),
            Type::Weak(number) => self.number(number),
        }
    }

    pub fn number(&mut self, number: Scalar) -> Value {
        self.value(Origin::Number(number))
    }

    /// `value` as NumPy's `astype` gives it.
    pub fn cast(&mut self, value: Value, dtype: DType) -> Value {
        let node = self.node_as(value, dtype);
        self.value(Origin::Node(node))
    }

    /// The result of `row`, which is given as many operands as its arity.
    pub fn apply(&mut self, row: &'static Row, operands: &[Value]) -> Result<Value> {
        let mut types = [Type::Strong(DType::Bool); 3];
        for (slot, &operand) in types.iter_mut().zip(operands) {
            *slot = self.type_of(operand);
        }
        let signature = row.signature(&types[..row.arity])?;
        let [first, second, _] = signature.operands;
        if row.rule == Rule::Comparison && first != second {
            return self.compare_signs(row, operands, first == DType::U64);
        }
        if let (Rule::Power, Type::Weak(exponent)) = (row.rule, types[1])
            && let Some(shortcut) = power_shortcut(exponent, first)
        {
            let base = self.cast(operands[0], first);
            return self.apply(shortcut, &[base]);
        }
        let computed = row.computes_in(second).expect("the signature has a loop");
        let widened = |dtype| if dtype == second { computed } else { dtype };
        let mut nodes = [0; 3];
        for (position, &(mut operand)) in operands.iter().enumerate() {
            let dtype = signature.operands[position];
            if let (Rule::Clip, Type::Weak(bound)) =
                (row.rule, types[position].as_bound(position, dtype))
            {
                operand = self.number(bound);
            }
            // Only a number can lose digits on its way to a half.
            if widened(dtype) != dtype && matches!(types[position], Type::Weak(_)) {
                operand = self.cast(operand, dtype);
            }
            nodes[position] = self.node_as(operand, widened(dtype));
        }
        let may_be_negative = matches!(types[1], Type::Strong(t) if t.kind() == Kind::Signed);
        if row.rule == Rule::Power && second.kind() == Kind::Signed && may_be_negative {
            nodes[1] = self.push(Step::Exponent(nodes[1]), second);
        }
        let mut node = self.push(Step::Apply(row, nodes), widened(signature.output));
        if widened(signature.output) != signature.output {
            node = self.push(Step::Cast(node), signature.output);
        }
        Ok(self.value(Origin::Node(node)))
    }

    pub fn type_of(&self, value: Value) -> Type {
        match self.values[value.0].origin {
            Origin::Input(_, dtype) => Type::Strong(dtype),
            Origin::Number(number) => Type::Weak(number),
            Origin::Node(node) => Type::Strong(self.program.nodes[node].dtype),
        }
    }

    pub fn finish(mut self, result: Value) -> Program {
        let last = self.node_as(result, self.type_of(result).dtype());
        self.program.nodes.truncate(last + 1);
        self.program
    }

    /// Compares an int64 and a uint64, by comparing the sign of their difference with zero.
    fn compare_signs(&mut self, row: &'static Row, pair: &[Value], swapped: bool) -> Result<Value> {
        let signed = self.node_as(pair[usize::from(swapped)], DType::I64);
        let unsigned = self.node_as(pair[usize::from(!swapped)], DType::U64);
        let sign = self.push(Step::Apply(&ORDER, [signed, unsigned, 0]), DType::I8);
        let (sign, zero) = (self.value(Origin::Node(sign)), self.number(Scalar::Int(0)));
        self.apply(row, &if swapped { [zero, sign] } else { [sign, zero] })
    }

    fn node_as(&mut self, value: Value, dtype: DType) -> usize {
        let Entry { origin, latest } = self.values[value.0];
        let suits = |node: usize| self.program.nodes[node].dtype == dtype;
        let step = match (origin, latest) {
            (Origin::Node(node), _) | (_, Some(node)) if suits(node) => return node,
            (Origin::Node(node), _) => Step::Cast(node),
            (Origin::Input(index, _), _) => Step::Input(index),
            (Origin::Number(number), _) => Step::Constant(number),
        };
        let node = self.push(step, dtype);
        self.values[value.0].latest = Some(node);
        node
    }

    fn push(&mut self, step: Step, dtype: DType) -> usize {
        self.program.nodes.push(Node { step, dtype });
        self.program.nodes.len() - 1
    }

    fn value(&mut self, origin: Origin) -> Value {
        self.values.push(Entry { origin, latest: None });
        Value(self.values.len() - 1)
    }
}

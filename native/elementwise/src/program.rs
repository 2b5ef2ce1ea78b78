use smallvec::SmallVec;
use tandem_base::{DType, Scalar};

use crate::Row;

/// How to compute one element, with every cast spelled out. An eager op is a short program.
#[derive(Clone, Default)]
pub struct Program {
    /// Each refers to earlier ones by position, and the last is the result.
    pub nodes: SmallVec<[Node; 6]>,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub step: Step,
    pub dtype: DType,
}

#[derive(Clone, Copy)]
pub enum Step {
    /// An input, cast to the node's dtype.
    Input(usize),
    /// A number, cast to the node's dtype.
    Constant(Scalar),
    Cast(usize),
    /// A signed integer as it is. If it is negative, the call fails with [`Self::NEGATIVE_POWER`].
    Exponent(usize),
    /// The row's formula for the dtype of its last operand.
    Apply(&'static Row, [usize; 3]),
}

impl Step {
    pub const NEGATIVE_POWER: &str = "an integer cannot be raised to a negative integer power";

    /// The nodes that it reads.
    #[inline]
    pub fn operands(&self) -> &[usize] {
        match self {
            Self::Input(_) | Self::Constant(_) => &[],
            Self::Cast(node) | Self::Exponent(node) => std::slice::from_ref(node),
            Self::Apply(row, nodes) => &nodes[..row.arity],
        }
    }

    pub(crate) fn operands_mut(&mut self) -> &mut [usize] {
        match self {
            Self::Input(_) | Self::Constant(_) => &mut [],
            Self::Cast(node) | Self::Exponent(node) => std::slice::from_mut(node),
            Self::Apply(row, nodes) => &mut nodes[..row.arity],
        }
    }
}

impl Program {
    pub fn dtype(&self) -> DType {
        self.nodes.last().expect("a program has a result").dtype
    }

    pub fn can_fail(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node.step, Step::Exponent(_)))
    }
}

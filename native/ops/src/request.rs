use std::fmt;

use smallvec::SmallVec;
use tandem_base::{DType, Layout, Order, Result, Scalar, Shape, error};

/// What the rules know of an operand. Its layout has been checked.
#[derive(Clone, Debug)]
pub struct Operand {
    pub dtype: DType,
    pub layout: Layout,
    /// Set for a Java number, which a kernel sees as a rank-0 int64 or float64.
    pub weak: Option<Scalar>,
}

impl Operand {
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.layout.rank()
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.weak {
            Some(Scalar::Int(value)) => write!(f, "{value}"),
            Some(Scalar::Float(value)) => write!(f, "{value:?}"),
            None => write!(f, "{}{:?}", self.dtype, self.shape()),
        }
    }
}

/// One call of an op. Users can call any op by name, so no argument can be trusted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    pub inputs: &'a [Operand],
    /// The first output, if the caller gave one.
    pub destination: Option<&'a Operand>,
    /// Every output that the caller gave, for an op that updates several.
    pub outputs: &'a [Operand],
    pub ints: &'a [i64],
    pub floats: &'a [f64],
    /// Asks for what a backward pass needs, as further outputs marked `intermediate`.
    pub training: bool,
}

impl Request<'_> {
    /// The integer argument at `index`, which errors call `name`.
    pub fn int(&self, index: usize, name: &str) -> Result<i64> {
        (self.ints.get(index).copied())
            .ok_or_else(|| error!(Argument, "integer argument {index} ({name}) is missing"))
    }

    /// Whether the integer argument at `index` is given, and is not 0.
    pub fn flag(&self, index: usize) -> bool {
        self.ints.get(index).is_some_and(|&flag| flag != 0)
    }

    /// The floating-point argument at `index`, which errors call `name`.
    pub fn float(&self, index: usize, name: &str) -> Result<f64> {
        (self.floats.get(index).copied())
            .ok_or_else(|| error!(Argument, "floating-point argument {index} ({name}) is missing"))
    }
}

/// A result that an op will give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub dtype: DType,
    pub shape: Shape,
    /// Only an op whose kernel can write any layout may ask for F.
    pub order: Order,
    /// Kept by an op context for a backward pass. These come last.
    pub intermediate: bool,
}

impl Output {
    #[inline]
    pub fn new(dtype: DType, shape: &[usize]) -> Self {
        Self { dtype, shape: Shape::from_slice(shape), order: Order::C, intermediate: false }
    }

    /// This as an op's only output.
    #[inline]
    pub fn alone(self) -> Outputs {
        Outputs::from_iter([self])
    }
}

pub type Outputs = SmallVec<[Output; 2]>;

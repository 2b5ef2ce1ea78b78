//! NumPy 2's promotion, as each kind of op applies it.

use tandem_base::{DType, Kind, Result, Scalar, ensure};

/// What promotion knows of an operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Strong(DType),
    /// A number, which takes the dtype of the other operands where its kind allows.
    Weak(Scalar),
}

/// The dtypes of one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    /// What each operand is cast to. Those past the arity mean nothing.
    pub operands: [DType; 3],
    pub output: DType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    /// The operands' common dtype.
    Common,
    /// As `Common`, but bool becomes the given dtype.
    BoolAs(DType),
    /// As `BoolAs` int8, and an integer exponent must not be negative.
    Power,
    /// As `Common`, and a number past the dtype's range bounds nothing.
    Clip,
    /// A condition, then the common dtype of the rest.
    Choice,
    /// Integers become the narrowest float that holds them.
    Float,
    /// As `Common`, and a complex operand gives a real result.
    Part,
    /// As `Float`, and a complex operand gives a real result.
    Angle,
    /// Two reals become float32 or float64, and give a complex result.
    Pair,
    /// Integers become float64.
    Quotient,
    /// The common dtype in, bool out.
    Test,
    /// As `Test`, and exact for any two integers.
    Comparison,
    /// Operands become bool.
    Logical,
}

impl Type {
    pub fn dtype(self) -> DType {
        match self {
            Self::Strong(dtype) => dtype,
            Self::Weak(number) => number.dtype(),
        }
    }

    fn strong(self) -> Option<DType> {
        if let Self::Strong(dtype) = self { Some(dtype) } else { None }
    }

    /// Refuses a number that `dtype` cannot hold, even without its fraction, and a complex tensor
    /// that would lose its imaginary part.
    pub fn check_fits(self, dtype: DType) -> Result<()> {
        match self {
            Self::Weak(Scalar::Int(n)) => {
                ensure!(self.fits(dtype), DType, "{n} is outside the range of {dtype}");
            }
            Self::Weak(Scalar::Float(x)) => {
                ensure!(self.fits(dtype), DType, "{x:?} is outside the range of {dtype}");
            }
            Self::Strong(own) => own.check_cast(dtype)?,
        }
        Ok(())
    }

    fn fits(self, dtype: DType) -> bool {
        let holds = |n: i128| !dtype.is_integer() || dtype.integer_range().contains(&n);
        match self {
            Self::Strong(_) => true,
            Self::Weak(Scalar::Int(n)) => holds(n.into()),
            Self::Weak(Scalar::Float(x)) => holds(if x.is_nan() { i128::MAX } else { x as i128 }),
        }
    }

    /// As operand `position` of a clip in `dtype`: an integer that bounds nothing is brought in.
    pub(crate) fn as_bound(self, position: usize, dtype: DType) -> Type {
        let (Self::Weak(Scalar::Int(n)), true) = (self, dtype.is_integer()) else { return self };
        let (n, range) = (i128::from(n), dtype.integer_range());
        let bound = [n, n.max(*range.start()), n.min(*range.end())][position];
        Self::Weak(Scalar::Int(bound as i64))
    }
}

impl Rule {
    /// Whether the formulas of its ops are long.
    pub const fn is_costly(self) -> bool {
        matches!(self, Self::Float | Self::Power | Self::Angle)
    }

    #[inline]
    pub fn output(self, dtype: DType) -> DType {
        match self {
            Self::Test | Self::Comparison => DType::Bool,
            Self::Part | Self::Angle => dtype.part(),
            Self::Pair => dtype.complex(),
            _ => dtype,
        }
    }

    pub fn resolve(self, operands: &[Type], serves: impl Fn(DType) -> bool) -> Result<Signature> {
        let skipped = usize::from(self == Self::Choice);
        let common = common(&operands[skipped..]);
        let dtype = match (self, common.kind()) {
            (Self::Logical, _) => DType::Bool,
            (Self::BoolAs(dtype), Kind::Bool) => dtype,
            (Self::Power, Kind::Bool) => DType::I8,
            (_, Kind::Complex) => common,
            (Self::Pair, _) => common.promote(DType::F32),
            (Self::Comparison, _) => return Ok(compare(operands[0], operands[1], common)),
            (_, Kind::Float) => common,
            (Self::Quotient, _) => DType::F64,
            (Self::Float | Self::Angle, _) => {
                let own = |&operand: &Type| operand.strong().unwrap_or(common);
                DType::common(operands.iter().map(own).chain([DType::F16]))
            }
            _ => common,
        };
        ensure!(serves(dtype), DType, "is not defined for {dtype}");
        for (position, &operand) in operands.iter().enumerate().skip(skipped) {
            let operand =
                if self == Self::Clip { operand.as_bound(position, dtype) } else { operand };
            operand.check_fits(dtype)?;
        }
        if let (Self::Power, [_, Type::Weak(Scalar::Int(n))]) = (self, operands) {
            ensure!(*n >= 0 || !dtype.is_integer(), Argument, "{}", crate::Step::NEGATIVE_POWER);
        }
        let first = if self == Self::Choice { DType::Bool } else { dtype };
        Ok(Signature { operands: [first, dtype, dtype], output: self.output(dtype) })
    }
}

/// The common dtype of the tensors, unless a number is of a higher kind.
fn common(operands: &[Type]) -> DType {
    let tensors = DType::common(operands.iter().filter_map(|operand| operand.strong()));
    operands.iter().fold(tensors, |dtype, operand| match operand {
        Type::Weak(Scalar::Float(_)) if !dtype.part().is_float() => DType::F64,
        Type::Weak(Scalar::Int(_)) if dtype == DType::Bool => DType::I64,
        _ => dtype,
    })
}

/// No dtype holds both int64 and uint64, so those two stay as they are.
fn compare(a: Type, b: Type, common: DType) -> Signature {
    let fit = a.fits(common) && b.fits(common);
    let common = if fit { common } else { a.dtype().promote(b.dtype()) };
    let exact = |operand: Type| match operand.dtype() {
        _ if !common.is_float() || a.dtype().is_float() || b.dtype().is_float() => common,
        DType::U64 => DType::U64,
        _ => DType::I64,
    };
    Signature { operands: [exact(a), exact(b), common], output: DType::Bool }
}

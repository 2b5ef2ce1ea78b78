//! Ops whose elements depend on their positions: sequences and identity matrices.

use tandem_base::{DType, Result, Scalar};
use tandem_ops::creation::Args;

use super::expression::{Expression, value};
use super::job::Job;
use super::map;
use super::tensor::Tensor;
use super::traversal::counter;

/// No matrix has a diagonal this far out, and a position can be added to it.
const FAR: i64 = 1 << 60;

/// With the arithmetic of the CPU's `sequences.rs`, so that the bits agree.
pub fn create(job: &Job<'_>, args: Args, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    let (dtype, length) = (out.dtype.part(), out.length());
    let position = || counter(0, &[length], &[1]);
    let expression = match args {
        Args::Full => return map::copy(job, &inputs[0], out),
        Args::Arange => {
            let wide = if dtype.is_float() { dtype.promote(DType::F32) } else { DType::U64 };
            let body = format!(
                "typedef {} T; T a = cast<T>(x1), b = cast<T>(x2); \
                 return x0 == 0 ? a : x0 == 1 ? b : a + (T)x0 * (b - a);",
                value(wide)
            );
            let heads = inputs.iter().map(|head| (head.clone(), dtype));
            Expression::written([position()].into_iter().chain(heads), wide, &body)
        }
        Args::Linspace { start, stop, endpoint } => {
            let gaps = length.saturating_sub(usize::from(endpoint)).max(1) as f64;
            let (span, last) =
                (stop - start, if endpoint && length > 1 { length - 1 } else { length });
            // A step can underflow where the span does not.
            let (rise, factor) = match span / gaps {
                0.0 => ("x0 / x5 * x4", span),
                step => ("x0 * x4", step),
            };
            let round = if dtype.is_integer() { "floor" } else { "" };
            let body = format!("return {round}(x0 == x1 ? x3 : x2 + {rise});");
            let float = |number| (Tensor::number(Scalar::Float(number)), DType::F64);
            let last = (Tensor::number(Scalar::Int(last as i64)), DType::I64);
            let floats = [start, stop, factor, gaps].map(float);
            Expression::written([position(), last].into_iter().chain(floats), DType::F64, &body)
        }
        Args::Eye { diagonal } => {
            let above = counter(-diagonal.clamp(-FAR, FAR), &out.sides(), &[-1, 1]);
            Expression::written([above], DType::Bool, "return x0 == 0;")
        }
    };
    map::run_expression(job, &expression, out)
}

//! Elementwise programs, casts and strided copies.

use smallvec::SmallVec;
use tandem_base::{DType, Kind, Result, ensure, error};
use tandem_elementwise::{Builder, Program, Step, Type};

use super::expression::Expression;
use super::job::Job;
use super::tensor::Tensor;
use super::{pieces, traversal};

pub fn copy(job: &Job<'_>, from: &Tensor, to: &Tensor) -> Result<()> {
    let unchanged = |from: Tensor, dtype| Expression::written([(from, dtype)], dtype, "return x0;");
    if from.is_number() {
        run_expression(job, &unchanged(from.clone(), to.dtype), to)
    } else if from.dtype == to.dtype {
        let to = to.bits();
        run_expression(job, &unchanged(from.bits(), to.dtype), &to)
    } else {
        run_expression(job, &unchanged(from.clone(), from.dtype), to)
    }
}

/// As [`copy`], but it writes nothing if a value is outside the range of an integer result.
pub fn copy_in_range(job: &Job<'_>, from: &Tensor, to: &Tensor) -> Result<()> {
    if !to.dtype.is_integer() || from.dtype.casts_safely_to(to.dtype) {
        return copy(job, from, to);
    }
    let (least, most) = to.dtype.integer_range().into_inner();
    let (wide, fits) = match from.dtype.kind() {
        // Both are exact, where `least - 1` and `most` may not be.
        Kind::Float => (DType::F64, format!("x0 - {least}.0 > -1 && x0 < {}.0", most + 1)),
        Kind::Complex => return from.dtype.check_cast(to.dtype),
        Kind::Signed => {
            let most = most.min(i64::MAX.into());
            (DType::I64, format!("x0 >= {least}ll && x0 <= {most}ll"))
        }
        Kind::Unsigned | Kind::Bool => (DType::U64, format!("x0 <= {most}ull")),
    };
    let body = format!("fails = !({fits}); return x0;");
    let check =
        Expression { can_fail: true, ..Expression::written([(from.clone(), wide)], wide, &body) };
    let checked = job.temporary(to.dtype, &from.layout.shape)?;
    let Some(bits) = job.watch(|status| traversal::run(job, &check, &checked, status))? else {
        return copy(job, &checked, to);
    };
    let value = match wide {
        DType::F64 => format!("{:?}", f64::from_bits(bits as u64)),
        DType::I64 => bits.to_string(),
        _ => (bits as u64).to_string(),
    };
    Err(error!(DType, "{value} is outside the range of {}", to.dtype))
}

/// `tensor` if it has `dtype`, or else a copy that has.
pub fn cast(job: &Job<'_>, tensor: &Tensor, dtype: DType) -> Result<Tensor> {
    if tensor.dtype == dtype { Ok(tensor.clone()) } else { dense(job, tensor, dtype) }
}

pub fn dense(job: &Job<'_>, tensor: &Tensor, dtype: DType) -> Result<Tensor> {
    let dense = job.temporary(dtype, &tensor.layout.shape)?;
    copy(job, tensor, &dense).map(|()| dense)
}

/// Runs the elementwise op called `name`, with its operands cast to `dtype` unless they are a
/// condition.
pub fn apply(
    job: &Job<'_>,
    name: &str,
    inputs: &[Tensor],
    dtype: DType,
    out: &Tensor,
) -> Result<()> {
    let row = tandem_elementwise::rows().find(|row| row.name == name).expect("it is in the table");
    let mut builder = Builder::default();
    let of = |index| if name == "where" && index == 0 { DType::Bool } else { dtype };
    let operands: SmallVec<[_; 3]> =
        (0..inputs.len()).map(|index| builder.operand(index, Type::Strong(of(index)))).collect();
    let result = builder.apply(row, &operands)?;
    run(job, &builder.finish(result), inputs, out)
}

pub fn run(job: &Job<'_>, program: &Program, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let most = traversal::most_operands(out);
    run_expression(job, &pieces::shortened(job, program, inputs, most)?, out)
}

/// The result is cast to the dtype of `out`.
pub fn run_expression(job: &Job<'_>, expression: &Expression, out: &Tensor) -> Result<()> {
    if !expression.can_fail {
        return traversal::run(job, expression, out, 0);
    }
    let failure = job.watch(|status| traversal::run(job, expression, out, status))?;
    ensure!(failure.is_none(), Argument, "{}", Step::NEGATIVE_POWER);
    Ok(())
}

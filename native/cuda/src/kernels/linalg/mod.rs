//! Solvers and decompositions.
//!
//! Each factorisation has a kernel that gives one matrix to a group of threads, and takes a whole
//! stack in one launch. cuSOLVER, which gives the whole device to one matrix, takes stacks of a few
//! large ones. Both work in float64, or in float32 for narrower results, real or complex.

/// As `template!`, for a kernel of this folder. All start with `field.cu` and `stack.cu`.
macro_rules! kernel {
    ($name:literal $(, $used:literal)*) => {
        crate::launch::Template { name: concat!("linalg/", $name), ..template!($name, "field", "stack" $(, $used)*) }
    };
}

mod elimination;
mod faults;
mod groups;
mod library;
mod orthogonal;
mod rank;
mod stack;

use stack::Stack;
use tandem_base::{DType, Result};
use tandem_ops::Plan;
use tandem_ops::linalg::{Args, Linalg};

use super::job::Job;
use super::tensor::Tensor;
use crate::solver;

/// Without cuSOLVER, the host is faster than one group for matrices of more elements than this.
const MOST_ALONE: usize = 128 * 128;

/// Whether the device should run it, which only the lack of cuSOLVER can deny.
pub fn suits(op: Linalg, plan: &Plan, inputs: &[tandem_ops::Operand]) -> bool {
    if matches!(op, Linalg::Eig | Linalg::Eigvals) {
        return solver::general().is_some();
    }
    let shapes = inputs.iter().map(|input| input.shape());
    let mut shapes = shapes.chain(plan.outputs.iter().map(|output| &output.shape[..]));
    let batch = inputs[0].shape().len() - 2;
    shapes.all(|shape| shape.iter().skip(batch).rev().take(2).product::<usize>() <= MOST_ALONE)
        || solver::is_present()
}

/// What the steps of one attempt at an op share.
#[derive(Clone, Copy)]
struct Task<'a> {
    job: &'a Job<'a>,
    /// What it computes in.
    dtype: DType,
    /// The matrices of each stack.
    count: usize,
    /// Where kernels report a fault.
    status: usize,
}

pub fn run(job: &Job<'_>, args: Args, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    use Linalg::*;
    if outputs.iter().all(|output| output.length() == 0) {
        return Ok(());
    }
    let (op, first, [m, n]) = (args.op, &outputs[0].layout.shape, inputs[0].sides());
    let is_vector = inputs.get(1).is_some_and(|b| b.layout.rank() == 1);
    let batch = match op {
        Solve | SolveTriangular | Lstsq => &first[..first.len() - if is_vector { 1 } else { 2 }],
        _ => &inputs[0].layout.shape[..inputs[0].layout.rank() - 2],
    };
    let a = Stack::input(job, &inputs[0], batch)?;
    let b = inputs.get(1).map(|b| if is_vector { b.expanded(1) } else { b.clone() });
    let b = b.map(|b| Stack::input(job, &b, batch)).transpose()?;
    let (count, size, k) = (a.count(), m.min(n), b.as_ref().map_or(0, |b| b.sizes()[1]));
    let out = |index: usize, sizes| Stack::dense(&outputs[index], count, sizes);
    let matrices = |index: usize| out(index, outputs[index].sides());

    // The default rank is defined by a decomposition in float64.
    let is_wide = outputs[0].dtype.part() == DType::F64
        || matches!(op, Lstsq | Pinv | MatrixRank | Eig | Eigvals);
    let dtype = if is_wide { DType::F64 } else { DType::F32 };
    let is_complex = inputs.iter().any(|input| input.dtype.is_complex());
    let dtype = if is_complex { dtype.complex() } else { dtype };
    faults::attempt(job, dtype, batch, |task, effort| match (op, &b) {
        (Solve, Some(b)) => task.solve(effort, &a, b, &out(0, [n, k])),
        (SolveTriangular, Some(b)) => task.solve_triangular(
            effort,
            [&a.with_unit_diagonal(args.unit), b, &out(0, [n, k])],
            args.upper,
        ),
        (Lu, _) => task.factors(&a, &matrices(0), &outputs[1]),
        (Eig | Eigvals, _) => {
            let a = task.balanced(&a)?;
            task.eig(&a, &out(0, [n, 1]).in_units_of(&a), (op == Eig).then(|| matrices(1)))
        }
        (Inv, _) => task.solve(effort, &a, &Stack::identity(count, [n, n]), &matrices(0)),
        (Det | Slogdet, _) => task.determinant(effort, &a, outputs),
        (Cholesky, _) if args.upper => task.cholesky(&a.transposed(), &matrices(0).transposed()),
        (Cholesky, _) => task.cholesky(&a, &matrices(0)),
        (Qr, _) => {
            let a = task.balanced(&a)?;
            task.qr(&a, &matrices(0), &matrices(1).in_units_of(&a))
        }
        (Eigh | Eigvalsh, _) => {
            let a = task.balanced(&a.hermitian())?;
            task.eigh(&a, &out(0, [n, 1]).in_units_of(&a), (op == Eigh).then(|| matrices(1)))
        }
        (Svd | Svdvals, _) => {
            let a = task.balanced(&a)?;
            let values = out(usize::from(op == Svd), [size, 1]).in_units_of(&a);
            task.svd(&a, &values, (op == Svd).then(|| [matrices(0), matrices(2).adjoint()]))
        }
        (MatrixRank, _) => task.matrix_rank(&a, args.tolerance, &outputs[0]),
        (Pinv, _) => task.pinv(&a, args.tolerance, &matrices(0)),
        (Lstsq, Some(b)) => {
            let results = (&out(0, [n, k]), &outputs[1], &outputs[2], &out(3, [size, 1]));
            task.lstsq(&a, b, args.tolerance, results)
        }
        (Solve | SolveTriangular | Lstsq, None) => unreachable!("the table gives them two inputs"),
    })
}

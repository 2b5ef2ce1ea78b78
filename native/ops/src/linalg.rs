//! Solvers and decompositions. Each takes a stack of matrices in its last two axes.

use smallvec::smallvec;
use tandem_base::{DType, Result, Shape, ensure, error, shape};

use crate::{Kernel, Op, Operand, Output, Plan, Request, Writes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linalg {
    Solve,
    /// The integers ask for the upper triangle, and for ones on the diagonal.
    SolveTriangular,
    /// Gives L and U in one matrix, and the row of the input that each row of their product is.
    Lu,
    Inv,
    Det,
    Slogdet,
    /// The integer asks for the upper factor.
    Cholesky,
    /// The integer asks for a square Q.
    Qr,
    /// The integer asks for square U and Vᴴ.
    Svd,
    Svdvals,
    Eigh,
    Eigvalsh,
    Eig,
    Eigvals,
    /// This and those below take a relative tolerance as an optional float.
    Lstsq,
    Pinv,
    MatrixRank,
}

use Linalg::*;

#[derive(Clone, Copy)]
pub struct Args {
    pub op: Linalg,
    /// Whether a Cholesky factor, or a triangle to solve with, is the upper one.
    pub upper: bool,
    /// Whether that triangle has ones on its diagonal, whatever is stored there.
    pub unit: bool,
    /// The share of the largest singular value at or below which the others count as zero, unless
    /// that is left to the kernel.
    pub tolerance: Option<f64>,
}

pub(crate) fn rows() -> Vec<Op> {
    [
        ("solve", 2, Solve),
        ("solveTriangular", 2, SolveTriangular),
        ("lu", 1, Lu),
        ("inv", 1, Inv),
        ("det", 1, Det),
        ("slogdet", 1, Slogdet),
        ("cholesky", 1, Cholesky),
        ("qr", 1, Qr),
        ("svd", 1, Svd),
        ("svdvals", 1, Svdvals),
        ("eigh", 1, Eigh),
        ("eigvalsh", 1, Eigvalsh),
        ("eig", 1, Eig),
        ("eigvals", 1, Eigvals),
        ("lstsq", 2, Lstsq),
        ("pinv", 1, Pinv),
        ("matrixRank", 1, MatrixRank),
    ]
    .map(|(name, inputs, op)| Op {
        name,
        inputs: inputs..=inputs,
        writes: Writes::Dense,
        kernel: Kernel::Linalg(op),
    })
    .into()
}

impl Linalg {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let (batch, [m, n]) = matrices(&request.inputs[0])?;
        let takes_any = matches!(self, Lu | Qr | Svd | Svdvals | Lstsq | Pinv | MatrixRank);
        ensure!(m == n || takes_any, Shape, "the matrix is {m} by {n}, not square");
        let (batch, columns) = match request.inputs.get(1) {
            Some(b) => right_sides(batch, m, b)?,
            None => (Shape::from_slice(batch), None),
        };
        let of = |dtype, each: &[usize]| Output::new(dtype, &[&batch[..], each].concat());
        let dtype = request.inputs.iter().map(|input| floating(input.dtype)).reduce(DType::promote);
        let dtype = dtype.unwrap_or(DType::F64);
        let (float, real) =
            (|each: &[usize]| of(dtype, each), |each: &[usize]| of(dtype.part(), each));
        let solution = || float(&[&[n], columns.as_slice()].concat());
        let size = m.min(n);
        let flag = match self {
            Cholesky | SolveTriangular => request.int(0, "upper")? != 0,
            Qr | Svd => request.int(0, "full")? != 0,
            _ => false,
        };
        let (upper, unit) = (matches!(self, Cholesky | SolveTriangular) && flag, request.flag(1));
        let args = Args { op: self, upper, unit, tolerance: tolerance(request)? };
        let [left, right] = if flag { [m, n] } else { [size; 2] };
        let outputs = match self {
            Solve | SolveTriangular => smallvec![solution()],
            Lu => smallvec![float(&[m, n]), of(DType::I64, &[m])],
            Inv | Cholesky | Pinv => smallvec![float(&[n, m])],
            Det => smallvec![float(&[])],
            Slogdet => smallvec![float(&[]), real(&[])],
            Qr => smallvec![float(&[m, left]), float(&[left, n])],
            Svd => smallvec![float(&[m, left]), real(&[size]), float(&[right, n])],
            Svdvals | Eigvalsh => smallvec![real(&[size])],
            Eigh => smallvec![real(&[n]), float(&[n, n])],
            Eig => smallvec![of(dtype.complex(), &[n]), of(dtype.complex(), &[n, n])],
            Eigvals => smallvec![of(dtype.complex(), &[n])],
            Lstsq => {
                smallvec![solution(), real(columns.as_slice()), of(DType::I64, &[]), real(&[size])]
            }
            MatrixRank => smallvec![of(DType::I64, &[])],
        };
        Ok(Plan { outputs, args: crate::Args::Linalg(args) })
    }
}

fn tolerance(request: &Request<'_>) -> Result<Option<f64>> {
    let Some(&given) = request.floats.first() else { return Ok(None) };
    ensure!(given >= 0.0, Argument, "the tolerance {given} is not zero or more");
    Ok(Some(given))
}

fn floating(dtype: DType) -> DType {
    if dtype.part().is_float() { dtype } else { DType::F64 }
}

fn matrices(operand: &Operand) -> Result<(&[usize], [usize; 2])> {
    (operand.shape().split_last_chunk().map(|(batch, &sizes)| (batch, sizes)))
        .ok_or_else(|| error!(Shape, "{operand} is not a matrix or a stack of matrices"))
}

/// The stack that `b` gives with `batch`, and its columns unless it is a vector.
fn right_sides(batch: &[usize], rows: usize, b: &Operand) -> Result<(Shape, Option<usize>)> {
    let (own, given, columns) = match *b.shape() {
        [given] => (&[][..], given, None),
        _ => matrices(b).map(|(own, [given, columns])| (own, given, Some(columns)))?,
    };
    ensure!(given == rows, Shape, "the matrix has {rows} rows, but the right side has {given}");
    Ok((shape::broadcast(batch, own)?, columns))
}

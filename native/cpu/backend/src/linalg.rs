use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_linalg as kernels;
use tandem_ops::linalg::{Args, Linalg};

pub fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    out: &mut [ViewMut<'_>],
) -> Result<()> {
    // An empty stack can still be long, and nothing has to be done for any of it.
    if out.iter().all(|output| output.length() == 0) {
        return Ok(());
    }
    let (a, Args { op, upper, unit, tolerance }) = (&inputs[0], *args);
    match op {
        Linalg::Solve => kernels::solve(context, a, &inputs[1], &out[0]),
        Linalg::SolveTriangular => {
            kernels::solve_triangular(context, [a, &inputs[1]], upper, unit, &out[0])
        }
        Linalg::Lu => kernels::lu(context, a, &out[0], &out[1]),
        Linalg::Eig | Linalg::Eigvals => kernels::eig(context, a, &out[0], out.get(1)),
        Linalg::Inv => kernels::inv(context, a, &out[0]),
        Linalg::Det => kernels::det(context, a, &out[0]),
        Linalg::Slogdet => kernels::slogdet(context, a, &out[0], &out[1]),
        Linalg::Cholesky => kernels::cholesky(context, a, upper, &out[0]),
        Linalg::Qr => kernels::qr(context, a, &out[0], &out[1]),
        Linalg::Svd => kernels::svd(context, a, &out[1], Some([&out[0], &out[2]])),
        Linalg::Svdvals => kernels::svd(context, a, &out[0], None),
        Linalg::Eigh | Linalg::Eigvalsh => kernels::eigh(context, a, &out[0], out.get(1)),
        Linalg::Lstsq => {
            kernels::lstsq(context, a, &inputs[1], tolerance, [0, 1, 2, 3].map(|i| &out[i]))
        }
        Linalg::Pinv => kernels::pinv(context, a, tolerance, &out[0]),
        Linalg::MatrixRank => kernels::matrix_rank(context, a, tolerance, &out[0]),
    }
}

//! What rests on the singular values that count.

use tandem_base::{DType, Result, Scalar};

use super::Task;
use super::groups::Groups;
use super::stack::{Stack, absent};
use crate::kernels::map;
use crate::kernels::tensor::Tensor;

/// As the CPU's `RankRule`.
struct RankRule {
    floor: f64,
    ceiling: f64,
    error: f64,
}

impl RankRule {
    fn new(a: &Stack, tolerance: Option<f64>) -> Self {
        let ([m, n], dtype) = (a.sizes(), a.tensor.dtype.part());
        let is_narrow = dtype.is_float() && dtype != DType::F64;
        let epsilon = if is_narrow { f32::EPSILON.into() } else { f64::EPSILON };
        let [floor, ceiling] =
            [f64::EPSILON, epsilon].map(|epsilon| tolerance.unwrap_or(m.max(n) as f64 * epsilon));
        Self { floor, ceiling, error: 16.0 * epsilon }
    }
}

/// `a = u × diag(values) × vᴴ`, in the units of `a`.
struct Svd {
    a: Stack,
    u: Stack,
    values: Stack,
    v: Stack,
}

impl Task<'_> {
    pub fn matrix_rank(self, a: &Stack, tolerance: Option<f64>, ranks: &Tensor) -> Result<()> {
        let rule = RankRule::new(a, tolerance);
        self.keep(&self.thin_svd(a, rule.floor < rule.ceiling)?, rule, ranks, false)
    }

    pub fn pinv(self, a: &Stack, tolerance: Option<f64>, out: &Stack) -> Result<()> {
        let (svd, rule) = (self.thin_svd(a, true)?, RankRule::new(a, tolerance));
        // NumPy's `pinv` keeps smaller values than its `lstsq` and `matrix_rank`.
        let rule = RankRule { floor: tolerance.unwrap_or(rule.floor.min(1e-15)), ..rule };
        self.keep(&svd, rule, &absent(), true)?;
        self.transfer(&self.product(&svd.v, &svd.u.adjoint())?.in_units_of(&svd.a), out)
    }

    pub fn lstsq(
        self,
        a: &Stack,
        b: &Stack,
        tolerance: Option<f64>,
        (solution, residuals, ranks, values): (&Stack, &Tensor, &Tensor, &Stack),
    ) -> Result<()> {
        let (svd, [m, k]) = (self.thin_svd(a, true)?, b.sizes());
        self.transfer(&svd.values, &values.in_units_of(&svd.a))?;
        self.keep(&svd, RankRule::new(a, tolerance), ranks, true)?;
        let weights = self.product(&svd.u.adjoint(), b)?;
        self.transfer(&self.product(&svd.v, &weights)?.in_units_of(&svd.a), solution)?;
        let fit = self.product(&svd.u, &weights)?;
        Groups::of_lines(self, self.count * k, m)
            .launch(kernel!("residuals", "group"), |arguments| {
                arguments.stacks([b, &fit]).operands([residuals]).words([m, k])
            })
    }

    fn thin_svd(self, a: &Stack, wants_vectors: bool) -> Result<Svd> {
        let (a, [m, n]) = (self.balanced(a)?, a.sizes());
        let (values, width) = (self.real_column(m.min(n))?, usize::from(wants_vectors) * m.min(n));
        let (u, v) = (self.columns([m, width])?, self.columns([n, width])?);
        self.svd(&a, &values, wants_vectors.then(|| [u.clone(), v.clone()]))?;
        Ok(Svd { a, u, values, v })
    }

    /// Counts the values that are not zero. With `inverts`, it makes `v × uᴴ` the pseudoinverse.
    fn keep(self, svd: &Svd, rule: RankRule, ranks: &Tensor, inverts: bool) -> Result<()> {
        let (Svd { a, u, values, v }, [m, n]) = (svd, svd.a.sizes());
        if !ranks.is_number() {
            map::copy(self.job, &Tensor::number(Scalar::Int(0)), ranks)?;
        }
        let groups = Groups::of_lines(self, self.count * m.min(n), m * n);
        groups.launch(kernel!("rank", "group"), |arguments| {
            let arguments = arguments.stacks([a, u, values, v]).operands([ranks]);
            let arguments = arguments.words([m, n, m.min(n), usize::from(inverts)]);
            arguments.float(rule.floor).float(rule.ceiling).float(rule.error)
        })
    }
}

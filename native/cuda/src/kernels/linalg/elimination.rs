//! What rests on LU and Cholesky factors.

use tandem_base::{DType, Result};

use super::Task;
use super::faults::Effort;
use super::groups::{Cost, Groups, area_of};
use super::stack::{Stack, absent};
use crate::kernels::job::{Arguments, WARP};
use crate::kernels::tensor::Tensor;

impl Task<'_> {
    pub fn solve(self, effort: Effort, a: &Stack, b: &Stack, x: &Stack) -> Result<()> {
        self.eliminate(effort, [a, b, x], false, &[])
    }

    /// A lower triangle is an upper one, read from its last element.
    pub fn solve_triangular(
        self,
        effort: Effort,
        [a, b, x]: [&Stack; 3],
        upper: bool,
    ) -> Result<()> {
        if upper {
            return self.eliminate(effort, [&a.upper(), b, x], true, &[]);
        }
        let a = a.upside_down().transposed().upside_down().transposed();
        self.solve_triangular(effort, [&a, &b.upside_down(), &x.upside_down()], true)
    }

    /// `order` gets the row of `a` that each row of the factors' product is.
    pub fn factors(self, a: &Stack, factors: &Stack, order: &Tensor) -> Result<()> {
        let sizes @ [m, n] = a.sizes();
        let (size, groups) = (m.min(n), Groups::of_matrices(self, sizes, area_of(sizes)));
        let updates = m as f64 * n as f64 * size as f64 / 3.0;
        let rows = if size == 0 {
            absent()
        } else if groups.are_slower(Cost { updates, library: 50 + 3 * size }) {
            let copy = self.copied(a)?;
            let rows = self.getrf(&copy)?;
            self.transfer(&copy, factors).map(|()| rows)?
        } else {
            let rows = self.job.temporary(DType::I64, &[self.count, size])?;
            groups.launch(kernel!("factors", "group"), |arguments| {
                arguments.stacks([a, factors]).operands([&rows]).words(sizes)
            })?;
            rows
        };
        self.order(&rows, order, [m, size, 0])
    }

    /// The sizes are as in the template.
    fn order(self, rows: &Tensor, order: &Tensor, sizes: [usize; 3]) -> Result<()> {
        let arguments =
            Arguments::default().operands([rows, order]).words([self.count]).words(sizes);
        let template = crate::launch::Template { name: "linalg/order", ..template!("order") };
        self.job.launch(template, format_args!(""), self.count * WARP, arguments)
    }

    /// The results are the determinants, or else their signs and the logarithms of their magnitudes.
    pub fn determinant(self, effort: Effort, a: &Stack, results: &[Tensor]) -> Result<()> {
        let none = self.columns([a.sizes()[0], 0])?;
        self.eliminate(effort, [a, &none, &none], false, results)
    }

    fn eliminate(
        self,
        effort: Effort,
        [a, b, x]: [&Stack; 3],
        is_upper: bool,
        results: &[Tensor],
    ) -> Result<()> {
        let [n, k] = b.sizes();
        let mut shifts = absent();
        let (pivots, rows) = if effort == Effort::Plain {
            self.lu([a, b, x], is_upper)?
        } else {
            let (a, b, scaled) = (self.copied(a)?, self.copied(b)?, self.columns([n, k])?);
            let exponents = self.job.temporary(DType::I32, &[self.count, n + k])?;
            shifts = self.job.temporary(DType::I64, &[self.count])?;
            let scale = |b: &Stack, undoes: usize| {
                let groups = Groups::of_matrices(self, [n, n + k], area_of([n, 4]));
                groups.launch(kernel!("scales", "group"), |arguments| {
                    arguments.stacks([&a, b]).operands([&exponents, &shifts]).words([n, k, undoes])
                })
            };
            scale(&b, 0)?;
            let found = self.lu([&a, &b, &scaled], is_upper)?;
            scale(&scaled, 1)?;
            self.transfer(&scaled, x)?;
            found
        };

        let none = absent();
        let results = match results {
            [determinant] => [determinant, &none, &none],
            [sign, logarithm] => [&none, sign, logarithm],
            _ => [&none; 3],
        };
        // A group of one crew suits any length.
        let groups = Groups::of_lines(self, self.count, n.min(1024));
        groups.launch(kernel!("pivots", "group"), |arguments| {
            let arguments =
                arguments.stacks([&pivots]).operands([&rows, &shifts]).operands(results);
            arguments.status(self).words([
                n,
                usize::from(k > 0),
                usize::from(effort == Effort::Plain),
            ])
        })
    }

    /// Solves for `x`. It gives the pivots, and the exchanges of rows unless their signs hold those.
    fn lu(self, [a, b, x]: [&Stack; 3], is_upper: bool) -> Result<(Stack, Tensor)> {
        let [n, k] = b.sizes();
        let groups = Groups::of_matrices(self, [n, n + k], area_of([n, n + k + 1]));
        let updates = (n as f64).powi(2) * (if is_upper { 1 } else { n / 3 } + k) as f64;
        if groups.are_slower(Cost { updates, library: 50 + if is_upper { n } else { 3 * n } }) {
            let factors = self.copied(a)?;
            // An upper triangle is its own factors, without exchanges.
            let rows = if is_upper {
                let rows = self.job.temporary(DType::I64, &[self.count, n])?;
                self.order(&absent(), &rows, [n, 0, 1]).map(|()| rows)?
            } else {
                self.getrf(&factors)?
            };
            if k > 0 {
                let sides = self.copied(b)?;
                self.getrs(&factors, &rows, &sides)?;
                self.transfer(&sides, x)?;
            }
            return Ok((factors.diagonal(), rows));
        }
        let pivots = self.columns([n, 1])?;
        groups.launch(kernel!("lu", "group"), |arguments| {
            arguments.stacks([a, b, x, &pivots]).words([n, k, usize::from(is_upper)])
        })?;
        Ok((pivots, absent()))
    }

    /// Reads only the lower triangle.
    pub fn cholesky(self, a: &Stack, factor: &Stack) -> Result<()> {
        let sizes @ [n, _] = a.sizes();
        let groups = Groups::of_matrices(self, sizes, area_of([n, n + 1]));
        if groups.are_slower(Cost { updates: (n as f64).powi(3) / 4.0, library: 30 + n / 2 }) {
            let copy = self.copied(&a.hermitian())?;
            self.potrf(&copy)?;
            return self.transfer(&copy.lower(), factor);
        }
        groups.launch(kernel!("cholesky", "group"), |arguments| {
            arguments.stacks([&a.lower(), factor]).status(self).words([n])
        })
    }
}

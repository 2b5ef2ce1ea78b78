//! What rests on LU and Cholesky factors.

use tandem_base::{DType, Result};

use super::Task;
use super::faults::Effort;
use super::groups::{Cost, Groups, area_of};
use super::stack::{Stack, absent};
use crate::kernels::tensor::Tensor;

impl Task<'_> {
    pub fn solve(self, effort: Effort, a: &Stack, b: &Stack, x: &Stack) -> Result<()> {
        self.eliminate(effort, [a, b, x], &[])
    }

    /// The results are the determinants, or else their signs and the logarithms of their magnitudes.
    pub fn determinant(self, effort: Effort, a: &Stack, results: &[Tensor]) -> Result<()> {
        let none = self.columns([a.sizes()[0], 0])?;
        self.eliminate(effort, [a, &none, &none], results)
    }

    fn eliminate(self, effort: Effort, [a, b, x]: [&Stack; 3], results: &[Tensor]) -> Result<()> {
        let [n, k] = b.sizes();
        let mut shifts = absent();
        let (pivots, rows) = if effort == Effort::Plain {
            self.lu([a, b, x])?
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
            let found = self.lu([&a, &b, &scaled])?;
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
    fn lu(self, [a, b, x]: [&Stack; 3]) -> Result<(Stack, Tensor)> {
        let [n, k] = b.sizes();
        let groups = Groups::of_matrices(self, [n, n + k], area_of([n, n + k + 1]));
        let updates = (n as f64).powi(2) * (n / 3 + k) as f64;
        if groups.are_slower(Cost { updates, library: 50 + 3 * n }) {
            let factors = self.copied(a)?;
            let rows = self.getrf(&factors)?;
            if k > 0 {
                let sides = self.copied(b)?;
                self.getrs(&factors, &rows, &sides)?;
                self.transfer(&sides, x)?;
            }
            return Ok((factors.diagonal(), rows));
        }
        let pivots = self.columns([n, 1])?;
        groups.launch(kernel!("lu", "group"), |arguments| {
            arguments.stacks([a, b, x, &pivots]).words([n, k])
        })?;
        Ok((pivots, absent()))
    }

    /// Reads only the lower triangle.
    pub fn cholesky(self, a: &Stack, factor: &Stack) -> Result<()> {
        let sizes @ [n, _] = a.sizes();
        let groups = Groups::of_matrices(self, sizes, area_of([n, n + 1]));
        if groups.are_slower(Cost { updates: (n as f64).powi(3) / 4.0, library: 30 + n / 2 }) {
            let copy = self.copied(a)?;
            self.potrf(&copy)?;
            return self.transfer(&copy.lower(), factor);
        }
        groups.launch(kernel!("cholesky", "group"), |arguments| {
            arguments.stacks([&a.lower(), factor]).status(self).words([n])
        })
    }
}

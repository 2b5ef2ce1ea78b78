//! Divide and conquer for bidiagonal and tridiagonal matrices, after Gu and Eisenstat.
//!
//! `d` and `e` are as in [`crate::iteration`]. The values alone need only the first and last rows of
//! each part's V, which makes the work quadratic.

use crate::block::BlockMut;
use crate::field::{Field, take_words};
use crate::iteration;
use crate::merge::Merge;
use crate::parallel::{join, work};
use crate::real::Real;
use crate::rotation::Rotation;
use crate::secular::Values;
use crate::stack::Fault;
use crate::vectors::{power_of_two, set_identity, sort};

/// Up to this many values, QR iteration is as quick.
const LEAF: usize = 25;

/// Which rows of the vectors are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    All,
    /// The first and the last of V.
    Ends,
    /// As `Ends`, but nothing needs those of the whole.
    None,
}

/// The scratch space for `n` values. It holds that of two parts side by side.
fn part_room(n: usize, rows: Rows) -> usize {
    n.saturating_mul(if rows == Rows::All { (2 * n).next_multiple_of(16) + 128 } else { 128 })
}

pub fn room(n: usize, has_vectors: bool) -> usize {
    part_room(n, if has_vectors { Rows::All } else { Rows::Ends }) + (2 * n).next_multiple_of(16)
}

/// Leaves the values in `d`: eigenvalues rising, and singular values falling. `sides` get their
/// vectors, which are U and V, or V alone for eigenvalues. Without any it finds only the values.
pub fn decompose<T: Field>(
    kind: Values,
    band: [&mut [f64]; 2],
    sides: &mut [BlockMut<'_, T>],
    scratch: &mut [T],
) -> Result<(), Fault> {
    let scratch = bytemuck::cast_slice_mut(scratch);
    match sides {
        [u, v] => decompose_real(kind, band, &mut [u.as_real(), v.as_real()], scratch),
        [v] => decompose_real(kind, band, &mut [v.as_real()], scratch),
        _ => decompose_real(kind, band, &mut [], scratch),
    }?;
    sides.iter_mut().for_each(BlockMut::widen_real);
    Ok(())
}

fn decompose_real<T: Real>(
    kind: Values,
    [d, e]: [&mut [f64]; 2],
    sides: &mut [BlockMut<'_, T>],
    mut scratch: &mut [T],
) -> Result<(), Fault> {
    let n = d.len();
    sides.iter_mut().for_each(|side| set_identity(side.all()));
    match sides {
        [] if n <= LEAF => iteration::solve(kind, [d, e], [None, None], scratch)?,
        [] => {
            let (ends, scratch) = scratch.split_at_mut((2 * n).next_multiple_of(16));
            let v = BlockMut::dense(ends, 2, n);
            Part { kind, d, e, u: None, v, rows: Rows::None }.solve(scratch)?;
        }
        [others @ .., v] => {
            let u = others.first_mut().map(BlockMut::all);
            Part { kind, d, e, u, v: v.all(), rows: Rows::All }.solve(scratch)?;
        }
    }
    sort(d, kind == Values::Eigen, sides, take_words(&mut scratch, n));
    Ok(())
}

/// A block on the diagonal. If `v` has more columns than there are values, the block has one more
/// column than rows, and the last of `v` becomes its null vector.
struct Part<'a, T> {
    kind: Values,
    d: &'a mut [f64],
    e: &'a mut [f64],
    u: Option<BlockMut<'a, T>>,
    v: BlockMut<'a, T>,
    rows: Rows,
}

impl<T: Real> Part<'_, T> {
    fn solve(mut self, mut scratch: &mut [T]) -> Result<(), Fault> {
        let (kind, n) = (self.kind, self.d.len());
        if n <= LEAF {
            return self.iterate(scratch);
        }
        // The second block starts at `at`.
        let (middle, at) = (n / 2, n / 2 + usize::from(kind == Values::Singular));
        let joint = self.e[at - 1];
        let pivot = if kind == Values::Eigen {
            // The matrix is two blocks and a term of rank one.
            self.d[at - 1..=at].iter_mut().for_each(|d| *d -= joint.abs());
            joint
        } else {
            // Without its middle row, the matrix is two blocks.
            std::mem::take(&mut self.d[middle])
        };
        self.solve_halves(middle, at, scratch)?;

        let Self { d, u, mut v, rows, .. } = self;
        let most = d.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        let (unit, weights) = if kind == Values::Eigen {
            let unit = power_of_two::<f64>(most.max(2.0 * joint.abs()));
            let weight = (joint.abs() / unit).sqrt();
            (unit, [weight, weight * joint.signum()])
        } else {
            let unit = power_of_two::<f64>(most.max(pivot.abs()).max(joint.abs()));
            (unit, [pivot / unit, joint / unit])
        };
        // It is made of the last row of the first block's V, and the first row of the second's.
        let z: &mut [f64] = take_words(&mut scratch, v.sizes()[1]);
        for (j, z) in z.iter_mut().enumerate() {
            let block = usize::from(j >= at);
            *z = weights[block]
                * match rows {
                    Rows::All => v[(at - 1 + block, j)].wide(),
                    _ => std::mem::take(&mut v[(1 - block, j)]).wide(),
                };
        }
        if z.len() > n {
            // Of the null vectors of the two blocks, one mixture is still a null vector.
            let rotation;
            (rotation, z[middle]) = Rotation::onto_first(z[middle], z[n]);
            rotation.turn_columns(&mut v, middle, n);
        }
        let sides = [u, Some(v.into_part(.., ..n))];
        Merge { kind, d, z: &mut z[..n], sides, at, rows }.run(unit, scratch);
        Ok(())
    }

    /// The first has the values before `middle`, and the second those from `at` on.
    fn solve_halves(&mut self, middle: usize, at: usize, scratch: &mut [T]) -> Result<(), Fault> {
        let (kind, n) = (self.kind, self.d.len());
        let rows = if self.rows == Rows::All { Rows::All } else { Rows::Ends };
        let ((d, later_d), (e, later_e)) = (self.d.split_at_mut(at), self.e.split_at_mut(at));
        let [u, _, _, later_u] = match &mut self.u {
            Some(u) => u.all().quarters(at, at).map(Some),
            None => [None, None, None, None],
        };
        let [v, later_v] = if rows == Rows::All {
            let [v, _, _, later] = self.v.all().quarters(at, at);
            [v, later]
        } else {
            self.v.all().split_columns(at)
        };
        let u = u.map(|u| u.into_part(..middle, ..middle));
        let first = Part { kind, d: &mut d[..middle], e, u, v, rows };
        let second = Part { kind, d: later_d, e: later_e, u: later_u, v: later_v, rows };
        let (own, later) = scratch.split_at_mut(part_room(middle, rows));
        // An iteration takes a hundred cycles for each pair of values.
        let [first, second] = join(work([n, n, 400]), || first.solve(own), || second.solve(later));
        first.and(second)
    }

    fn iterate(self, scratch: &mut [T]) -> Result<(), Fault> {
        let Self { kind, d, e, u, mut v, rows } = self;
        let (n, columns) = (d.len(), v.sizes()[1]);
        if rows != Rows::All {
            v.fill(T::ZERO);
            (v[(0, 0)], v[(1, columns - 1)]) = (T::ONE, T::ONE);
        }
        if columns > n {
            // Rotations chase the last column up and out of the matrix.
            let mut bulge = e[n - 1];
            for i in (0..n).rev() {
                let rotation;
                (rotation, d[i]) = Rotation::onto_first(d[i], bulge);
                rotation.turn_columns(&mut v, i, n);
                if i > 0 {
                    (e[i - 1], bulge) = rotation.of(e[i - 1], 0.0);
                }
            }
        }
        iteration::solve(kind, [d, e], [u, Some(v)], scratch)
    }
}

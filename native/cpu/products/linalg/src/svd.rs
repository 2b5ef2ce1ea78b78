//! The singular value decomposition of one matrix.

use tandem_factor::{BlockMut, IntoConst, Reborrow, ReborrowMut, block};
use tandem_gemm::{Matrix, carve, in_lines};

use crate::columns::{balance, load};
use crate::householder::Reflections;
use crate::reduction::Padded;
use crate::stack::Fault;
use crate::vectors::{set_identity, sort};
use crate::{divide, iteration};

/// Which singular vectors to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vectors {
    None,
    Thin,
    Full,
}

impl Vectors {
    /// How many columns U and V have.
    pub fn counts(self, [m, n]: [usize; 2]) -> [usize; 2] {
        match self {
            Self::None => [0, 0],
            Self::Thin => [m.min(n); 2],
            Self::Full => [m, n],
        }
    }
}

/// `a = unit × u × diag(s) × vᵀ`, with the largest singular value first.
pub struct Svd<'a> {
    pub u: &'a mut [f64],
    pub s: &'a mut [f64],
    pub v: &'a mut [f64],
    pub unit: f64,
}

type ValuesTest<'a> = &'a dyn Fn(&[f64]) -> bool;

/// How to decompose each matrix of a stack. A wide one is transposed.
pub struct Decomposer {
    sizes: [usize; 2],
    vectors: Vectors,
    /// Whether it is so tall that it pays to decompose the triangle of its QR factors instead.
    starts_with_qr: bool,
    /// U, the singular values and V.
    results: [usize; 3],
    room: [usize; 7],
}

impl Decomposer {
    pub fn new([rows, columns]: [usize; 2], vectors: Vectors) -> Self {
        let sizes @ [m, n] = [rows.max(columns), rows.min(columns)];
        let ([left, right], starts_with_qr) = (vectors.counts(sizes), m / 5 > n / 3);
        let core = if starts_with_qr { [n, n] } else { sizes };
        let [padded, for_reduction] = Padded::room(core);
        let [grams, for_reflections] = Reflections::room(sizes, left);
        let [tall, tall_grams] = if starts_with_qr { [m * n, grams] } else { [0, 0] };
        let scratch = for_reduction.max(for_reflections).max(divide::room(right));
        Self {
            sizes,
            vectors,
            starts_with_qr,
            results: in_lines([m * left, n, n * right]),
            room: in_lines([tall, tall_grams, padded, n * right, grams, 2 * n, scratch]),
        }
    }

    pub fn length(&self) -> usize {
        self.results.iter().chain(&self.room).sum()
    }

    pub fn run<'a>(&self, a: Matrix<'_>, room: &'a mut [f64]) -> Result<Svd<'a>, Fault> {
        self.run_with(a, room, None)
    }

    /// Shows the singular values to `needs_vectors`, and finds the vectors only if it asks for them.
    pub fn run_with<'a>(
        &self,
        a: Matrix<'_>,
        room: &'a mut [f64],
        needs_vectors: Option<ValuesTest<'_>>,
    ) -> Result<Svd<'a>, Fault> {
        let ([m, n], is_wide) = (self.sizes, a.rows() < a.columns());
        let (results, room) = room.split_at_mut(self.results.iter().sum());
        let [u, s, v] = carve(results, self.results);
        let [tall, tall_grams, core, right, grams, band, scratch] = carve(room, self.room);
        let (a, s) = (if is_wide { a.transposed() } else { a }, &mut s[..n]);

        let mut core = Padded::zeros(core, [if self.starts_with_qr { n } else { m }, n]);
        let (unit, qr) = if self.starts_with_qr {
            let unit = balance(load(a, tall))?;
            (unit, Some(Reflections::qr(block(tall, m, n), core.block(), tall_grams, scratch)))
        } else {
            core.assign(a);
            (balance(core.elements)?, None)
        };
        let ([d, e], steps) = (carve(band, [n, n]), n.saturating_sub(1));
        let mut right = (self.vectors != Vectors::None).then(|| block(right, steps, steps));
        core.bidiagonalize([d, e], right.as_mut().map(|right| right.rb_mut()), scratch);

        if right.is_none() || needs_vectors.is_some() {
            s.copy_from_slice(d);
            scratch[..steps].copy_from_slice(&e[..steps]);
            iteration::singular_values([s, scratch], &mut [])?;
            sort(s, &mut [], |value| -value);
        }
        if let Some(right) = right.filter(|_| needs_vectors.is_none_or(|needs| needs(s))) {
            let (mut u, mut v) = (block(u, m, self.vectors.counts([m, n])[0]), block(v, n, n));
            set_identity(u.rb_mut());
            set_identity(v.rb_mut());
            s.copy_from_slice(d);
            divide::singular_vectors([s, e], [corner(&mut u, n, n), v.rb_mut()], scratch)?;
            sort(s, &mut [corner(&mut u, n, n), v.rb_mut()], |value| -value);

            Reflections::new(right.rb(), grams, scratch)
                .apply(v.subrows_mut(n - steps, steps), scratch);
            let left = Reflections::new(core.block().into_const(), grams, scratch);
            if let Some(qr) = qr {
                left.apply(corner(&mut u, n, n), scratch);
                qr.apply(u, scratch);
            } else {
                left.apply(u, scratch);
            }
        }
        let (u, v) = if is_wide { (v, u) } else { (u, v) };
        Ok(Svd { u, s, v, unit })
    }
}

fn corner<'a>(a: &'a mut BlockMut<'_>, rows: usize, columns: usize) -> BlockMut<'a> {
    a.rb_mut().get_mut(..rows, ..columns)
}

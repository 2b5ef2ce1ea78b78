//! The singular value decomposition of one matrix.

use tandem_gemm::{Matrix, carve, in_lines};

use crate::block::{Block, BlockMut};
use crate::columns::{Columns, balance};
use crate::divide::{self, decompose};
use crate::field::{Field, room_for_words, take_words};
use crate::householder::{Applied, Reflections};
use crate::parallel::{in_columns, work};
use crate::reduction::Padded;
use crate::secular::Values;
use crate::stack::Fault;
use crate::vectors::set_identity;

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

/// `a = unit × u × diag(s) × vᴴ`, with the largest singular value first.
pub struct Svd<'a, T> {
    pub u: Columns<'a, T>,
    pub s: &'a mut [f64],
    pub v: Columns<'a, T>,
    pub unit: f64,
}

/// How to decompose each matrix of a stack. Of a wide one it takes the adjoint.
pub struct Decomposer {
    sizes: [usize; 2],
    vectors: Vectors,
    /// Whether it is so tall that it pays to decompose the triangle of its QR factors instead.
    starts_with_qr: bool,
    room: [usize; 9],
}

impl Decomposer {
    /// It will solve for at most `sides` right sides, for which it needs vectors.
    pub fn new<T: Field>([rows, columns]: [usize; 2], vectors: Vectors, sides: usize) -> Self {
        let sizes @ [m, n] = [rows.max(columns), rows.min(columns)];
        let ([left, right], starts_with_qr) = (vectors.counts(sizes), m / 5 > n / 3);
        let [core, for_reduction] = Padded::<T>::room(if starts_with_qr { [n, n] } else { sizes });
        let [grams, for_reflections] = Reflections::<T>::room(sizes, left.max(sides));
        let [tall, tall_grams] =
            if starts_with_qr { [Columns::<T>::room(sizes), grams] } else { [0, 0] };
        let scratch = for_reduction.max(for_reflections).max(divide::room(n, right > 0));
        let [u, v] = [[m, left], [n, right]].map(Columns::<T>::room);
        let band = 4 * room_for_words::<T>(n);
        let room = in_lines([tall, tall_grams, core, v, grams, band, u, v, scratch]);
        Self { sizes, vectors, starts_with_qr, room }
    }

    pub fn length(&self) -> usize {
        self.room.iter().sum()
    }

    pub fn reduce<'a, T: Field>(
        &self,
        a: Matrix<'_>,
        room: &'a mut [T],
    ) -> Result<Bidiagonal<'a, T>, Fault> {
        let ([m, n], is_wide) = (self.sizes, a.rows() < a.columns());
        let [tall, tall_grams, core, right, grams, mut band, u, v, scratch] =
            carve(room, self.room);
        let a = if is_wide { a.transposed() } else { a };
        let mut core = Padded::new(core, [if self.starts_with_qr { n } else { m }, n]);
        let (unit, qr) = if self.starts_with_qr {
            let mut tall = Columns::of(a, tall).into_block();
            if is_wide {
                tall.conjugate();
            }
            (balance(tall.all())?, Some(Reflections::qr(tall, core.block(), tall_grams, scratch)))
        } else {
            core.columns.load(a, 0);
            if is_wide {
                core.block().conjugate();
            }
            (balance(core.block())?, None)
        };
        let [d, e, s, spare] = [(); 4].map(|()| take_words(&mut band, n));
        let [left_count, right_count] = self.vectors.counts([m, n]);
        let mut right = Columns::new(right, [right_count.saturating_sub(1); 2]).into_block();
        core.bidiagonalize([d, e], (right_count > 0).then(|| right.all()), scratch);
        Ok(Bidiagonal {
            is_wide,
            factors: Factors {
                qr,
                left: core.into_block(),
                right: right.into_read(),
                grams,
                scratch,
            },
            band: [d, e],
            spare,
            svd: Svd {
                u: Columns::new(u, [m, left_count]),
                s,
                v: Columns::new(v, [n, right_count]),
                unit,
            },
        })
    }
}

/// The reflections of `a = Q × B × Pᴴ`. Q is those of `qr`, and then `left`.
struct Factors<'a, T> {
    qr: Option<Reflections<'a, T>>,
    left: Block<'a, T>,
    /// Without their first row.
    right: Block<'a, T>,
    grams: &'a mut [T],
    scratch: &'a mut [T],
}

impl<T: Field> Factors<'_, T> {
    /// `c = Q × c`, or `Qᴴ × c`.
    fn apply_left(&mut self, mut c: BlockMut<'_, T>, how: Applied) {
        if let Some(qr) = self.qr.as_ref().filter(|_| how == Applied::Adjoint) {
            qr.apply(c.all(), how, self.scratch);
        }
        let own = c.part(..self.left.sizes()[0], ..);
        Reflections::new(self.left, self.grams, self.scratch).apply(own, how, self.scratch);
        if let Some(qr) = self.qr.as_ref().filter(|_| how != Applied::Adjoint) {
            qr.apply(c, how, self.scratch);
        }
    }

    /// The same with P.
    fn apply_right(&mut self, c: BlockMut<'_, T>, how: Applied) {
        let below = c.sizes()[0] - self.right.sizes()[0];
        let reflections = Reflections::new(self.right, self.grams, self.scratch);
        reflections.apply(c.into_part(below.., ..), how, self.scratch);
    }
}

/// A matrix that has been reflected to two diagonals, B.
pub struct Bidiagonal<'a, T> {
    is_wide: bool,
    factors: Factors<'a, T>,
    band: [&'a [f64]; 2],
    spare: &'a mut [f64],
    /// Of the adjoint, if it is wide.
    svd: Svd<'a, T>,
}

impl<'a, T: Field> Bidiagonal<'a, T> {
    fn decompose(&mut self, has_vectors: bool) -> Result<(), Fault> {
        let (Svd { u, s, v, .. }, n) = (&mut self.svd, self.band[0].len());
        s.copy_from_slice(self.band[0]);
        self.spare.copy_from_slice(self.band[1]);
        let sides: &mut [_] =
            if has_vectors { &mut [u.block().into_part(..n, ..n), v.block()] } else { &mut [] };
        decompose(Values::Singular, [s, self.spare], sides, self.factors.scratch)
    }

    /// The singular values, and their unit.
    pub fn values(&mut self) -> Result<(&mut [f64], f64), Fault> {
        self.decompose(false).map(|()| (&mut *self.svd.s, self.svd.unit))
    }

    pub fn into_svd(mut self) -> Result<Svd<'a, T>, Fault> {
        set_identity(self.svd.u.block());
        self.decompose(true)?;
        let Svd { mut u, s, mut v, unit } = self.svd;
        self.factors.apply_right(v.block(), Applied::Plain);
        self.factors.apply_left(u.block(), Applied::Corner);
        let (u, v) = if self.is_wide { (v, u) } else { (u, v) };
        Ok(Svd { u, s, v, unit })
    }

    /// Solves least squares for a matrix of full rank. `x` has the rows of its longer side, and
    /// starts with the right sides. It ends with the solutions, and below those of a tall matrix a
    /// reflection of the residuals.
    pub fn solve(mut self, mut x: BlockMut<'_, T>) {
        let ([d, e], is_wide, share) = (self.band, self.is_wide, self.svd.unit.recip());
        let (n, [_, columns]) = (d.len(), x.sizes());
        if is_wide {
            x.part(n.., ..).fill(T::ZERO);
            self.factors.apply_right(x.part(..n, ..), Applied::Adjoint);
        } else {
            self.factors.apply_left(x.all(), Applied::Adjoint);
        }
        in_columns(x.part(..n, ..), work([n, columns, 100]), |part, mut x| {
            for column in 0..part.len() {
                let (x, mut known) = (x.column(column), T::Wide::ZERO);
                for step in 0..n {
                    let i = if is_wide { step } else { n - 1 - step };
                    let joint = if step == 0 { 0.0 } else { e[i - usize::from(is_wide)] };
                    known = (x[i].wide().scaled(share) - known.scaled(joint)).over(Field::of(d[i]));
                    x[i] = known.to();
                }
            }
        });
        if is_wide {
            self.factors.apply_left(x, Applied::Plain);
        } else {
            self.factors.apply_right(x.part(..n, ..), Applied::Plain);
        }
    }
}

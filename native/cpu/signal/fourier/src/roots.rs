//! The roots of unity of a high order, from two tables of about its square root.

use std::f64::consts::TAU;

use num_complex::{Complex, Complex64};
use tandem_base::Result;
use tandem_base::view::{Context, Scratch};

use crate::float::Float;
use crate::vector::{Loop, Vector, dispatch, multiply_with};

/// So many roots in a row are one root times a fixed table.
const GROUP: usize = 32;

/// exp(∓2πi `index` / `order`), for an index below the order.
pub fn root(index: usize, order: usize, inverse: bool) -> Complex64 {
    // An angle errs by its size, so it is measured from the nearest quarter turn.
    let quarters = (8 * index + order) / (2 * order);
    let rest = (4 * index) as f64 - (quarters * order) as f64;
    let (sin, cos) = (TAU * rest / (4 * order) as f64).sin_cos();
    let (re, im) = [(cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos)][quarters % 4];
    Complex::new(re, if inverse { im } else { -im })
}

pub struct Roots {
    shift: u32,
    low: Scratch<Complex64>,
    high: Scratch<Complex64>,
}

impl Roots {
    pub fn new(context: Context<'_>, order: usize, inverse: bool) -> Result<Self> {
        let shift = order.ilog2() / 2;
        let table = |count: usize, shift: u32| -> Result<_> {
            let mut table = context.scratch(count)?;
            for (index, value) in table.iter_mut().enumerate() {
                *value = root(index << shift, order, inverse);
            }
            Ok(table)
        };
        let high = table(order.div_ceil(1 << shift), shift)?;
        Ok(Self { shift, low: table(1 << shift, 0)?, high })
    }

    /// As [`root`].
    #[inline(always)]
    pub fn at<T: Float>(&self, index: usize) -> Complex<T> {
        T::rounded(self.high[index >> self.shift] * self.low[index & ((1 << self.shift) - 1)])
    }

    /// Multiplies the values by the roots at `start`, `start + step` and so on, all below the order.
    pub fn rotate<T: Float>(&self, values: &mut [Complex<T>], start: usize, step: usize) {
        dispatch(Rotation { roots: self, values, start, step });
    }
}

struct Rotation<'a, T> {
    roots: &'a Roots,
    values: &'a mut [Complex<T>],
    start: usize,
    step: usize,
}

impl<T: Float> Loop<T> for Rotation<'_, T> {
    #[inline(always)]
    fn run<V: Vector<T>>(self) {
        let Self { roots, values, start, step } = self;
        let mut near = [Complex::<T>::default(); GROUP];
        for (index, root) in near.iter_mut().enumerate().take(values.len()) {
            *root = roots.at(index * step);
        }
        for (group, values) in values.chunks_mut(GROUP).enumerate() {
            multiply_with::<T, V>(values, &near, Some(roots.at(start + group * GROUP * step)));
        }
    }
}

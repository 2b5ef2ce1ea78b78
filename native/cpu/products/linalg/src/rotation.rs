//! Plane rotations.

use crate::block::BlockMut;
use crate::field::Field;
use crate::real::Real;
use crate::vectors::power_of_two;

#[derive(Clone, Copy)]
pub struct Rotation {
    pub cos: f64,
    pub sin: f64,
}

impl Rotation {
    /// The rotation that turns `(x, y)` into `(length, 0)`, and that length.
    #[inline(always)]
    pub fn onto_first(x: f64, y: f64) -> (Self, f64) {
        let square = x * x + y * y;
        if square < f64::SAFE_SQUARE {
            return Self::onto_tiny_first(x, y);
        }
        let length = square.sqrt();
        (Self { cos: x / length, sin: y / length }, length)
    }

    #[cold]
    fn onto_tiny_first(x: f64, y: f64) -> (Self, f64) {
        if y == 0.0 {
            return (Self { cos: 1.0, sin: 0.0 }, x);
        }
        let unit = power_of_two::<f64>(x.abs().max(y.abs()));
        let (rotation, length) = Self::onto_first(x / unit, y / unit);
        (rotation, length * unit)
    }

    #[inline(always)]
    pub fn of(self, x: f64, y: f64) -> (f64, f64) {
        (self.cos * x + self.sin * y, self.cos * y - self.sin * x)
    }

    #[inline(always)]
    pub fn turn_columns<T: Real>(self, a: &mut BlockMut<'_, T>, i: usize, j: usize) {
        let ([x, y], cos, sin) = (a.pair(i, j), T::of(self.cos), T::of(self.sin));
        for (x, y) in x.iter_mut().zip(y) {
            (*x, *y) = (cos * *x + sin * *y, cos * *y - sin * *x);
        }
    }
}

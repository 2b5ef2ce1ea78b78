//! Rules on shapes and axes.

use smallvec::SmallVec;

pub use crate::abi::limit::MAX_RANK;
use crate::{Result, ensure, error};

pub type Shape = SmallVec<[usize; 4]>;

/// Checks a shape that came from outside.
pub fn parse(sizes: &[i64]) -> Result<Shape> {
    ensure!(sizes.iter().all(|&size| size >= 0), Shape, "shape {sizes:?} has a negative size");
    let shape: Shape = sizes.iter().map(|&size| size as usize).collect();
    length(&shape)?;
    Ok(shape)
}

/// The number of elements. Sizes of 0 do not excuse an overflow, which strides would meet.
#[inline]
pub fn length(shape: &[usize]) -> Result<usize> {
    ensure!(shape.len() <= MAX_RANK, Shape, "rank {} is over the limit of {MAX_RANK}", shape.len());
    let product = shape
        .iter()
        .try_fold(1usize, |product, &size| product.checked_mul(size.max(1)))
        .filter(|&product| product <= isize::MAX as usize)
        .ok_or_else(|| error!(Shape, "shape {shape:?} has more than 2^63 - 1 elements"))?;
    Ok(if shape.contains(&0) { 0 } else { product })
}

/// The shape that two shapes broadcast to.
pub fn broadcast(a: &[usize], b: &[usize]) -> Result<Shape> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Shape::from_slice(long);
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        }
        ensure!(other == 1 || other == *size, Shape, "shapes {a:?} and {b:?} do not broadcast");
    }
    Ok(shape)
}

/// Resolves an axis that may count from the end.
#[inline]
pub fn axis(axis: i64, rank: usize) -> Result<usize> {
    let resolved = if axis < 0 { axis + rank as i64 } else { axis };
    ensure!((0..rank as i64).contains(&resolved), Shape, "axis {axis} is outside rank {rank}");
    Ok(resolved as usize)
}

/// Resolves and sorts distinct axes. None means all.
pub fn axes(axes: &[i64], rank: usize) -> Result<Shape> {
    if axes.is_empty() {
        return Ok((0..rank).collect());
    }
    let mut resolved = axes.iter().map(|&a| axis(a, rank)).collect::<Result<Shape>>()?;
    resolved.sort_unstable();
    ensure!(resolved.windows(2).all(|w| w[0] != w[1]), Shape, "axes {axes:?} repeat an axis");
    Ok(resolved)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn broadcasts_from_the_right() {
        assert_eq!(*broadcast(&[8, 1, 6, 1], &[7, 1, 5]).unwrap(), [8, 7, 6, 5]);
        assert_eq!(*broadcast(&[1], &[2, 0]).unwrap(), [2, 0]);
        assert!(broadcast(&[2, 1], &[8, 4, 3]).is_err());
    }

    #[test]
    fn refuses_overflow_even_when_empty() {
        assert_eq!(length(&[]), Ok(1));
        assert_eq!(length(&[3, 0]), Ok(0));
        assert!(length(&[1 << 32, 1 << 32, 0]).is_err());
    }

    #[test]
    fn resolves_axes() {
        assert_eq!(*axes(&[-1, 0], 3).unwrap(), [0, 2]);
        assert!(axes(&[2, -1], 3).is_err());
        assert!(axes(&[i64::MIN], 3).is_err());
    }
}

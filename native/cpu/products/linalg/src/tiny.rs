//! Elimination and Cholesky factors of tiny matrices in float64, with one in each lane of a vector.
//!
//! A matrix that is singular, indefinite or out of range is left to the general code.

use std::mem::MaybeUninit;
use std::ops::Range;

use tandem_base::view::{View, ViewMut};
use tandem_base::{DType, Result};
use tandem_gemm::{Matrix, Target, blocks};

use crate::stack::{Pass, Stack, TINY};

/// The matrices that are taken together.
const LANES: usize = 8;
/// The most right sides.
const MOST_SIDES: usize = 2 * TINY;

/// One element of each matrix.
type Lanes = [f64; LANES];

pub fn suits(dtype: DType, n: usize, sides: usize) -> bool {
    !dtype.is_complex() && (1..=TINY).contains(&n) && sides <= MOST_SIDES
}

/// As the general `solve_in`.
pub fn solve(
    pass: &Pass<'_>,
    a: &View<'_>,
    b: Option<&View<'_>>,
    k: usize,
    out: &ViewMut<'_>,
) -> Result<()> {
    let stack @ Stack { sizes: [n, _], .. } = pass.stack;
    each_group(pass, &|indices, [room, for_sides]| {
        let a = load(stack, a, indices.clone(), [n, n], room);
        let x = match b {
            Some(b) => load(stack, b, indices.clone(), [n, k], for_sides),
            None => filled(for_sides, n * n, |at| f64::from(at % (n + 1) == 0)),
        };
        let outcome = eliminate(a, x, n, k);
        store(stack, out, indices, x);
        outcome.1
    })
}

/// As the general `det_in`.
pub fn det(
    pass: &Pass<'_>,
    a: &View<'_>,
    out: &ViewMut<'_>,
    logarithms: Option<&ViewMut<'_>>,
) -> Result<()> {
    let stack @ Stack { sizes: [n, _], .. } = pass.stack;
    each_group(pass, &|indices, [room, _]| {
        let (products, are_fit) =
            eliminate(load(stack, a, indices.clone(), [n, n], room), &mut [], n, 0);
        let Some(logarithms) = logarithms else {
            store(stack, out, indices, &[products]);
            return are_fit;
        };
        let mut found = [0.0; LANES];
        (0..indices.len()).for_each(|lane| found[lane] = products[lane].abs().ln());
        store(stack, out, indices.clone(), &[products.map(f64::signum)]);
        store(stack, logarithms, indices, &[found]);
        are_fit
    })
}

pub fn cholesky(pass: &Pass<'_>, a: &View<'_>, upper: bool, out: &ViewMut<'_>) -> Result<()> {
    let stack @ Stack { sizes: [n, _], .. } = pass.stack;
    each_group(pass, &|indices, [room, _]| {
        let a = load(stack, a, indices.clone(), [n, n], room);
        let are_fit = factor(a, n, if upper { [1, n] } else { [n, 1] });
        store(stack, out, indices, a);
        are_fit
    })
}

type Room = [MaybeUninit<Lanes>];
type Job<'a> = &'a (dyn Fn(Range<usize>, [&mut Room; 2]) -> [bool; LANES] + Sync);

/// `job` gets room for some matrices and their right sides, and says which of them it has done.
fn each_group(pass: &Pass<'_>, job: Job<'_>) -> Result<()> {
    let ([n, _], left) = (pass.stack.sizes, &pass.left);
    let grain = (4096 / (n * n)).next_multiple_of(LANES);
    tandem_copy::pool::run_ranges(pass.stack.count(), grain, |range| {
        let mut room = [MaybeUninit::uninit(); TINY * (TINY + MOST_SIDES)];
        for part in blocks(range.len(), LANES) {
            let indices = range.start + part.start..range.start + part.end;
            let (a, b) = room.split_at_mut(TINY * TINY);
            let are_done = job(indices.clone(), [a, b]);
            indices
                .zip(are_done)
                .filter(|(_, is_done)| !is_done)
                .for_each(|(index, _)| left.add(index));
        }
    });
    Ok(())
}

#[inline]
fn filled(room: &mut Room, length: usize, value: impl Fn(usize) -> f64) -> &mut [Lanes] {
    room[..length]
        .iter_mut()
        .enumerate()
        .for_each(|(at, place)| _ = place.write([value(at); LANES]));
    // SAFETY: these have just been written.
    unsafe { std::slice::from_raw_parts_mut(room.as_mut_ptr().cast(), length) }
}

/// The elements of some matrices, by rows. The lanes past them have ones.
fn load<'a>(
    stack: Stack<'_>,
    view: &View<'_>,
    indices: Range<usize>,
    [m, n]: [usize; 2],
    room: &'a mut Room,
) -> &'a mut [Lanes] {
    let (count, area, elements) = (stack.count(), m * n, filled(room, m * n, |_| 1.0));
    let lanes = Target::dense(elements.as_flattened_mut(), area, LANES).transposed();
    let all = match view.dtype() {
        _ if view.length() != count * area => None,
        DType::F32 => view.as_slice::<f32>().map(|all| Matrix::dense(all, count, area)),
        DType::F64 => view.as_slice::<f64>().map(|all| Matrix::dense(all, count, area)),
        _ => None,
    };
    if let Some(all) = all {
        lanes.some_rows(0..indices.len()).assign(all.some_rows(indices));
        return elements;
    }
    let mut one = [0.0; TINY * MOST_SIDES];
    for (lane, index) in indices.enumerate() {
        Target::dense(&mut one, m, n).assign(stack.right_sides(view, index));
        elements.iter_mut().zip(one).for_each(|(element, value)| element[lane] = value);
    }
    elements
}

fn store(stack: Stack<'_>, out: &ViewMut<'_>, indices: Range<usize>, elements: &[Lanes]) {
    let lanes = Matrix::dense(elements.as_flattened(), elements.len(), LANES).transposed();
    let target = Target::of(out, stack.count(), elements.len());
    target.some_rows(indices.clone()).assign(lanes.some_rows(0..indices.len()));
}

/// Makes `Lanes` of an expression in `$lane`.
macro_rules! each {
    ($lane:ident => $value:expr) => {{
        let mut lanes = [Default::default(); LANES];
        #[allow(clippy::needless_range_loop, reason = "the index serves several arrays")]
        for $lane in 0..LANES {
            lanes[$lane] = $value;
        }
        lanes
    }};
}

vectorized! {
    /// Replaces `x` with the solutions. It gives the determinants, and whether they can be trusted.
    fn eliminate(_simd, a: &'a mut [Lanes], x: &'a mut [Lanes], n: usize, k: usize) -> (Lanes, [bool; LANES]) {
        /// No product or ratio of pivots within this leaves the range.
        const LARGE: f64 = 1e36;
        let [mut products, mut worst]: [Lanes; 2] = [[1.0; LANES], [0.0; LANES]];
        for step in 0..n {
            // Each row that is larger than all before it takes the pivot's place.
            for row in step + 1..n {
                let (pivot, other) = (a[step * n + step], a[row * n + step]);
                let wins: [u64; LANES] = each!(l => if other[l].abs() > pivot[l].abs() { u64::MAX } else { 0 });
                products = each!(l => f64::from_bits(products[l].to_bits() ^ (wins[l] << 63)));
                for (matrix, width, first) in [(&mut *a, n, step), (&mut *x, k, 0)] {
                    for column in first..width {
                        let (top, low) = (matrix[step * width + column], matrix[row * width + column]);
                        let change: [u64; LANES] = each!(l => (top[l].to_bits() ^ low[l].to_bits()) & wins[l]);
                        matrix[step * width + column] = each!(l => f64::from_bits(top[l].to_bits() ^ change[l]));
                        matrix[row * width + column] = each!(l => f64::from_bits(low[l].to_bits() ^ change[l]));
                    }
                }
            }
            let pivot = a[step * n + step];
            let inverse: Lanes = each!(l => pivot[l].recip());
            a[step * n + step] = inverse;
            products = each!(l => products[l] * pivot[l]);
            worst = each!(l => worst[l] + pivot[l].abs() + inverse[l].abs());
            for row in step + 1..n {
                let lead = a[row * n + step];
                let weight: Lanes = each!(l => lead[l] * inverse[l]);
                for (matrix, width, first) in [(&mut *a, n, step + 1), (&mut *x, k, 0)] {
                    for column in first..width {
                        let (top, low) = (matrix[step * width + column], matrix[row * width + column]);
                        matrix[row * width + column] = each!(l => low[l] - weight[l] * top[l]);
                    }
                }
            }
        }
        for row in (0..n).rev() {
            for column in 0..k {
                let (mut sum, inverse) = (x[row * k + column], a[row * n + row]);
                for later in row + 1..n {
                    let (weight, known) = (a[row * n + later], x[later * k + column]);
                    sum = each!(l => sum[l] - weight[l] * known[l]);
                }
                x[row * k + column] = each!(l => sum[l] * inverse[l]);
            }
        }
        (products, each!(l => worst[l] < LARGE))
    }
}

vectorized! {
    /// Replaces each matrix with its lower factor, for these strides of rows and columns. It says
    /// which were positive definite.
    fn factor(_simd, a: &'a mut [Lanes], n: usize, strides: [usize; 2]) -> [bool; LANES] {
        let (at, mut worst) = (|row: usize, column: usize| row * strides[0] + column * strides[1], [0f64; LANES]);
        for step in 0..n {
            let mut inverse = [0.0; LANES];
            for row in step..n {
                let mut sum = a[at(row, step)];
                for earlier in 0..step {
                    let (own, other) = (a[at(row, earlier)], a[at(step, earlier)]);
                    sum = each!(l => sum[l] - own[l] * other[l]);
                }
                a[at(step, row)] = [0.0; LANES];
                a[at(row, step)] = if row == step {
                    let root: Lanes = each!(l => sum[l].sqrt());
                    inverse = each!(l => root[l].recip());
                    worst = each!(l => worst[l] + root[l] + inverse[l]);
                    root
                } else {
                    each!(l => sum[l] * inverse[l])
                };
            }
        }
        each!(l => worst[l].is_finite())
    }
}

//! Products of two matrices that need no threads, and no scratch space but the stack's. They are
//! planned once, and give the same bits as [`crate::mmul`].

use std::mem::MaybeUninit;

use crate::method::{Method, one_dot, tiny};
use crate::{Matrix, Number, Outline, Plan, Product, TASK_WORK, Target, work};

const SCRATCH_BYTES: usize = 16 << 10;

#[repr(C, align(64))]
struct Scratch([u8; SCRATCH_BYTES]);

pub struct SmallProduct<T: 'static> {
    sides: [Outline; 2],
    method: Method<T>,
    /// The side of two dense squares, or 0.
    square: usize,
}

impl<T: Number> SmallProduct<T> {
    /// For a left and a right side of these sizes and strides, if they are small enough.
    pub fn new([m, k, n]: [usize; 3], [a, b]: [[isize; 2]; 2]) -> Option<Self> {
        let is_forward = a.iter().chain(&b).all(|&stride| stride >= 0);
        if !is_forward || m * k * n == 0 || work([m, k, n]) >= 2 * TASK_WORK {
            return None;
        }
        let sides = [Outline::new(T::DTYPE, [m, k], a), Outline::new(T::DTYPE, [k, n], b)];
        let method = Method::choose(true, [sides[0], sides[1], Outline::dense::<T>(m, n)]);
        let is_square = m == k && k == n && a == [m as isize, 1] && b == a;
        match &method {
            Method::Planned(plan) if plan.scratch_length() > SCRATCH_BYTES / size_of::<T>() => None,
            _ => Some(Self { sides, method, square: if is_square { m } else { 0 } }),
        }
    }

    /// Fills the dense `out`. Each side starts at its first element, and `bias` is one row.
    #[inline(always)]
    pub fn run(&self, a: &[T], b: &[T], bias: Option<&[T]>, out: &mut [T]) {
        // The transforms of geometry get loops that are unrolled whole.
        match (self.square, bias) {
            (4, None) => square::<T, 4>(a, b, out),
            (3, None) => square::<T, 3>(a, b, out),
            _ => self.run_any(a, b, bias, out),
        }
    }

    #[inline(never)]
    fn run_any(&self, a: &[T], b: &[T], bias: Option<&[T]>, out: &mut [T]) {
        let (a, b) = (Matrix::strided(a, self.sides[0]), Matrix::strided(b, self.sides[1]));
        let (m, n) = (a.rows(), b.columns());
        let bias = bias.map(|bias| Matrix::dense(bias, 1, n).broadcast(m, n));
        let product = Product { a, b, bias, c: Target::dense(out, m, n) };
        match &self.method {
            Method::OneDot => one_dot::<T>(&product),
            Method::Tiny => tiny::<T>(&product),
            Method::Planned(plan) => run_on_the_stack(plan, product),
        }
    }
}

#[inline(never)]
fn square<T: Number, const N: usize>(a: &[T], b: &[T], out: &mut [T]) {
    let (a, b) = (Matrix::dense(a, N, N), Matrix::dense(b, N, N));
    tiny::<T>(&Product::new(a, b, Target::dense(out, N, N)));
}

#[inline(never)]
fn run_on_the_stack<T: Number>(plan: &Plan<T>, product: Product<'_>) {
    let (mut room, length) = (MaybeUninit::<Scratch>::uninit(), plan.scratch_length());
    assert!(length <= SCRATCH_BYTES / size_of::<T>());
    let first = room.as_mut_ptr().cast::<T>();
    // SAFETY: the room holds that many elements, and zeros are numbers.
    let scratch = unsafe {
        first.write_bytes(0, length);
        std::slice::from_raw_parts_mut(first, length)
    };
    plan.run(product, scratch);
}

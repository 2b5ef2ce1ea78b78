//! Products of dense matrices that need no threads, and no scratch space but the stack's. They give
//! the same bits as [`crate::mmul`].

use std::mem::MaybeUninit;

use crate::threaded::{has_tiny_sizes, is_one_dot, one_dot, tiny};
use crate::{Matrix, Number, Plan, Product, TASK_WORK, Target, work};

const SCRATCH_BYTES: usize = 16 << 10;

#[repr(C, align(64))]
struct Scratch([u8; SCRATCH_BYTES]);

/// Multiplies matrices of `m × k` and `k × n`, or returns false and writes nothing.
#[inline(always)]
pub fn mmul_small<T: Number>(a: &[T], b: &[T], out: &mut [T], sizes: [usize; 3]) -> bool {
    // The transforms of geometry get loops that are unrolled whole.
    match sizes {
        [4, 4, 4] => square::<T, 4>(a, b, out),
        [3, 3, 3] => square::<T, 3>(a, b, out),
        _ => return any_size(a, b, out, sizes),
    }
    true
}

#[inline(never)]
fn square<T: Number, const N: usize>(a: &[T], b: &[T], out: &mut [T]) {
    tiny::<T>(&product(a, b, out, [N; 3]));
}

#[inline(never)]
fn any_size<T: Number>(a: &[T], b: &[T], out: &mut [T], sizes: [usize; 3]) -> bool {
    let product = product(a, b, out, sizes);
    if sizes.contains(&0) {
        return false;
    } else if is_one_dot::<T>(&product) {
        one_dot::<T>(&product);
    } else if has_tiny_sizes(sizes) {
        tiny::<T>(&product);
    } else {
        return work(sizes) < 2 * TASK_WORK && run_planned::<T>(product);
    }
    true
}

#[inline(never)]
fn run_planned<T: Number>(product: Product<'_>) -> bool {
    let plan = Plan::<T>::new(true, product.outlines());
    let (mut room, length) = (MaybeUninit::<Scratch>::uninit(), plan.scratch_length());
    if length > SCRATCH_BYTES / size_of::<T>() {
        return false;
    }
    let first = room.as_mut_ptr().cast::<T>();
    // SAFETY: the room holds that many elements, and zeros are numbers.
    let scratch = unsafe {
        first.write_bytes(0, length);
        std::slice::from_raw_parts_mut(first, length)
    };
    plan.run(product, scratch);
    true
}

#[inline(always)]
fn product<'a, T: Number>(
    a: &'a [T],
    b: &'a [T],
    out: &'a mut [T],
    [m, k, n]: [usize; 3],
) -> Product<'a> {
    Product::new(Matrix::dense(a, m, k), Matrix::dense(b, k, n), Target::dense(out, m, n))
}

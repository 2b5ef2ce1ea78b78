//! Products of dense matrices that need no threads, and no scratch space but the stack's. They give
//! the same bits as [`crate::mmul`].

use std::mem::MaybeUninit;

use crate::threaded::{has_one_dot_sizes, has_tiny_sizes, one_dot, tiny};
use crate::{Matrix, Number, Outline, Plan, Product, TASK_WORK, Target, work};

const SCRATCH_BYTES: usize = 16 << 10;

#[repr(C, align(64))]
struct Scratch([u8; SCRATCH_BYTES]);

/// Multiplies matrices of `m × k` and `k × n`. It asks for `out` only if they are small enough.
#[inline(always)]
pub fn mmul_small<'o, T: Number>(
    a: &[T],
    b: &[T],
    out: impl FnOnce() -> Option<&'o mut [T]>,
    sizes: [usize; 3],
) -> Option<()> {
    // The transforms of geometry get loops that are unrolled whole.
    match sizes {
        [4, 4, 4] => square::<T, 4>(a, b, out()?),
        [3, 3, 3] => square::<T, 3>(a, b, out()?),
        _ => Way::<T>::find(sizes)?.run(product(a, b, out()?, sizes)),
    }
    Some(())
}

#[inline(never)]
fn square<T: Number, const N: usize>(a: &[T], b: &[T], out: &mut [T]) {
    tiny::<T>(&product(a, b, out, [N; 3]));
}

enum Way<T: 'static> {
    OneDot,
    Tiny,
    Planned(Plan<T>),
}

impl<T: Number> Way<T> {
    #[inline(never)]
    fn find(sizes @ [m, k, n]: [usize; 3]) -> Option<Self> {
        if has_one_dot_sizes(sizes) {
            return Some(Self::OneDot);
        } else if has_tiny_sizes(sizes) {
            return Some(Self::Tiny);
        } else if sizes.contains(&0) || work(sizes) >= 2 * TASK_WORK {
            return None;
        }
        let dense = Outline::dense::<T>;
        let plan = Plan::<T>::new(true, [dense(m, k), dense(k, n), dense(m, n)]);
        (plan.scratch_length() <= SCRATCH_BYTES / size_of::<T>()).then_some(Self::Planned(plan))
    }

    #[inline(never)]
    fn run(&self, product: Product<'_>) {
        match self {
            Self::OneDot => one_dot::<T>(&product),
            Self::Tiny => tiny::<T>(&product),
            Self::Planned(plan) => run_on_the_stack(plan, product),
        }
    }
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

#[inline(always)]
fn product<'a, T: Number>(
    a: &'a [T],
    b: &'a [T],
    out: &'a mut [T],
    [m, k, n]: [usize; 3],
) -> Product<'a> {
    Product::new(Matrix::dense(a, m, k), Matrix::dense(b, k, n), Target::dense(out, m, n))
}

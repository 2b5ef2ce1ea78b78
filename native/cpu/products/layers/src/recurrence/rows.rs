//! Shares the rows of a batch among tasks, and gives each its product with the hidden weight.

use std::marker::PhantomData;
use std::ops::Range;

use tandem_base::Result;
use tandem_base::view::{Context, ViewMut};
use tandem_gemm::{Matrix, Number, Paneling, Product, TASK_WORK, Target};
use tandem_gemm::{blocks, multiply, run_with_scratch};
use tandem_simd::pulp::{Simd, WithSimd};

/// Fewer steps do not pay for packing the weight on one thread.
const LEAST_STEPS: usize = 4;
/// A tile of fewer rows waits for its own sums.
const LEAST_ROWS: usize = 4;
/// A step of more rows pushes the weight out of the cache.
const MOST_ROWS: usize = 48;

/// The least batch to share by rows. Every task reads the whole weight at each step, so a larger one
/// needs more rows to pay. Below that, threads share the product of each step.
fn least_batch(weight_bytes: usize) -> usize {
    match weight_bytes.div_ceil(1024) {
        ..=256 => LEAST_ROWS,
        257..=1024 => 2 * LEAST_ROWS,
        _ => 2 * MOST_ROWS,
    }
}

/// Takes `a`, a bias and `c`, and computes `c = a × weight + bias`.
pub type Multiply<'a> = &'a dyn Fn(Matrix<'_>, Matrix<'_>, Target<'_>) -> Result<()>;

/// A loop through time.
pub trait Pass<T>: Sync {
    /// Takes `rows` of the batch through every step.
    ///
    /// # Safety
    /// No other call that is running has any of these rows.
    unsafe fn run<S: Simd>(&self, simd: S, block: Block<'_, T>) -> Result<()>;
}

pub struct Block<'a, T> {
    pub rows: Range<usize>,
    pub scratch: &'a mut [T],
    pub multiply: Multiply<'a>,
}

/// Runs `pass` on every row, each of which needs `room` elements of scratch space.
pub fn run<T: Number>(
    context: Context<'_>,
    pass: &impl Pass<T>,
    weight: Matrix<'_>,
    [steps, batch, room]: [usize; 3],
) -> Result<()> {
    let (depth, columns) = (weight.rows(), weight.columns());
    let bytes = depth.saturating_mul(columns).saturating_mul(size_of::<T>());
    // The two ways round differently, so the choice must not depend on the threads.
    if steps < LEAST_STEPS || batch < least_batch(bytes) {
        let scratch = &mut context.scratch::<T>(batch.saturating_mul(room))?;
        let multiply: Multiply<'_> = &|a, bias, c| {
            multiply::<T>(context, 1, |_| Product { a, b: weight, bias: Some(bias), c })
        };
        return tandem_simd::dispatch(Task(pass, Block { rows: 0..batch, scratch, multiply }));
    }
    let paneling = Paneling::<T>::new(true);
    let mut panels = context.scratch::<T>(paneling.length(depth, columns))?;
    paneling.pack(weight, depth, &mut panels);
    let panels = &panels[..];
    let at_once = (paneling.block_length() / depth).max(1).next_multiple_of(paneling.width());

    // A tile adds each row's terms in the same order, whichever rows are beside it.
    let worth = tandem_gemm::work([steps * batch, depth, columns]) / TASK_WORK;
    let threads = tandem_copy::pool::threads().min(worth).min(batch / LEAST_ROWS).max(1);
    let height = batch.div_ceil(batch.div_ceil(MOST_ROWS).next_multiple_of(threads));
    run_with_scratch(context, batch.div_ceil(height), height * room, &|scratch, task| {
        let multiply: Multiply<'_> = &|a, bias, c| {
            for part in blocks(columns, at_once) {
                let bias = bias.block(0..a.rows(), part.clone());
                let panels = &panels[part.start * depth..];
                paneling.multiply(a, panels, Some(bias), c.block(0..a.rows(), part));
            }
            Ok(())
        };
        let rows = task * height..batch.min((task + 1) * height);
        tandem_simd::dispatch(Task(pass, Block { rows, scratch, multiply }))
            .expect("only a product can fail, and this one does not");
    })
}

struct Task<'a, P, T>(&'a P, Block<'a, T>);

impl<P: Pass<T>, T> WithSimd for Task<'_, P, T> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result<()> {
        // SAFETY: `run` gives each row to one task.
        unsafe { self.0.run(simd, self.1) }
    }
}

/// A dense result of shape `[..., batch, width]`, whose rows several tasks write.
pub struct Stack<'a, T> {
    start: *mut T,
    length: usize,
    batch: usize,
    width: usize,
    memory: PhantomData<&'a mut [T]>,
}

// SAFETY: it holds plain numbers, and the callers of `rows` keep threads apart.
unsafe impl<T: Number> Sync for Stack<'_, T> {}

impl<'a, T: Number> Stack<'a, T> {
    pub fn of(out: &'a mut ViewMut<'_>) -> Self {
        let &[batch, width] = out.shape().last_chunk().expect("the rule gives it two axes");
        let all =
            if out.length() == 0 { &mut [] } else { out.as_mut_slice().expect("it is dense") };
        Self { start: all.as_mut_ptr(), length: all.len(), batch, width, memory: PhantomData }
    }

    /// Some rows of the matrix at `index`.
    ///
    /// # Safety
    /// No other slice of those rows is in use while this one is.
    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "tasks share the result")]
    pub unsafe fn rows(&self, index: usize, rows: &Range<usize>) -> &mut [T] {
        let (first, length) =
            ((index * self.batch + rows.start) * self.width, rows.len() * self.width);
        assert!(first + length <= self.length);
        // SAFETY: the range was checked, and the caller vouches that it is not shared.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(first), length) }
    }
}

//! Runs one job for each matrix of a stack.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Result, error};
use tandem_gemm::{Matrices, Matrix, TASK_WORK, Target, carve, in_lines, run_with_scratch};

/// What is wrong with a matrix, as the end of a sentence about it.
pub type Fault = &'static str;

pub struct Stack<'a> {
    pub batch: &'a [usize],
    /// Of each matrix.
    pub sizes: [usize; 2],
}

impl<'a> Stack<'a> {
    pub fn of(a: &'a View<'_>) -> Self {
        let (batch, &sizes) = a.shape().split_last_chunk().expect("the rule checks the rank");
        Self { batch, sizes }
    }

    pub fn count(&self) -> usize {
        self.batch.iter().product()
    }

    pub fn get(&self, view: &'a View<'_>, index: usize) -> Matrix<'a> {
        Matrices::of(view, self.batch).get(index)
    }

    /// An output that has `rows` by `columns` elements for each matrix.
    pub fn results<'b>(&self, out: &'b ViewMut<'_>, rows: usize, columns: usize) -> Results<'b> {
        Results { stacked: Target::of(out, self.count() * rows, columns), rows }
    }

    /// Calls `job` with each index and scratch space of the given lengths. If some fail, it
    /// reports the first of them.
    pub fn each<const N: usize>(
        &self,
        context: Context<'_>,
        room: [usize; N],
        job: impl Fn(usize, [&mut [f64]; N]) -> Result<(), Fault> + Sync,
    ) -> Result<()> {
        let ([m, n], count) = (self.sizes, self.count());
        let room = in_lines(room);
        // Small factorisations run far below the speed of a product.
        let group =
            (TASK_WORK / 16 / tandem_gemm::work([m, m.min(n), n]).saturating_add(500)).max(1);
        let (first_failed, fault) = (AtomicUsize::new(count), Mutex::new(""));
        run_with_scratch(context, count.div_ceil(group), room.iter().sum(), &|scratch, task| {
            for index in task * group..first_failed.load(Relaxed).min((task + 1) * group) {
                if let Err(found) = with_headroom(|| job(index, carve(scratch, room))) {
                    let mut fault = fault.lock();
                    if index < first_failed.fetch_min(index, Relaxed) {
                        *fault = found;
                    }
                    return;
                }
            }
        })?;
        match (first_failed.into_inner(), fault.into_inner()) {
            (index, _) if index == count => Ok(()),
            (_, fault) if self.batch.is_empty() => Err(error!(Arithmetic, "the matrix {fault}")),
            (index, fault) => Err(error!(Arithmetic, "matrix {index} of the stack {fault}")),
        }
    }
}

/// The JVM promises native code only 80 KB of stack, and one of faer's frames takes nearly all that.
fn with_headroom<R>(work: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(256 << 10, 1 << 20, work)
}

pub struct Results<'a> {
    stacked: Target<'a>,
    rows: usize,
}

impl<'a> Results<'a> {
    pub fn at(&self, index: usize) -> Target<'a> {
        self.stacked.some_rows(index * self.rows..(index + 1) * self.rows)
    }

    /// Writes a result that is held by columns.
    pub fn put(&self, index: usize, elements: &[f64]) {
        let target = self.at(index);
        target.assign(crate::columns::matrix(elements, [target.rows(), target.columns()]));
    }
}

/// The float64 elements that hold `bytes` bytes.
pub fn words(bytes: usize) -> usize {
    bytes.div_ceil(size_of::<f64>())
}

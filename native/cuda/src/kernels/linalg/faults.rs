//! Runs an op, and learns what is wrong with its matrices.

use tandem_base::{DType, Result, error};

use super::Task;
use crate::kernels::job::{Arguments, Job};

/// In the order of `Fault` in `stack.cu`.
#[derive(Clone, Copy)]
pub enum Fault {
    NotConverged = 0,
    Indefinite = 3,
}

const FAULTS: [&str; 4] = [
    "has a decomposition that did not converge",
    "holds NaN or infinity",
    "is singular",
    "is not positive definite",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Plain,
    /// The last attempt, in which an elimination scales rows and columns first.
    Scaled,
}

/// Runs `work` in `dtype`, and waits. What float32 cannot factor is tried again in float64, and an
/// elimination that leaves the range of that is tried once more.
pub fn attempt(
    job: &Job<'_>,
    mut dtype: DType,
    batch: &[usize],
    work: impl Fn(Task<'_>, Effort) -> Result<()>,
) -> Result<()> {
    let (count, mut effort) = (batch.iter().product(), Effort::Plain);
    while let Some(code) = job.watch(|status| work(Task { job, dtype, count, status }, effort))? {
        let (from_end, fault) = (code as usize / FAULTS.len(), code as usize % FAULTS.len());
        match count.checked_sub(from_end) {
            None if dtype.part() == DType::F64 => effort = Effort::Scaled,
            None => dtype = dtype.promote(DType::F64),
            Some(_) if dtype.part() == DType::F32 && fault == Fault::Indefinite as usize => {
                dtype = dtype.promote(DType::F64)
            }
            Some(_) if batch.is_empty() => {
                return Err(error!(Arithmetic, "the matrix {}", FAULTS[fault]));
            }
            Some(index) => {
                return Err(error!(Arithmetic, "matrix {index} of the stack {}", FAULTS[fault]));
            }
        }
    }
    Ok(())
}

impl Arguments {
    /// A `Status`.
    pub(in crate::kernels::linalg) fn status(self, task: Task<'_>) -> Self {
        self.words([task.status, task.count])
    }
}

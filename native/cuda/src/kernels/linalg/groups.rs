//! Shares jobs among groups of threads, and says when cuSOLVER is the faster.

use tandem_base::Result;

use super::Task;
use super::stack::absent;
use crate::kernels::job::{Arguments, WARP};
use crate::kernels::tensor::stored;
use crate::launch::{BLOCK, Grid, Template};

/// The threads of the largest group, which is a block of its own.
const MOST_LANES: usize = 512;
/// Blocks that take no more shared memory than this leave room for several more.
const MODEST_BYTES: usize = 48 << 10;

/// As `Groups` in `group.cu`.
pub struct Groups<'a> {
    task: Task<'a>,
    jobs: usize,
    width: usize,
    lanes: usize,
    area: usize,
}

/// What a factorisation takes.
pub struct Cost {
    /// The elements that a group changes, each counted as often as it does.
    pub updates: f64,
    /// The time of one call of cuSOLVER, in microseconds.
    pub library: usize,
}

/// The elements of a work area's `Columns`.
pub fn area_of([rows, columns]: [usize; 2]) -> usize {
    (rows | 1).saturating_mul(columns)
}

impl<'a> Groups<'a> {
    /// For jobs that run along `length` elements, and need no work area.
    pub fn of_lines(task: Task<'a>, jobs: usize, length: usize) -> Self {
        let width = (length / 8).next_power_of_two().min(WARP);
        Self { task, jobs, width, lanes: if length >= 2048 { BLOCK } else { width }, area: 0 }
    }

    /// One for each matrix, whose steps change up to `rows` by `columns` elements of its `area`.
    pub fn of_matrices(task: Task<'a>, [rows, columns]: [usize; 2], area: usize) -> Self {
        let (jobs, elements) = (task.count, rows.saturating_mul(columns).min(1 << 30));
        // More lanes shorten a step, and fewer spend less on what each of them repeats.
        let spare = task.job.device.width() / 4 / jobs;
        let wanted = spare.clamp(elements / 32, elements / 2);
        let needed = area.saturating_mul(task.dtype.size()).div_ceil(MODEST_BYTES / BLOCK);
        let lanes = wanted.max(needed).min(MOST_LANES).next_power_of_two();
        // A crew's lanes are idle below the end of a column, and sum by shuffles.
        let narrowest = lanes / columns.clamp(1, MOST_LANES).next_power_of_two();
        let width = (rows / 4).max(narrowest).clamp(1, WARP).next_power_of_two().min(lanes);
        Self { task, jobs, width, lanes, area }
    }

    fn threads(&self) -> usize {
        self.lanes.max(BLOCK)
    }

    /// Those of a block, if its work areas fit.
    fn shared_bytes(&self) -> Option<usize> {
        let bytes = self.area.saturating_mul(self.threads() / self.lanes * self.task.dtype.size());
        (bytes <= self.task.job.device.shared_limit).then_some(bytes)
    }

    /// Whether a call of cuSOLVER for each matrix is expected to take less time.
    pub fn are_slower(&self, cost: Cost) -> bool {
        let device = self.task.job.device;
        // In updates a microsecond, as the bandwidth of one multiprocessor allows.
        let bytes = if self.shared_bytes().is_some() { 40e3 } else { 12e3 };
        let rate = bytes / self.task.dtype.size() as f64;
        let own = self.jobs.div_ceil(device.processors) as f64 * cost.updates / rate;
        let is_too_large = self.area > i32::MAX as usize;
        is_too_large
            || (own > self.jobs as f64 * cost.library as f64 && crate::solver::is_present())
    }

    /// `arguments` adds those that follow `Groups`.
    pub fn launch(
        &self,
        template: Template,
        arguments: impl FnOnce(Arguments) -> Arguments,
    ) -> Result<()> {
        let (Task { job, dtype, .. }, shared) = (self.task, self.shared_bytes());
        let (threads, in_shared) = (self.threads(), shared.is_some());
        let most = job.device.processors * if in_shared { 32 } else { 2 };
        let blocks = self.jobs.div_ceil(threads / self.lanes).min(most);
        let areas = match shared {
            Some(_) => absent(),
            None => job.temporary(dtype, &[blocks, threads / self.lanes, self.area])?,
        };
        let groups = [self.jobs, self.width, self.lanes / self.width, self.area];
        job.launch_grid(
            template,
            format_args!("typedef {} T;\nconstexpr bool IN_SHARED = {in_shared};", stored(dtype)),
            Grid { blocks, threads, shared_bytes: shared.unwrap_or(0) },
            arguments(Arguments::default().words(groups).operands([&areas])),
        )
    }
}

//! Cuts results into blocks for the threads.

use std::ops::Range;

use crate::TASK_WORK;

/// The least work in a task, which is about 5 µs.
const LEAST_WORK: f64 = (TASK_WORK / 4) as f64;
/// What a task costs besides its work.
const TASK_COST: f64 = (TASK_WORK / 32) as f64;
/// Threads start late or run slowly, which costs about this share of one task at the end.
const STRAGGLE: f64 = 0.3;

/// `count` results of the same `sizes`, which may be cut at multiples of `units`. Nothing is 0.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub count: usize,
    pub sizes: [usize; 2],
    pub units: [usize; 2],
}

/// The tasks of a [`Grid`]: each is one block of a result, or several whole results.
#[derive(Clone, Copy, Debug)]
pub struct Partition {
    grid: Grid,
    /// The blocks down and across a result.
    pub blocks: [usize; 2],
    group: usize,
    /// How long it should take, in multiply-adds of one thread.
    pub time: f64,
}

impl Grid {
    /// The partition that should end soonest on this thread's share of the pool, given what a block
    /// of some rows and columns costs in multiply-adds.
    #[inline]
    pub fn partition(self, cost: impl Fn(f64, f64) -> f64) -> Partition {
        self.partition_for(tandem_copy::pool::threads(), &cost)
    }

    pub(crate) fn partition_for(self, threads: usize, cost: &dyn Fn(f64, f64) -> f64) -> Partition {
        let Self { count, sizes, units } = self;
        let each = cost(sizes[0] as f64, sizes[1] as f64);
        let total = each * count as f64;
        let mut best = Partition { grid: self, blocks: [1, 1], group: count, time: total };
        if threads == 1 || total < 2.0 * LEAST_WORK {
            return best;
        }
        let mut offer = |blocks: [usize; 2], group: usize, work: f64| {
            let rounds = (count.div_ceil(group) * blocks[0] * blocks[1]).div_ceil(threads);
            let time = (rounds as f64 + STRAGGLE) * (work + TASK_COST);
            if time < best.time {
                best = Partition { grid: self, blocks, group, time };
            }
        };
        let steps = [0, 1].map(|axis| sizes[axis].div_ceil(units[axis]));
        let longest = |axis: usize, blocks: usize| {
            (steps[axis].div_ceil(blocks) * units[axis]).min(sizes[axis])
        };
        for rounds in [1, 2, 4, 8, 16] {
            let tasks = (rounds * threads).min((total / LEAST_WORK) as usize);
            let group = count.div_ceil(tasks);
            offer([1, 1], group, each * group as f64);
            let (wanted, mut across) = (tasks / count, 1);
            while across <= wanted.min(steps[1]) {
                let down = (wanted / across).min(steps[0]);
                let widest = (wanted / down).min(steps[1]);
                offer([down, widest], 1, cost(longest(0, down) as f64, longest(1, widest) as f64));
                across = widest + 1 + widest / 8;
            }
            if tasks < rounds * threads {
                break;
            }
        }
        best
    }
}

impl Partition {
    pub fn tasks(&self) -> usize {
        self.grid.count.div_ceil(self.group) * self.blocks[0] * self.blocks[1]
    }

    /// Whether no result is cut.
    pub fn is_whole(&self) -> bool {
        self.blocks == [1, 1]
    }

    /// The results of one task, and its rows and columns of each.
    pub fn task(&self, task: usize) -> (Range<usize>, [Range<usize>; 2]) {
        let (Grid { count, sizes, units }, [down, across]) = (self.grid, self.blocks);
        let (first, at) =
            (task / (down * across) * self.group, [task % down, task / down % across]);
        let block = [0, 1].map(|axis| {
            // The longer blocks come first.
            let (steps, blocks) = (sizes[axis].div_ceil(units[axis]), self.blocks[axis]);
            let edge = |at: usize| (at * (steps / blocks) + at.min(steps % blocks)) * units[axis];
            edge(at[axis])..edge(at[axis] + 1).min(sizes[axis])
        });
        (first..count.min(first + self.group), block)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_cover_each_element_once_and_keep_many_threads_busy() {
        let shapes =
            [(1, 2048, 2048), (1, 100_000, 50), (1, 50, 100_000), (3, 999, 1001), (5000, 64, 64)];
        for (count, m, n) in shapes {
            for threads in [1, 2, 3, 16, 48, 128] {
                let grid = Grid { count, sizes: [m, n], units: [8, 48] };
                let cost = |rows: f64, columns: f64| 1000.0 * (rows * columns + 20.0 * columns);
                let partition = grid.partition_for(threads, &cost);
                let mut visits = vec![0; count * m.div_ceil(8) * n.div_ceil(48)];
                let mut largest = 0;
                for (indices, [rows, columns]) in (0..partition.tasks()).map(|i| partition.task(i))
                {
                    assert!(rows.start % 8 == 0 && columns.start % 48 == 0);
                    largest = largest.max(indices.len() * rows.len() * columns.len());
                    for (index, row) in
                        indices.flat_map(|i| rows.clone().step_by(8).map(move |r| (i, r)))
                    {
                        let first = (index * m.div_ceil(8) + row / 8) * n.div_ceil(48);
                        columns
                            .clone()
                            .step_by(48)
                            .for_each(|column| visits[first + column / 48] += 1);
                    }
                }
                assert!(visits.iter().all(|&visits| visits == 1), "{partition:?}");
                let busy = partition.tasks().div_ceil(threads) * largest * threads;
                assert!(busy as f64 <= 1.2 * (count * m * n) as f64, "{threads}: {partition:?}");
            }
        }
    }
}

//! A result that several tasks add to. Each has a part of its own, and the number of parts does not
//! depend on the threads, so neither does the sum.

use tandem_base::Result;
use tandem_base::view::{Context, Scratch, ViewMut};
use tandem_gemm::{Matrix, Number, Target};

/// The elements that are summed at once.
const RUN: usize = 2048;

pub struct Parts<'a> {
    count: usize,
    /// The parts, one above another. A single part is the result itself.
    stacked: Target<'a>,
}

impl<'a> Parts<'a> {
    /// Parts of a dense `out`, each a matrix of the given size.
    pub fn new<T: Number>(
        context: Context<'_>,
        count: usize,
        out: &'a ViewMut<'_>,
        [rows, columns]: [usize; 2],
        spare: &'a mut Option<Scratch<T>>,
    ) -> Result<Self> {
        let stacked = if count == 1 {
            Target::of(out, rows, columns)
        } else {
            let parts = spare.insert(context.scratch(count.saturating_mul(out.length()))?);
            Target::dense(parts, count * rows, columns)
        };
        Ok(Self { count, stacked })
    }

    pub fn get(&self, part: usize) -> Target<'a> {
        let rows = self.stacked.rows() / self.count;
        self.stacked.some_rows(part * rows..(part + 1) * rows)
    }
}

/// Adds up what [`Parts::new`] left in `spare`, once every part is written.
pub fn add_up<T: Number>(spare: &Option<Scratch<T>>, out: &ViewMut<'_>) {
    let Some(parts) = spare.as_deref().filter(|parts| !parts.is_empty()) else { return };
    let length = out.length();
    let out = Target::of(out, 1, length);
    let grain = RUN * (64 * length / parts.len()).max(1);
    tandem_copy::pool::run_ranges(length, grain, |range| {
        let mut sums = [T::default(); RUN];
        for start in range.clone().step_by(RUN) {
            let run = start..range.end.min(start + RUN);
            let sums = &mut sums[..run.len()];
            sums.copy_from_slice(&parts[run.clone()]);
            for part in parts.chunks_exact(length).skip(1) {
                sums.iter_mut()
                    .zip(&part[run.clone()])
                    .for_each(|(sum, &term)| *sum = sum.plus(term));
            }
            out.block(0..1, run).assign(Matrix::dense(sums, 1, sums.len()));
        }
    });
}

//! Shows a kernel blocks of whole lines of several operands, so that a costly function can run over
//! many short lines as one vector loop, and adds up what the blocks total in a fixed order.

use std::array::from_fn;
use std::ops::Range;
use std::slice;

use bytemuck::cast_slice_mut;
use tandem_base::view::{Context, StackBuffer, ViewMut};
use tandem_base::{Element, Result};
use tandem_copy::pool::{pieces, run_chunks};
use tandem_reduce::tasks::{GRAIN, run_with_room};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::driver::{LARGEST_BATCH, TASK, TILE};
use crate::matrix::Matrix;
use crate::passes::{BLOCK, MOST_LINES};

/// It bounds the memory of the tasks' totals.
const MOST_TASKS: usize = 256;
/// A task takes this many elements for each of its totals, which would otherwise outweigh them.
const ELEMENTS_A_TOTAL: usize = 8;
/// A lone task takes up to this many words from the stack, which spares a small call an allocation.
const STACK_WORDS: usize = 1024;

pub(crate) struct Blocks<'a, const N: usize> {
    pub context: Context<'a>,
    pub lines: usize,
    /// The elements that a line takes work on.
    pub cost: usize,
    pub inputs: [&'a Matrix<'a>; N],
    /// With the axis of its lines, if they are not single elements.
    pub output: Option<(&'a ViewMut<'a>, Option<usize>)>,
    /// The elements that a block should have.
    pub block: usize,
    /// The length of [`Block::spare`]: so much for each line, and so much more.
    pub spare: [usize; 2],
    /// The length of [`Block::totals`].
    pub totals: usize,
}

pub(crate) struct Block<'a, T, const N: usize> {
    pub lines: Range<usize>,
    pub inputs: [&'a [T]; N],
    pub out: &'a mut [T],
    pub spare: &'a mut [T],
    /// The kernel adds to them.
    pub totals: &'a mut [f64],
}

pub(crate) trait Kernel<T, const N: usize>: Sync {
    /// Mark it `#[inline(always)]`, so that it is compiled for each instruction set.
    fn run<S: Simd>(&self, simd: S, block: Block<'_, T, N>);

    /// Runs it with the current instruction set.
    #[inline]
    fn call(&self, block: Block<'_, T, N>)
    where
        Self: Sized,
    {
        tandem_simd::dispatch(Call(self, block));
    }
}

struct Call<'a, K, T, const N: usize>(&'a K, Block<'a, T, N>);

impl<K: Kernel<T, N>, T, const N: usize> WithSimd for Call<'_, K, T, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.0.run(simd, self.1);
    }
}

impl<'a, const N: usize> Blocks<'a, N> {
    /// For work on each element of the first input's lines, with no spare room and no totals.
    pub fn new(
        context: Context<'a>,
        inputs: [&'a Matrix<'a>; N],
        output: Option<(&'a ViewMut<'a>, Option<usize>)>,
    ) -> Self {
        let (lines, cost) = (inputs[0].lines, inputs[0].length);
        Self { context, lines, cost, inputs, output, block: BLOCK, spare: [0, 0], totals: 0 }
    }

    /// Runs `kernel` on every block, and then `finish` on the totals of them all.
    pub fn run<T: Element>(
        &self,
        kernel: &impl Kernel<T, N>,
        finish: impl FnOnce(&[f64]),
    ) -> Result<()> {
        let Self { context, lines, inputs, totals, .. } = *self;
        let output = self.output.map(|(view, axis)| (view, Matrix::new(view, axis)));
        let output = output.as_ref();
        let operands = || inputs.into_iter().chain(output.map(|(_, matrix)| matrix));
        assert!(operands().all(|operand| operand.lines == lines));
        let longest = operands().map(|operand| operand.length).fold(1, usize::max);
        let tile = if operands().any(Matrix::is_interleaved) { LARGEST_BATCH / longest } else { 1 };
        let block = (self.block / longest).max(tile.min(TILE)).min(lines).clamp(1, MOST_LINES);
        let elements = TASK.max(totals.saturating_mul(ELEMENTS_A_TOTAL));
        let grain = (elements / self.cost.max(1)).max(lines.div_ceil(MOST_TASKS)).max(1);
        let grain = if grain < lines { grain.next_multiple_of(block) } else { grain };
        let tasks = pieces(lines, grain);

        let spare = block.saturating_mul(self.spare[0]).saturating_add(self.spare[1]);
        let buffers = operands().map(|operand| block * operand.room::<T>());
        let elements = buffers.fold(spare, usize::saturating_add);
        let words = T::DTYPE.bytes(elements)?.div_ceil(8).saturating_add(totals);
        let run_task = |room: &mut [u64], task: usize, done: &mut dyn FnMut(&[f64])| {
            let (totals, room) = room.split_at_mut(totals);
            let (totals, room) = (cast_slice_mut(totals), cast_slice_mut::<_, T>(room));
            let (spare, room) = room.split_at_mut(spare);
            run_chunks(totals, GRAIN, |_, totals: &mut [f64]| totals.fill(0.0));
            let end = lines.min((task + 1) * grain);
            for start in (task * grain..end).step_by(block) {
                let (lines, mut room) = (start..end.min(start + block), &mut *room);
                let mut buffer = |operand: &Matrix<'_>| {
                    let length = lines.len() * operand.room::<T>();
                    room.split_off_mut(..length).expect("each buffer was counted")
                };
                let inputs = from_fn(|i| inputs[i].read(lines.clone(), buffer(inputs[i])));
                let mut run = |out: &mut [T]| {
                    kernel.call(Block { lines: lines.clone(), inputs, out, spare, totals });
                };
                match output {
                    None => run(&mut []),
                    // SAFETY: no other block has these lines.
                    Some((view, matrix)) => unsafe {
                        fill(view, matrix, lines.clone(), buffer(matrix), run)
                    },
                }
            }
            done(totals);
        };

        if tasks <= 1 {
            let mut finish = Some(finish);
            let mut done = |totals: &[f64]| finish.take().into_iter().for_each(|f| f(totals));
            if words <= STACK_WORDS && !context.workspace.supplies_small() {
                run_task(StackBuffer::<u64, STACK_WORDS>::new().filled(words, 0), 0, &mut done);
                return Ok(());
            }
            return context.with_scratch(words, |room| {
                run_task(room, 0, &mut done);
                Ok(())
            });
        }
        context.with_scratch(tasks.saturating_mul(totals), |partials: &mut [f64]| {
            let table = ViewMut::dense(partials, &[tasks, totals]);
            run_with_room(context, tasks, words, &|room, task| {
                let first = (task * totals) as isize;
                run_task(room, task, &mut |totals| tandem_copy::store(totals, &table, first, 1));
            })?;
            let (sums, later) = partials.split_at_mut(totals);
            run_chunks(sums, (GRAIN / 4 / tasks).next_multiple_of(64), |start, sums| {
                for partial in later.chunks(totals.max(1)) {
                    sums.iter_mut().zip(&partial[start..]).for_each(|(sum, part)| *sum += part);
                }
            });
            finish(sums);
            Ok(())
        })
    }
}

/// Has `work` give some lines of `view`, which `matrix` is made of: in place, or through `buffer`.
///
/// # Safety
/// No other thread uses these lines.
#[inline(always)]
unsafe fn fill<T: Element>(
    view: &ViewMut<'_>,
    matrix: &Matrix<'_>,
    lines: Range<usize>,
    buffer: &mut [T],
    mut work: impl FnMut(&mut [T]),
) {
    // SAFETY: the lines are in the view, which is writable, and the caller has them alone.
    unsafe {
        let offset = matrix.dense_offset::<T>();
        let values = offset.map_or(buffer, |offset| {
            let first = view.base_mut().cast::<T>().add(offset + lines.start * matrix.length);
            slice::from_raw_parts_mut(first, lines.len() * matrix.length)
        });
        work(values);
        if offset.is_none() {
            matrix.write(lines, values);
        }
    }
}

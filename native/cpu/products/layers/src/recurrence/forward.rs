//! The states at every time, and what the backward pass needs of each step.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_gemm::{Matrix, Number, Target, dense_elements};
use tandem_simd::math::{Real, sigmoid, tanh};
use tandem_simd::pulp::Simd;

use super::rows::{self, Block, Pass, Stack};
use super::{SAVED, update};

/// From the product with the input, the hidden weight, its bias and each first state, fills each
/// state at every time and then the saved values. An LSTM has two states, and a GRU has one.
pub fn recurrence(
    context: Context<'_>,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    match outputs[0].dtype() {
        _ if outputs[0].length() == 0 => Ok(()),
        DType::F64 => run::<f64>(context, inputs, outputs),
        _ => run::<f32>(context, inputs, outputs),
    }
}

fn run<T: Number + Real>(
    context: Context<'_>,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    let [steps, batch, width] = [0, 1, 2].map(|axis| inputs[0].shape()[axis]);
    let (mut for_projected, mut for_bias) = (None, None);
    let (saved, states) = outputs.split_last_mut().expect("there are outputs");
    let (hidden, cell) = states.split_first_mut().expect("there is a hidden state");
    let pass = Forward::<T> {
        sizes: [steps, batch, inputs[1].shape()[1]],
        projected: dense_elements(context, &inputs[0], &mut for_projected)?,
        bias: dense_elements(context, &inputs[2], &mut for_bias)?,
        first: [Matrix::of(&inputs[3]), Matrix::of(&inputs[inputs.len() - 1])],
        hidden: Stack::of(hidden),
        cell: cell.first_mut().map(Stack::of),
        saved: Stack::of(saved),
    };
    rows::run(context, &pass, Matrix::of(&inputs[1]).transposed(), [steps, batch, width])
}

struct Forward<'a, T> {
    /// The steps, the batch and the hidden units.
    sizes: [usize; 3],
    projected: &'a [T],
    bias: &'a [T],
    /// The hidden state, and the cell state if there is one.
    first: [Matrix<'a>; 2],
    hidden: Stack<'a, T>,
    cell: Option<Stack<'a, T>>,
    saved: Stack<'a, T>,
}

impl<T: Number + Real> Pass<T> for Forward<'_, T> {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, simd: S, block: Block<'_, T>) -> Result<()> {
        let Block { ref rows, scratch, multiply } = block;
        let ([steps, batch, units], count, width) = (self.sizes, rows.len(), self.bias.len());
        let of_hidden = &mut scratch[..count * width];
        let bias = Matrix::dense(self.bias, 1, width).broadcast(count, width);
        for (states, first) in std::iter::once(&self.hidden).chain(&self.cell).zip(self.first) {
            // SAFETY: the rows are this call's own.
            let state = unsafe { states.rows(0, rows) };
            Target::dense(state, count, units).assign(first.some_rows(rows.clone()));
        }
        for time in 0..steps {
            tandem_copy::pool::cancel::progress(tandem_gemm::TASK_WORK / 64);
            // SAFETY: the rows are this call's own, and each slice is of another matrix.
            let ([before, after], cells, saved) = unsafe {
                let times = [time, time + 1];
                (
                    times.map(|time| self.hidden.rows(time, rows)),
                    self.cell.as_ref().map(|cell| times.map(|time| cell.rows(time, rows))),
                    std::array::from_fn(|index| self.saved.rows(time * SAVED + index, rows)),
                )
            };
            let product = Target::dense(of_hidden, count, width);
            multiply(Matrix::dense(before, count, units), bias, product)?;
            let of_input = &self.projected[(time * batch + rows.start) * width..];
            let step = Step { units, of_input, of_hidden, saved };
            match cells {
                Some([earlier, cell]) => step.lstm(simd, earlier, cell, after),
                None => step.gru(simd, before, after),
            }
        }
        Ok(())
    }
}

/// One step of some rows. A row of either product has the gates side by side, in PyTorch's order.
struct Step<'a, T> {
    units: usize,
    of_input: &'a [T],
    of_hidden: &'a [T],
    saved: [&'a mut [T]; SAVED],
}

impl<T: Real> Step<'_, T> {
    /// Saves at `index` a `formula` of the two products of one of `gates`.
    #[inline(always)]
    fn save(&mut self, index: usize, [gate, gates]: [usize; 2], formula: impl Fn(T, T) -> T) {
        for (row, out) in self.saved[index].chunks_exact_mut(self.units).enumerate() {
            let start = (row * gates + gate) * self.units;
            let products = [&self.of_input[start..], &self.of_hidden[start..]];
            update(
                out,
                products,
                #[inline(always)]
                |_, [a, b]| formula(a, b),
            );
        }
    }

    #[inline(always)]
    fn lstm<S: Simd>(mut self, simd: S, earlier: &[T], cell: &mut [T], hidden: &mut [T]) {
        for gate in [0, 1, 3] {
            self.save(
                gate,
                [gate, 4],
                #[inline(always)]
                |a, b| sigmoid(simd, a + b),
            );
        }
        self.save(
            2,
            [2, 4],
            #[inline(always)]
            |a, b| tanh(simd, a + b),
        );
        let [input, forget, candidate, output] = self.saved;
        update(cell, [forget, earlier, input, candidate], |_, [f, c, i, g]| f * c + i * g);
        update(
            hidden,
            [cell, output],
            #[inline(always)]
            |_, [c, o]| tanh(simd, c) * o,
        );
    }

    #[inline(always)]
    fn gru<S: Simd>(mut self, simd: S, earlier: &[T], hidden: &mut [T]) {
        for gate in [0, 1] {
            self.save(
                gate,
                [gate, 3],
                #[inline(always)]
                |a, b| sigmoid(simd, a + b),
            );
        }
        self.save(2, [2, 3], |of_input, _| of_input);
        self.save(3, [2, 3], |_, of_hidden| of_hidden);
        let [reset, kept, candidate, product] = self.saved;
        update(
            candidate,
            [reset, product],
            #[inline(always)]
            |x, [r, p]| tanh(simd, r * p + x),
        );
        update(hidden, [earlier, candidate, kept], |_, [h, n, z]| (h - n) * z + n);
    }
}

//! The gradients of each step's products and of the first states.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_gemm::{Matrices, Matrix, Number, Target, carve, dense_elements};
use tandem_simd::math::{Real, tanh};
use tandem_simd::pulp::Simd;

use super::rows::{self, Block, Pass, Stack};
use super::{SAVED, update};

/// Takes the hidden weight, the last two results of [`super::recurrence`], and the gradient of each
/// state at every time. It fills the gradients of the product with the input, of a GRU's product
/// with the hidden state, and of each first state.
pub fn recurrence_backward(
    context: Context<'_>,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    match outputs[0].dtype() {
        _ if inputs[1].length() == 0 => Ok(()),
        DType::F64 => run::<f64>(context, inputs, outputs),
        _ => run::<f32>(context, inputs, outputs),
    }
}

fn run<T: Number + Real>(
    context: Context<'_>,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    let [times, batch, units] = [0, 1, 2].map(|axis| inputs[1].shape()[axis]);
    let (mut for_states, mut for_saved) = (None, None);
    let [of_input, second, third] = outputs else { unreachable!("the rule gives three outputs") };
    let given = |index: usize| Matrices::of(&inputs[index], &inputs[1].shape()[..1]);
    let (of_hidden, kind) = match inputs.len() {
        4 => (Stack::of(third), Kind::Gru { of_product: Stack::of(second) }),
        _ => (Stack::of(second), Kind::Lstm { given: given(4), of_cell: Stack::of(third) }),
    };
    let pass = Backward::<T> {
        sizes: [times - 1, batch, units],
        states: dense_elements(context, &inputs[1], &mut for_states)?,
        saved: dense_elements(context, &inputs[2], &mut for_saved)?,
        given: given(3),
        of_input: Stack::of(of_input),
        of_hidden,
        kind,
    };
    rows::run(context, &pass, Matrix::of(&inputs[0]), [times - 1, batch, 2 * units])
}

/// The gradient of a first state holds that of each later time on the way.
struct Backward<'a, T> {
    /// The steps, the batch and the hidden units.
    sizes: [usize; 3],
    /// An LSTM's cell states, or a GRU's hidden ones.
    states: &'a [T],
    saved: &'a [T],
    /// What reaches each hidden state from outside the loop.
    given: Matrices<'a>,
    of_input: Stack<'a, T>,
    of_hidden: Stack<'a, T>,
    kind: Kind<'a, T>,
}

enum Kind<'a, T> {
    Lstm { given: Matrices<'a>, of_cell: Stack<'a, T> },
    Gru { of_product: Stack<'a, T> },
}

impl<T: Number + Real> Pass<T> for Backward<'_, T> {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, simd: S, block: Block<'_, T>) -> Result<()> {
        let Block { ref rows, scratch, multiply } = block;
        let ([steps, batch, units], count) = (self.sizes, rows.len());
        let [direct, spare] = carve(scratch, [count * units; 2]);
        let start = |index: usize| (index * batch + rows.start) * units;
        let fetch = |given: &Matrices<'_>, time: usize, to: &mut [T]| {
            Target::dense(to, count, units).assign(given.get(time).some_rows(rows.clone()));
        };
        // SAFETY: the rows are this call's own, and it has one slice of each result at a time.
        let own = |result, index| unsafe { Stack::<T>::rows(result, index, rows) };
        let hidden = own(&self.of_hidden, 0);
        fetch(&self.given, steps, hidden);
        if let Kind::Lstm { given, of_cell } = &self.kind {
            fetch(given, steps, own(of_cell, 0));
        }
        for time in (0..steps).rev() {
            tandem_copy::pool::cancel::progress(tandem_gemm::TASK_WORK / 64);
            let step = Step {
                units,
                states: [time, time + 1].map(|time| &self.states[start(time)..]),
                saved: std::array::from_fn(|index| &self.saved[start(time * SAVED + index)..]),
                hidden,
            };
            let of_input = own(&self.of_input, time);
            fetch(&self.given, time, direct);
            let of_product = match &self.kind {
                Kind::Lstm { given, of_cell } => {
                    let cell = own(of_cell, 0);
                    step.lstm(simd, cell, spare, of_input);
                    fetch(given, time, spare);
                    update(cell, [step.saved[1], spare], |c, [forget, given]| c * forget + given);
                    of_input
                }
                Kind::Gru { of_product } => {
                    let of_product = own(of_product, time);
                    step.gru(spare, of_input, of_product);
                    update(direct, [hidden, step.saved[1]], |given, [h, kept]| h * kept + given);
                    of_product
                }
            };
            multiply(
                Matrix::dense(of_product, count, of_product.len() / count),
                Matrix::dense(direct, count, units),
                Target::dense(hidden, count, units),
            )?;
        }
        Ok(())
    }
}

/// One step of some rows.
struct Step<'a, T> {
    units: usize,
    /// Before it and after it.
    states: [&'a [T]; 2],
    saved: [&'a [T]; SAVED],
    /// The gradient of the hidden state after it.
    hidden: &'a [T],
}

impl<T: Real> Step<'_, T> {
    /// Writes the part of each row of `out` that belongs to one of `gates`.
    #[inline(always)]
    fn write<const N: usize>(
        &self,
        out: &mut [T],
        [gate, gates]: [usize; 2],
        mut inputs: [&[T]; N],
        formula: impl Fn([T; N]) -> T,
    ) {
        for row in out.chunks_exact_mut(gates * self.units) {
            update(&mut row[gate * self.units..][..self.units], inputs, |_, values| {
                formula(values)
            });
            for input in &mut inputs {
                *input = &input[self.units..];
            }
        }
    }

    /// Adds to `cell` what comes through the hidden state, and writes the gates' gradients.
    #[inline(always)]
    fn lstm<S: Simd>(&self, simd: S, cell: &mut [T], squashed: &mut [T], out: &mut [T]) {
        let Self {
            states: [before, after], saved: [input, forget, candidate, output], hidden, ..
        } = *self;
        update(
            squashed,
            [after],
            #[inline(always)]
            |_, [c]| tanh(simd, c),
        );
        update(cell, [hidden, output, squashed], |c, [h, o, s]| h * o * tanh_slope(s) + c);
        self.write(out, [0, 4], [cell, candidate, input], through_sigmoid);
        self.write(out, [1, 4], [cell, before, forget], through_sigmoid);
        self.write(out, [2, 4], [cell, input, candidate], |[c, i, g]| c * i * tanh_slope(g));
        self.write(out, [3, 4], [hidden, squashed, output], through_sigmoid);
    }

    #[inline(always)]
    fn gru(&self, sum: &mut [T], of_input: &mut [T], of_product: &mut [T]) {
        let Self { states: [before, _], saved: [reset, kept, candidate, product], hidden, .. } =
            *self;
        update(sum, [hidden, kept, candidate], |_, [h, z, n]| h * (T::ONE - z) * tanh_slope(n));
        self.write(of_input, [0, 3], [sum, product, reset], through_sigmoid);
        self.write(of_input, [1, 3], [hidden, before, candidate, kept], |[h, before, n, z]| {
            through_sigmoid([h, before - n, z])
        });
        self.write(of_input, [2, 3], [sum], |[sum]| sum);
        of_product.copy_from_slice(of_input);
        self.write(of_product, [2, 3], [sum, reset], |[sum, r]| sum * r);
    }
}

/// The gradient before the sigmoid of a `gate` that scales `factor`.
#[inline(always)]
fn through_sigmoid<T: Real>([gradient, factor, gate]: [T; 3]) -> T {
    gradient * factor * ((T::ONE - gate) * gate)
}

#[inline(always)]
fn tanh_slope<T: Real>(value: T) -> T {
    T::ONE - value * value
}

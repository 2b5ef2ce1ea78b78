//! Compares the kernels of one instruction set with another's, on a small input for each form.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Element, Layout, Order, Result, bf16, f16};
use tandem_ops::{Args, Kernel, Operand, Request};
use tandem_simd::Isa;

use crate::agreement::{Verdict, judge};

/// An op, the shapes of its inputs, and its integers. No side is a whole number of vectors.
type Trial = (&'static str, &'static [&'static [usize]], &'static [i64]);

const LINEAR: &[Trial] = &[
    ("linear", &[&[1, 70], &[37, 70], &[37]], &[]),
    ("linear", &[&[5, 70], &[37, 70], &[37]], &[]),
    ("linear", &[&[29, 70], &[53, 70], &[53]], &[]),
];

const OTHERS: &[Trial] = &[
    ("mmul", &[&[29, 37], &[37, 71]], &[]),
    ("mmul", &[&[3, 37], &[37, 19]], &[]),
    ("pairwise", &[&[37, 35], &[11, 35]], &[0]),
    ("attention", &[&[35, 18], &[37, 18], &[37, 18]], &[0]),
    ("attention", &[&[2, 18], &[37, 18], &[37, 18]], &[3]),
    ("attentionBackward", &[&[35, 18], &[35, 18], &[37, 18], &[37, 18]], &[0, 0, 0]),
    // Winograd's form, a depthwise one at two strides, images side by side, and a padded copy.
    ("conv2d", &[&[1, 41, 6, 31], &[50, 41, 3, 3]], &[1; 7]),
    ("conv2d", &[&[1, 2, 11, 37], &[2, 1, 3, 3]], &[1, 1, 1, 1, 1, 1, 2]),
    ("conv2d", &[&[1, 2, 11, 37], &[2, 1, 3, 3]], &[2, 2, 1, 1, 1, 1, 2]),
    ("conv2d", &[&[5, 2, 3, 3], &[67, 2, 1, 3]], &[1, 1, 0, 1, 1, 1, 1]),
    ("conv2d", &[&[1, 3, 9, 37], &[11, 3, 3, 3], &[11]], &[2, 2, 1, 1, 1, 1, 1]),
    ("conv2dBackwardInput", &[&[1, 5, 4, 19], &[5, 3, 3, 3]], &[1, 1, 1, 1, 1, 1, 1, 4, 19]),
    ("conv2dBackwardWeight", &[&[1, 5, 4, 19], &[1, 3, 4, 19]], &[1, 1, 1, 1, 1, 1, 1, 3, 3]),
    ("recurrence", &[&[2, 3, 76], &[76, 19], &[76], &[3, 19], &[3, 19]], &[]),
    ("solve", &[&[37, 37], &[37, 19]], &[]),
    ("cholesky", &[&[37, 37]], &[0]),
    ("qr", &[&[37, 37]], &[0]),
    ("svd", &[&[19, 19]], &[0]),
    ("eigh", &[&[19, 19]], &[]),
    ("softmax", &[&[3, 83]], &[1]),
    ("softmax", &[&[5, 37]], &[0]),
    ("layerNorm", &[&[3, 83], &[83], &[83]], &[]),
    ("layerNormBackward", &[&[3, 83], &[3, 83], &[83]], &[1]),
    ("gelu", &[&[83]], &[]),
];

trait Backend: Fn(Context<'_>, &Args, &[View<'_>], &mut [ViewMut<'_>]) -> Result<()> {}
impl<F: Fn(Context<'_>, &Args, &[View<'_>], &mut [ViewMut<'_>]) -> Result<()>> Backend for F {}

/// Selects `wide`, or else `narrow` and gives the op in which they differ. The CPU has both, and no
/// other thread may run a kernel meanwhile.
pub fn select_if_alike(wide: Isa, narrow: Isa) -> Option<&'static str> {
    select(tandem_cpu::run, [wide, narrow])
}

fn select(backend: impl Backend, sets: [Isa; 2]) -> Option<&'static str> {
    let all = || LINEAR.iter().chain(OTHERS);
    let differing = tandem_copy::pool::capped(1, || {
        (all().find(|trial| !agrees(&backend, sets, trial, |x| x)))
            .or_else(|| all().find(|trial| !agrees(&backend, sets, trial, f64::from)))
            .or_else(|| LINEAR.iter().find(|trial| !agrees(&backend, sets, trial, f16::from_f32)))
            .or_else(|| LINEAR.iter().find(|trial| !agrees(&backend, sets, trial, bf16::from_f32)))
    });
    sets[usize::from(differing.is_some())].select();
    differing.map(|trial| trial.0)
}

fn agrees<T: Element>(
    backend: &impl Backend,
    sets: [Isa; 2],
    &(name, shapes, ints): &Trial,
    convert: fn(f32) -> T,
) -> bool {
    let compare = || -> Result<bool> {
        let op = &tandem_ops::all()[tandem_ops::id_of(name)?];
        let is_factored = matches!(op.kernel, Kernel::Linalg(_));
        let values: Vec<Vec<T>> =
            shapes.iter().map(|shape| sample(shape, is_factored).map(convert).collect()).collect();
        let inputs: Vec<_> = shapes.iter().map(|shape| operand(T::DTYPE, shape)).collect();
        let floats = if matches!(op.kernel, Kernel::Line(_)) { &[1e-5][..] } else { &[] };
        let plan = op.plan(&Request { inputs: &inputs, ints, floats, ..Request::default() })?;
        let read = (values.iter().zip(&inputs))
            .map(|(values, input)| View::of(values, input.layout.clone()))
            .collect::<Result<Vec<_>>>()?;

        let room = |shape: &[usize]| vec![convert(0.0); shape.iter().product()];
        let mut results = sets.map(|_| Vec::from_iter(plan.outputs.iter().map(|x| room(&x.shape))));
        let [mut ours, mut expected] = results.each_mut().map(|results| {
            let pairs = results.iter_mut().zip(&plan.outputs);
            Vec::from_iter(pairs.map(|(values, output)| ViewMut::dense(values, &output.shape)))
        });
        for (isa, written) in sets.into_iter().zip([&mut ours, &mut expected]) {
            isa.select();
            // Its scratch space is on the heap, so the user's counters and limits see nothing.
            backend(CONTEXT, &plan.args, &read, written)?;
        }
        Ok((ours.iter().zip(&expected))
            .all(|(ours, expected)| judge(&plan.args, &read, ours, expected) == Verdict::Agrees))
    };
    matches!(catch_unwind(AssertUnwindSafe(compare)), Ok(Ok(true)))
}

fn operand(dtype: DType, shape: &[usize]) -> Operand {
    Operand { dtype, layout: Layout::dense(shape, Order::C), weak: None }
}

/// Values from -1 to 1. A matrix to factor is symmetric, with large eigenvalues that lie apart.
fn sample(shape: &[usize], is_factored: bool) -> impl Iterator<Item = f32> {
    let noise = |seed: usize| (seed as u32).wrapping_mul(0x9e37_79b9) as i32 as f32 / 2f32.powi(31);
    let columns = shape[shape.len() - 1];
    (0..shape.iter().product()).map(move |at: usize| match (at / columns, at % columns) {
        _ if !is_factored => noise(at * at),
        (row, column) if row == column => (columns + 4 * row) as f32,
        (row, column) => noise((row + 1) * (column + 1)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_wide_set_only_if_it_agrees() {
        let sets: Vec<_> = Isa::available().collect();
        for pair in sets.windows(2) {
            let (narrow, wide) = (pair[0], pair[1]);
            assert_eq!((select_if_alike(wide, narrow), Isa::current()), (None, wide));

            let faulty = |context: Context<'_>,
                          args: &Args,
                          inputs: &[View<'_>],
                          outputs: &mut [ViewMut<'_>]| {
                tandem_cpu::run(context, args, inputs, outputs)?;
                if Isa::current() == wide && outputs[0].shape() == [1, 11, 5, 19] {
                    outputs[0].as_mut_slice::<u32>().unwrap()[77] ^= 1 << 30;
                }
                Ok(())
            };
            assert_eq!((select(faulty, [wide, narrow]), Isa::current()), (Some("conv2d"), narrow));
        }
    }
}

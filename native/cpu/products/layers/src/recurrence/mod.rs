//! The loops of an LSTM and a GRU through time. The rows of a batch never meet, so a task takes
//! some of them through every step without waiting for another.

mod backward;
mod forward;
mod rows;

pub use backward::recurrence_backward;
pub use forward::recurrence;

/// How many values a step saves for each hidden unit: an LSTM's gates, or a GRU's and the product
/// that its reset gate scales.
const SAVED: usize = 4;

/// Replaces each element of `out` with `formula` of it and of the same element of each input.
///
/// With one output, a loop has few enough overlaps to rule out that the compiler vectorises it.
#[inline(always)]
fn update<T: Copy, const N: usize>(
    out: &mut [T],
    mut inputs: [&[T]; N],
    formula: impl Fn(T, [T; N]) -> T,
) {
    for input in &mut inputs {
        *input = &input[..out.len()];
    }
    for (index, out) in out.iter_mut().enumerate() {
        let mut values = [*out; N];
        for (value, input) in values.iter_mut().zip(&inputs) {
            // SAFETY: each input was cut to the length of `out`.
            *value = unsafe { *input.get_unchecked(index) };
        }
        *out = formula(*out, values);
    }
}

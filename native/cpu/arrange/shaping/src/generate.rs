use tandem_base::view::{StackBuffer, ViewMut};
use tandem_base::{Element, Order};

/// Elements are made this many at a time, in the L1 cache.
pub const CHUNK: usize = 1024;

/// Fills `output` with what `make(start, values)` gives, cast to its dtype.
///
/// `start` is a multiple of [`CHUNK`], and a task makes about `grain` elements.
pub fn generate<T: Element>(
    output: &mut ViewMut<'_>,
    grain: usize,
    make: impl Fn(usize, &mut [T]) + Sync,
) {
    assert!(output.layout().is_dense(Order::C));
    let grain = grain.next_multiple_of(CHUNK);
    if let Some(elements) = (output.dtype() == T::DTYPE).then(|| output.as_mut_slice()).flatten() {
        return tandem_copy::pool::run_chunks(elements, grain, |first, elements| {
            (first..)
                .step_by(CHUNK)
                .zip(elements.chunks_mut(CHUNK))
                .for_each(|(start, values)| make(start, values));
        });
    }
    let output = &*output;
    tandem_copy::pool::run_ranges(output.length(), grain, |range| {
        let mut buffer = StackBuffer::<T, CHUNK>::new();
        let values = buffer.filled(range.len(), T::default());
        for start in range.clone().step_by(CHUNK) {
            let values = &mut values[..CHUNK.min(range.end - start)];
            make(start, values);
            tandem_copy::store(values, output, (output.layout().offset + start) as isize, 1);
        }
    });
}

//! A linear layer over packed weights, on all threads.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_copy::pool::{self, Shared};

use crate::panel::TILE;
use crate::{Format, Packed, Rounded};

/// The weights that one task reads for one row of activations. It is under a microsecond of work, so
/// that the threads of a small product end together.
const TASK_BYTES: usize = 12 << 10;
/// The activations that stay in the L2 cache while the panels pass them.
const BAND_BYTES: usize = 192 << 10;
/// With fewer rows in a band, spreading the weights again would cost more than the cache saves.
const LEAST_BAND: usize = 128;

/// `input × weightᵀ + bias`, into a dense `out`. The weight is a matrix of whole blocks.
pub fn linear(
    context: Context<'_>,
    format: Format,
    [input, weight]: [&View<'_>; 2],
    bias: Option<&View<'_>>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    if out.dtype() != DType::F32 {
        return context.with_temporary(DType::F32, &out.layout().shape.clone(), |wide| {
            linear(context, format, [input, weight], bias, wide)?;
            tandem_copy::copy(context, wide, out)
        });
    }
    let (mut spare, mut converted) = (None, None);
    let weight = Packed::of(context, format, weight, &mut spare)?;
    let bias = match bias {
        Some(bias) if bias.dtype() != DType::F32 || bias.as_slice::<f32>().is_none() => {
            let floats = converted.insert(context.scratch(bias.length())?);
            tandem_copy::load_all(bias, floats)?;
            Some(&**floats)
        }
        _ => bias.and_then(View::as_slice),
    };
    let out = out.as_mut_slice().expect("a dense output");
    let count = out.len() / weight.rows();
    weight.with_rounded(context, input, count, |x| multiply(context, weight, x, bias, out))
}

/// A task is a band of the activations and a strip of the weights. No sum depends on either cut.
fn multiply(
    context: Context<'_>,
    weight: Packed<'_>,
    x: Rounded<'_>,
    bias: Option<&[f32]>,
    out: &mut [f32],
) -> Result<()> {
    let (count, width) = (x.rows(), weight.rows());
    let bands = count.div_ceil((BAND_BYTES / x.row_bytes().max(1)).max(LEAST_BAND));
    let band = count.div_ceil(bands).next_multiple_of(TILE);
    let length = weight.scratch_length(count).next_multiple_of(16);
    let strip = (TASK_BYTES / weight.row_bytes().max(1)).max(1);
    let strip = strip.next_multiple_of(if length == 0 { 4 } else { 16 });
    let strips = width.div_ceil(strip);
    let tasks = count.div_ceil(band) * strips;
    let threads = pool::threads().min(tasks);
    let out = Results(out.as_mut_ptr());
    context.with_scratch(length.saturating_mul(threads), |scratch| {
        let scratch = Shared::new(scratch);
        pool::run_shared(threads, tasks, &|worker, task| {
            let (row, column) = (task / strips * band, task % strips * strip);
            let (x, rows) =
                (x.some_rows(row..count.min(row + band)), column..width.min(column + strip));
            // SAFETY: a worker's number belongs to one thread, and a block of the result to one task.
            unsafe {
                let scratch = scratch.part(worker * length, length);
                weight.multiply(rows, x, bias, out.at(row * width + column), width, scratch);
            }
        });
        Ok(())
    })
}

/// The start of a result that several threads write.
pub struct Results<T>(pub *mut T);

// SAFETY: tasks write different elements.
unsafe impl<T: Send> Sync for Results<T> {}

impl<T> Results<T> {
    pub fn at(&self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

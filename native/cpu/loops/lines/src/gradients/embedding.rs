use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Element, Error, Kind, Result};
use tandem_simd::math::Real;
use tandem_simd::pulp::Simd;

use crate::blocks::{Block, Blocks, Kernel};
use crate::float_for;
use crate::matrix::Matrix;
use crate::passes::BLOCK;

/// Gives each row of `table` the sum of the lines of `gradient` that have its id, in their C order.
///
/// The positions are first sorted by id, so that a row is written once, and by one thread.
pub fn embedding_backward(
    context: Context<'_>,
    gradient: &View<'_>,
    ids: &View<'_>,
    table: &mut ViewMut<'_>,
) -> Result<()> {
    let (rows, count, width) = (table.shape()[0], ids.length(), table.shape()[1]);
    let mut copy = context.scratch::<i64>(count)?;
    tandem_copy::load_all(ids, &mut copy)?;
    if let Some(&id) = copy.iter().find(|&&id| id as u64 >= rows as u64) {
        return Err(Error::outside_axis(id, ids.dtype().kind() == Kind::Signed, 0, rows));
    }
    if table.length() == 0 {
        return Ok(());
    }
    let (mut starts, mut positions) = (context.scratch(rows + 1)?, context.scratch(count)?);
    sort(&copy, &mut starts, &mut positions);
    let gradient = Matrix::new(gradient, Some(ids.shape().len()));
    let blocks = Blocks {
        context,
        lines: rows,
        cost: width.saturating_mul(1 + count / rows),
        inputs: [],
        output: Some((table, Some(1))),
        block: BLOCK,
        spare: [0, width],
        totals: 0,
    };
    let kernel = Backward { gradient: &gradient, starts: &starts, positions: &positions };
    match float_for(table.dtype()) {
        DType::F32 => blocks.run::<f32>(&kernel, |_| {}),
        _ => blocks.run::<f64>(&kernel, |_| {}),
    }
}

/// A stable counting sort. The positions of `id` end up at `starts[id]..starts[id + 1]`.
fn sort(ids: &[i64], starts: &mut [usize], positions: &mut [usize]) {
    starts.fill(0);
    ids.iter().for_each(|&id| starts[id as usize] += 1);
    let mut end = 0;
    for start in starts.iter_mut() {
        end += *start;
        *start = end;
    }
    for (position, &id) in ids.iter().enumerate().rev() {
        starts[id as usize] -= 1;
        positions[starts[id as usize]] = position;
    }
}

struct Backward<'a> {
    gradient: &'a Matrix<'a>,
    starts: &'a [usize],
    positions: &'a [usize],
}

impl<T: Real + Element> Kernel<T, 0> for Backward<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, Block { lines, out, spare, .. }: Block<'_, T, 0>) {
        out.fill(T::ZERO);
        for (row, out) in lines.zip(out.chunks_mut(self.gradient.length)) {
            for &position in &self.positions[self.starts[row]..self.starts[row + 1]] {
                let line = self.gradient.read(position..position + 1, spare);
                for (out, &g) in out.iter_mut().zip(line) {
                    *out = *out + g;
                }
            }
        }
    }
}

//! Checks each way that the driver cuts work against a plain loop.

use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{View, ViewMut};
use tandem_base::{DType, Element, Layout, Order, Result, Tads, with_element};
use tandem_reduce::{Block, Nans, Reduction, Source};

/// Small integers with many ties, so that every sum is exact.
fn value(offset: isize) -> i16 {
    ((offset as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as i16 - 512
}

/// Elements that exist only when they are asked for, as an expression's do.
struct Computed(Layout);

impl Source for Computed {
    fn dtype(&self) -> DType {
        DType::I16
    }

    fn layout(&self) -> &Layout {
        &self.0
    }

    fn memory(&self) -> Option<&[u8]> {
        None
    }

    fn load(&self, block: Block, dtype: DType, buffer: &mut [u64]) {
        let (shape, strides) =
            ([block.rows, block.columns], [block.row_stride, block.column_stride]);
        let cells = Layout {
            shape: shape[..].into(),
            strides: strides[..].into(),
            offset: block.offset as usize,
        };
        let values: Vec<_> = cells.offsets().map(value).collect();
        let dense = Layout::vector(0, values.len());
        let from = View::of(&values, dense.clone()).unwrap();
        let to =
            with_element!(dtype, T => ViewMut::of::<T>(bytemuck::cast_slice_mut(buffer), dense));
        tandem_copy::copy(CONTEXT, &from, &mut to.unwrap()).unwrap();
    }
}

fn results<T: Element>(count: usize, fill: impl Fn(&mut ViewMut<'_>) -> Result<()>) -> Vec<T> {
    let mut results = vec![T::default(); count];
    fill(&mut ViewMut::of(&mut results, Layout::vector(0, count)).unwrap()).unwrap();
    results
}

/// C order, F order, reversed, stepped and broadcast.
fn layouts(shape: &[usize]) -> [Layout; 5] {
    let dense = Layout::dense(shape, Order::C);
    let scaled = |by: isize, offset| Layout {
        strides: dense.strides.iter().map(|s| s * by).collect(),
        offset,
        ..dense.clone()
    };
    let mut broadcast = dense.clone();
    broadcast.strides[1] = 0;
    [Layout::dense(shape, Order::F), scaled(-1, dense.length() - 1), scaled(2, 1), broadcast, dense]
}

#[test]
fn every_layout_and_axis_agrees_with_a_loop() {
    let stored: Vec<f32> = (0..400_000).map(|offset| value(offset).into()).collect();
    let near_uncut = [[2, 3, 4], [2, 4, 16], [3, 1, 43], [1, 17, 2], [2, 16, 17]];
    let cut = [[3, 300, 70], [1, 2, 70_001], [30_001, 1, 3], [13, 14, 600]];
    for shape in near_uncut.into_iter().chain(cut) {
        for layout in layouts(&shape) {
            for axes in [&[0][..], &[1], &[2], &[0, 1], &[0, 2], &[1, 2], &[0, 1, 2]] {
                let Tads { mut each, starts } = Tads::keeping(&layout, axes);
                let (mut sums, mut firsts) = (vec![], vec![]);
                for start in starts.offsets() {
                    each.offset = start as usize;
                    let values: Vec<_> = each.offsets().map(value).collect();
                    let greatest = values.iter().max().unwrap();
                    sums.push(values.iter().map(|&value| f64::from(value)).sum::<f64>());
                    firsts.push(values.iter().position(|value| value == greatest).unwrap() as i64);
                }
                let view = View::of(&stored, layout.clone()).unwrap();
                for source in [&view as &dyn Source, &Computed(layout.clone())] {
                    let reduction =
                        Reduction { context: CONTEXT, source, axes, nans: Nans::Propagate };
                    let found = results::<f64>(sums.len(), |out| reduction.sum(out));
                    assert!(found == sums, "sum over {axes:?} of {layout:?}");
                    let found = results::<i64>(sums.len(), |out| reduction.arg_extreme(true, out));
                    assert!(found == firsts, "argMax over {axes:?} of {layout:?}");
                }
            }
        }
    }
}

/// 128 elements are folded uncut, and one more line goes through the general plan.
#[test]
fn a_small_source_rounds_as_a_larger_one() {
    let stored: Vec<f64> = (0..5000).map(|offset| 1.0 / (f64::from(value(offset)) + 0.3)).collect();
    for (lines, depth) in [(2, 64), (8, 16), (32, 4)] {
        for strides in [[70, 1], [1, 70], [-1, 70], [140, 2]] {
            let sums = |lines: usize| {
                let shape = [lines, depth][..].into();
                let layout = Layout { shape, strides: strides[..].into(), offset: 40 };
                let source = &View::of(&stored, layout).unwrap();
                let reduction =
                    Reduction { context: CONTEXT, source, axes: &[1], nans: Nans::Propagate };
                results::<f64>(lines, |out| reduction.sum(out))
            };
            assert_eq!(sums(lines), sums(lines + 1)[..lines], "{lines} lines at {strides:?}");
        }
    }
}

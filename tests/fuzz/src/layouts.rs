//! Shape info and layouts, as Java could pass them.

use std::collections::HashSet;

use tandem_base::view::testing::CONTEXT;
use tandem_base::{DType, Layout, MAX_RANK, Order, ShapeInfo, Tads, shape};

use crate::tensor::Tensor;
use crate::words::{Words, encode};

/// Up to this many elements, each claim is checked by visiting them all.
const MOST_VISITED: usize = 4096;

pub fn shape_info(input: &[u8]) -> bool {
    let Ok(info) = ShapeInfo::parse(&Words(input).collect::<Vec<_>>()) else { return false };
    let words = info.to_words();
    assert_eq!(ShapeInfo::parse(&words).as_ref(), Ok(&info));
    let (layout, step) = (&info.layout, words[words.len() - 2] as isize);
    if step != 0 && layout.length() <= MOST_VISITED {
        let offsets = offsets_in_order(layout, info.order);
        assert!(offsets.into_iter().zip(0..).all(|(offset, i)| offset == i * step as i128));
    }
    true
}

pub fn shape_info_seeds() -> Vec<Vec<u8>> {
    let words = |Tensor { dtype, layout, .. }| {
        let order = if layout.is_dense(Order::C) { Order::C } else { Order::F };
        ShapeInfo { layout, dtype, order }.to_words()
    };
    let padded = vec![0, 0, 1, 8192, 1, 99];
    Tensor::samples().into_iter().map(words).chain([padded]).map(|words| encode(&words)).collect()
}

/// The words are a dtype, a capacity, an offset, a rank, the sizes, the strides, and then axes.
pub fn layout(input: &[u8]) -> bool {
    let mut words = Words(input);
    let dtype = DType::ALL[words.below(DType::ALL.len())];
    // No buffer has more bytes than an `isize` counts.
    let capacity = words.below(isize::MAX as usize / dtype.size());
    let (offset, rank) = (words.any() as usize, words.below(MAX_RANK + 2));
    let Ok(shape) = shape::parse(&words.several(rank)) else { return false };
    let strides = words.several(rank).into_iter().map(|stride| stride as isize).collect();
    let layout = Layout { shape, strides, offset };
    let span = layout.span(capacity);
    if layout.length() > MOST_VISITED {
        return span.is_ok_and(|_| layout.is_injective() || !layout.is_dense(Order::C));
    }
    let offsets = offsets_in_order(&layout, Order::C);
    assert_eq!(span.is_ok(), offsets.iter().all(|at| (0..capacity as i128).contains(at)));
    let Ok(span) = span else { return false };
    let ends = offsets.iter().min().zip(offsets.iter().max());
    assert_eq!(span, ends.map_or(0..0, |(&low, &high)| low as usize..high as usize + 1));
    check_claims(&layout, &offsets);
    check_parts(&layout, &words.collect::<Vec<_>>(), &offsets);
    if capacity <= 16 * MOST_VISITED {
        check_copies(Tensor::filled(dtype, layout, capacity));
    }
    true
}

fn check_claims(layout: &Layout, offsets: &[i128]) {
    let middle = offsets.len() / 3..offsets.len();
    let walked = layout.offsets_in(middle.clone()).map(|offset| offset as i128);
    assert!(walked.eq(offsets[middle].iter().copied()));
    for order in [Order::C, Order::F] {
        let adjacent = offsets_in_order(layout, order).windows(2).all(|w| w[0] + 1 == w[1]);
        assert_eq!(layout.is_dense(order), adjacent);
    }
    let distinct = offsets.iter().collect::<HashSet<_>>().len() == offsets.len();
    assert!(distinct || !layout.is_injective());
}

/// The tensors along `axes` hold each element once.
fn check_parts(layout: &Layout, axes: &[i64], offsets: &[i128]) {
    let Ok(Tads { each, starts }) = Tads::new(layout, axes) else { return };
    assert_eq!(each.length() * starts.length(), offsets.len());
    if !offsets.is_empty() {
        let part = |start| Layout { offset: start as usize, ..each.clone() };
        let mut found: Vec<_> =
            starts.offsets().flat_map(|start| offsets_in_order(&part(start), Order::C)).collect();
        let mut expected = offsets.to_vec();
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected);
    }
}

/// A layout that was accepted is safe for a kernel to read, and to write if it is injective.
fn check_copies(mut tensor: Tensor) {
    let mut dense = Tensor::dense(tensor.dtype, &tensor.layout.shape, Order::F);
    tandem_copy::copy(CONTEXT, &tensor.view(), &mut dense.view_mut()).unwrap();
    dense.assert_is(&tensor);
    if tensor.layout.is_injective() {
        let other = Tensor::dense(tensor.dtype, &tensor.layout.shape, Order::C);
        tandem_copy::copy(CONTEXT, &other.view(), &mut tensor.view_mut()).unwrap();
        tensor.assert_is(&other);
    }
}

/// Every element's offset by the definition, in integers that cannot overflow.
fn offsets_in_order(layout: &Layout, order: Order) -> Vec<i128> {
    let mut axes: Vec<_> = layout.axes().collect();
    if order == Order::C {
        axes.reverse();
    }
    let offset = |mut position: usize| {
        axes.iter().fold(layout.offset as i128, |offset, &(size, stride)| {
            let index = position % size;
            position /= size;
            offset + index as i128 * stride as i128
        })
    };
    (0..layout.length()).map(offset).collect()
}

pub fn layout_seeds() -> Vec<Vec<u8>> {
    let seeds: [&[i64]; 7] = [
        &[11, 24, 0, 3, 2, 3, 4, 12, 4, 1, 0, -1],
        &[1, 6, 3, 2, 2, 3, -3, 1, 1],
        &[3, 200, 9, 3, 5, 1, 7, 0, i64::MIN, 2, 2],
        &[12, 1400, 0, 2, 35, 40, 1, 35],
        &[0, 0, -1, 2, 0, 1 << 40, i64::MAX, 5, 0],
        &[2, 1 << 41, 7, 2, 1 << 20, 1 << 20, 1 << 20, 1],
        &[5, 1, 0, 0],
    ];
    seeds.map(encode).into()
}

//! Sizes on both sides of where short lines and single blocks are treated apart.

use std::cmp::Ordering;

use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{View, ViewMut};
use tandem_base::{Layout, Order};
use tandem_sort::{Search, arg_sort, search, sort};

/// Ties that only their bits tell apart, which a stable sort keeps in order.
const VALUES: [f32; 7] = [0.0, -0.0, f32::NAN, -f32::NAN, 1.5, -2.0, f32::INFINITY];

#[test]
fn short_lines_are_sorted_stably() {
    let compare = |a: f32, b: f32| a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()));
    for (length, seed) in (0..10).flat_map(|length| (0..200u64).map(move |seed| (length, seed))) {
        let pick = |i| (seed * 10 + i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
        let values: Vec<f32> = (0..length).map(|i| VALUES[pick(i) as usize % 7]).collect();
        let input = View::of(&values, Layout::vector(0, length)).unwrap();
        for descending in [false, true] {
            let direction = if descending { Ordering::reverse } else { |order| order };
            let mut wanted: Vec<usize> = (0..length).collect();
            wanted.sort_by(|&i, &j| direction(compare(values[i], values[j])));
            let (mut sorted, mut order) = (vec![9f32; length], vec![-1i64; length]);
            let out = &mut ViewMut::dense(&mut sorted, &[length]);
            sort(CONTEXT, &input, 0, descending, out).unwrap();
            let out = &mut ViewMut::dense(&mut order, &[length]);
            arg_sort(CONTEXT, &input, 0, descending, out).unwrap();
            for ((index, value), wanted) in order.into_iter().zip(sorted).zip(wanted) {
                let wanted = (wanted as i64, values[wanted].to_bits());
                assert_eq!((index, value.to_bits()), wanted, "{values:?}");
            }
        }
    }
}

#[test]
fn searches_in_one_block_and_in_several() {
    let sorted: Vec<i32> = (0..100).map(|i| 3 * i).collect();
    let table = View::of(&sorted, Layout::vector(0, sorted.len())).unwrap();
    for shape in [&[][..], &[7], &[3, 3], &[2, 3, 4], &[16, 32], &[19, 27]] {
        for order in [Order::C, Order::F] {
            let layout = Layout::dense(shape, order);
            let values: Vec<i32> = (0..layout.length() as i32).collect();
            let wanted: Vec<_> = layout.offsets().map(|x| ((x as i64 + 2) / 3).min(100)).collect();
            let (values, mut found) = (View::of(&values, layout).unwrap(), vec![-1; wanted.len()]);
            let out = &mut ViewMut::dense::<i64>(&mut found, shape);
            search(CONTEXT, &table, &values, Search::Left, out).unwrap();
            assert_eq!(found, wanted, "{shape:?} {order:?}");
        }
    }
}

//! Sizes on both sides of where few elements are treated apart.

use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{View, ViewMut};
use tandem_base::{Layout, Order};
use tandem_shaping::{Border, concat, pad};

#[test]
fn pads_and_joins_few_and_many_elements() {
    for shape @ [rows, columns] in [[2, 0], [2, 3], [13, 13], [13, 14], [16, 16], [16, 17]] {
        let stored: Vec<i32> = (0..(rows * columns) as i32).collect();
        let input = View::of(&stored, Layout::dense(&shape, Order::F)).unwrap();
        let at = |row: usize, column: usize| stored[column * rows + row];

        let (border, width) = (View::of(&[-1.0], Layout::default()).unwrap(), columns + 3);
        let mut padded = vec![i32::MAX; (rows + 3) * width];
        let out = &mut ViewMut::dense(&mut padded, &[rows + 3, width]);
        pad(CONTEXT, &input, &[1, 2], Border::Constant(&border), out).unwrap();
        for (i, value) in padded.into_iter().enumerate() {
            let (row, column) = ((i / width).wrapping_sub(1), (i % width).wrapping_sub(2));
            assert_eq!(value, if row < rows && column < columns { at(row, column) } else { -1 });
        }

        let mut joined = vec![i64::MAX; 2 * stored.len()];
        let out = &mut ViewMut::dense(&mut joined, &[rows, 2 * columns]);
        concat(CONTEXT, &[input.clone(), input], 1, out).unwrap();
        for (i, value) in joined.into_iter().enumerate() {
            assert_eq!(value, at(i / (2 * columns), i % columns).into());
        }
    }
}

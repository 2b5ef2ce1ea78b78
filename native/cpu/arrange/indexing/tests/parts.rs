use tandem_base::Layout;
use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{View, ViewMut};
use tandem_indexing::{Combine, Subscript, scatter};

/// The table is too large for the oracle.
#[test]
fn threads_that_share_out_positions_keep_the_order_of_repeats() {
    tandem_copy::pool::set_size(13);
    let (size, count) = (1 << 21, 300_000);
    let positions: Vec<i64> = (0..count).map(|i| i * i % 1009 * 4099 % (2 * size) - size).collect();
    let values: Vec<f32> = (0..count).map(|i| 1.0 / (1 + i % 977) as f32).collect();
    for combine in [Combine::Add, Combine::Replace] {
        let (mut table, mut expected) = (vec![0.5f32; size as usize], vec![0.5f32; size as usize]);
        for (position, value) in positions.iter().zip(&values) {
            let slot = &mut expected[position.rem_euclid(size) as usize];
            *slot = if combine == Combine::Add { *slot + value } else { *value };
        }
        let (line, shape) = (Layout::vector(0, values.len()), &[values.len()]);
        let indices = &[View::of(&positions, line.clone()).unwrap()];
        let subscript = Subscript { axis: 0, indices, shape, along_axis: false, from_end: true };
        let to = &mut ViewMut::dense(&mut table, &[size as usize]);
        scatter(CONTEXT, &View::of(&values, line).unwrap(), subscript, combine, to).unwrap();
        assert!(table == expected, "{combine:?}");
    }
}

//! Sizes on both sides of where few positions are treated apart.

use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{View, ViewMut};
use tandem_base::{Element, ErrorKind, Layout, Order};
use tandem_indexing::{Combine, Subscript, gather, scatter};

const WIDTH: usize = 5;

fn check<I: Element>(index: fn(i8) -> I) {
    for (shape, order) in [[1, 1], [4, 4], [16, 16], [16, 17]]
        .into_iter()
        .flat_map(|shape| [(shape, Order::C), (shape, Order::F)])
    {
        let (layout, table_shape) = (Layout::dense(&shape, order), [shape[0], WIDTH]);
        let position = |offset: isize| (offset * 7 % 10 - 5) as i8;
        let mut stored: Vec<I> =
            (0..layout.length() as isize).map(|i| index(position(i))).collect();
        let place = |(i, offset)| i / shape[1] * WIDTH + (position(offset) + 5) as usize % WIDTH;
        let places: Vec<usize> = layout.offsets().enumerate().map(place).collect();
        let mut table: Vec<u32> = (0..(shape[0] * WIDTH) as u32).collect();
        let mut picked = vec![u32::MAX; places.len()];

        let indices = &[View::of(&stored, layout.clone()).unwrap()];
        let subscript =
            Subscript { axis: 1, indices, shape: &shape, along_axis: true, from_end: true };
        let (values, target) = (
            &mut ViewMut::dense(&mut picked, &shape),
            &mut ViewMut::dense(&mut table, &table_shape),
        );
        gather(CONTEXT, target, subscript, values).unwrap();
        scatter(CONTEXT, values, subscript, Combine::Add, target).unwrap();
        assert!(picked.iter().map(|&value| value as usize).eq(places.iter().copied()));
        let times = |at: usize| 1 + places.iter().filter(|&&place| place == at).count();
        assert!(table.iter().enumerate().all(|(at, &sum)| sum as usize == at * times(at)));

        *stored.last_mut().unwrap() = index(WIDTH as i8);
        let (indices, before) = (&[View::of(&stored, layout).unwrap()], table.clone());
        let subscript =
            Subscript { axis: 1, indices, shape: &shape, along_axis: true, from_end: true };
        let (values, target) =
            (&ViewMut::dense(&mut picked, &shape), &mut ViewMut::dense(&mut table, &table_shape));
        let error = scatter(CONTEXT, values, subscript, Combine::Add, target).unwrap_err();
        assert_eq!((error.kind(), table), (ErrorKind::Index, before));
    }
}

#[test]
fn gathers_and_scatters_few_and_many_positions() {
    check::<i8>(|position| position);
    check::<i32>(i32::from);
    check::<i64>(i64::from);
}

//! The kernels with listed offsets give what the general ones do, and refuse what those refuse.

use bytemuck::{cast_slice, cast_slice_mut};
use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{View, ViewMut};
use tandem_base::{Element, Layout, Order};
use tandem_cpu::{Side, Written};
use tandem_ops::{Operand, Request};

/// Dense in either order, reversed, stepped and broadcast, each with its lowest element at 0.
fn layouts(shape: &[usize]) -> [Layout; 5] {
    let dense = Layout::dense(shape, Order::C);
    let scaled = |step: isize, offset| Layout {
        strides: dense.strides.iter().map(|stride| stride * step).collect(),
        offset,
        ..dense.clone()
    };
    let [reversed, stepped, same] = [scaled(-1, dense.length() - 1), scaled(2, 0), scaled(0, 0)];
    [dense, Layout::dense(shape, Order::F), reversed, stepped, same]
}

/// Memory for `layout` that runs through `values` from `start`.
fn cycle<T: Copy>(values: &[T], start: usize, layout: &Layout) -> Vec<T> {
    values.iter().cycle().skip(start).take(layout.span(usize::MAX).unwrap().end).copied().collect()
}

/// Whether the call succeeded, which both kernels agree on, as they do on its result of `R`.
fn compare<R: Element>(op: &str, inputs: &[View<'_>], ints: &[i64]) -> bool {
    let operand = |view: &View<'_>| Operand {
        dtype: view.dtype(),
        layout: view.layout().clone(),
        weak: None,
    };
    let operands: Vec<_> = inputs.iter().map(operand).collect();
    let request = Request { inputs: &operands, ints, ..Request::default() };
    let plan = tandem_ops::all()[tandem_ops::id_of(op).unwrap()].plan(&request).unwrap();
    let layout = Layout::dense(&plan.outputs[0].shape, Order::C);
    let [mut general, mut listed] = [(); 2].map(|()| vec![R::zeroed(); layout.length()]);
    let output = ViewMut::of(&mut general, layout.clone()).unwrap();
    let succeeds = tandem_cpu::run(CONTEXT, &plan.args, inputs, &mut [output]).is_ok();
    let written = Written { dtype: R::DTYPE, layout: &layout };
    let side = |i: usize| inputs.get(i).map_or(Side::Absent, |view| Side::Elements(view.bytes()));
    let mut kernel = tandem_cpu::prepare(&plan, &operands, written, true).unwrap();
    let outcome = kernel.run([0, 1, 2].map(side), cast_slice_mut(&mut listed));
    let case = format!("{op} {ints:?} of {operands:?}");
    assert_eq!(outcome.is_ok(), succeeds, "{case}");
    assert_eq!(cast_slice::<_, u8>(&listed), cast_slice::<_, u8>(&general), "{case}");
    succeeds
}

fn reduce<T: Element>(values: &[T], check: impl Fn(&[View<'_>], &[i64])) {
    for layout in [&[2, 3, 4][..], &[2, 4, 8], &[5, 7, 2]].into_iter().flat_map(layouts) {
        for start in 0..values.len() {
            let memory = cycle(values, start, &layout);
            for ints in [&[0][..], &[0, 0], &[1, 1], &[0, -1], &[0, 2, 0]] {
                check(&[View::of(&memory, layout.clone()).unwrap()], ints);
            }
        }
    }
}

#[test]
fn reductions_agree_on_ties_nans_and_overflow() {
    let positions = |inputs: &[View<'_>], ints: &[i64]| {
        assert!(["argMin", "argMax"].iter().all(|op| compare::<i64>(op, inputs, ints)));
    };
    let (low, high) = (f32::NEG_INFINITY, f32::INFINITY);
    reduce(&[0.0, -0.0, low, low, 1.0, f32::NAN, high, 1.0, f32::NAN, -2.0, high], positions);
    reduce(&[f64::NEG_INFINITY], positions);
    reduce(&[i32::MIN, 0, 7, 7, i32::MAX], |inputs, ints| {
        positions(inputs, ints);
        assert!(compare::<i64>("sum", inputs, ints) && compare::<i32>("min", inputs, ints));
    });
    reduce(&[i64::MAX, 0, i64::MAX, -3, i64::MIN], |inputs, ints| {
        assert!(["sum", "max", "countNonzero"].iter().all(|op| compare::<i64>(op, inputs, ints)));
    });
}

#[test]
fn gathers_agree_and_write_nothing_for_a_bad_index() {
    let elements: Vec<u16> = (1..=100).collect();
    for layout in [&[3, 4][..], &[2, 4, 3], &[4, 4, 8]].into_iter().flat_map(layouts) {
        let memory = cycle(&elements, 0, &layout);
        let table = View::of(&memory, layout).unwrap();
        let run = |op, values: &[i32], index: &Layout, ints: &[i64]| {
            let values = cycle(values, 0, index);
            compare::<u16>(op, &[table.clone(), View::of(&values, index.clone()).unwrap()], ints)
        };
        for index in [&[4][..], &[2, 2], &[5]].into_iter().flat_map(layouts) {
            assert!(run("take", &[3, -4, 0, -1, 3], &index, &[1]));
            assert!(!run("take", &[4, 0], &index, &[1]) && !run("take", &[-5], &index, &[1]));
            assert!(
                run("embedding", &[1, 0], &index, &[0]) && !run("embedding", &[-1], &index, &[0])
            );
        }
        let vector = &Layout::vector(0, 4);
        assert!(run("repeat", &[2, 0, 1, 1], vector, &[1, 4]));
        assert!(run("repeat", &[0, 5, 0, 0], vector, &[1, 5]));
        for wrong in [[2, 0, 1, 0], [2, 0, 1, 2], [5, -1, 0, 0]] {
            assert!(!run("repeat", &wrong, vector, &[1, 4]));
        }
    }
}

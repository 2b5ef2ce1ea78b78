use std::ptr::NonNull;

use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{View, ViewMut};
use tandem_base::{Bool, DType, Element, ErrorKind, Layout, Order, Result, Scalar, f16};
use tandem_ops::elementwise::Elementwise;
use tandem_ops::{Kernel, Op, Operand, Request};

fn op(name: &str) -> &'static Op {
    &tandem_ops::all()[tandem_ops::id_of(name).unwrap()]
}

fn operand(view: &View<'_>, weak: Option<Scalar>) -> Operand {
    Operand { dtype: view.dtype(), layout: view.layout().clone(), weak }
}

fn vector<T: Element>(values: &[T]) -> View<'_> {
    View::of(values, Layout::vector(0, values.len())).unwrap()
}

fn run_into(name: &str, inputs: &[View<'_>], output: ViewMut<'_>) -> Result<()> {
    let operands: Vec<_> = inputs.iter().map(|input| operand(input, None)).collect();
    let destination = Some(&operand(&output, None));
    let request = Request { inputs: &operands, destination, ..Request::default() };
    let plan = op(name).plan(&request)?;
    tandem_cpu::run(CONTEXT, &plan.args, inputs, &mut [output])
}

fn with_number<A: Element, B: Element>(name: &str, a: &[A], number: Scalar) -> Result<Vec<B>> {
    let bits = [number.bits()];
    // SAFETY: the word is one element of the number's dtype.
    let b =
        unsafe { View::new(NonNull::from(&bits).cast(), 1, number.dtype(), Layout::default()) }?;
    let inputs = [operand(&vector(a), None), operand(&b, Some(number))];
    let request = Request { inputs: &inputs, ..Request::default() };
    let plan = op(name).plan(&request)?;
    assert_eq!(plan.outputs[0].dtype, B::DTYPE);
    let mut result = vec![B::default(); a.len()];
    let output = ViewMut::of(&mut result, Layout::vector(0, a.len()))?;
    tandem_cpu::run(CONTEXT, &plan.args, &[vector(a), b], &mut [output])?;
    Ok(result)
}

#[test]
fn subtracts_across_layouts_and_dtypes() {
    for shape in [[1, 1], [0, 5], [3, 5], [301, 517], [5000, 3], [2, 9001]] {
        let length = shape[0] * shape[1];
        let a: Vec<f32> = (0..2 * length + 5).map(|i| (i % 1009) as f32).collect();
        let b: Vec<i16> = (0..2 * length + 5).map(|i| (i % 307) as i16).collect();
        let strides = [-2 * shape[1] as isize, -2];
        let full = [
            Layout::dense(&shape, Order::C),
            Layout::dense(&shape, Order::F),
            Layout { shape: shape[..].into(), strides: strides[..].into(), offset: 2 * length },
        ];
        let repeated = [&[][..], &shape[1..], &[shape[0], 1]].map(|s| Layout::dense(s, Order::C));
        let sources = || full.iter().chain(&repeated);
        for (left, right) in sources().flat_map(|left| sources().map(move |right| (left, right))) {
            let offsets = |layout: &Layout| {
                layout
                    .broadcast_to(&shape)
                    .unwrap()
                    .offsets()
                    .map(|i| i as usize)
                    .collect::<Vec<_>>()
            };
            let inputs =
                [View::of(&a, left.clone()).unwrap(), View::of(&b, right.clone()).unwrap()];
            for target in &full {
                let mut actual = vec![-1f32; a.len()];
                let mut expected = actual.clone();
                for ((i, j), k) in
                    offsets(left).into_iter().zip(offsets(right)).zip(offsets(target))
                {
                    expected[k] = a[i] - f32::from(b[j]);
                }
                run_into("sub", &inputs, ViewMut::of(&mut actual, target.clone()).unwrap())
                    .unwrap();
                assert!(actual == expected, "{left:?} - {right:?} into {target:?}");
            }
        }
    }
}

#[test]
fn results_past_the_caches_start_and_end_anywhere() {
    let length = (16 << 20) / 4 + 77;
    let a: Vec<f32> = (0..length).map(|i| (i % 1009) as f32).collect();
    let b: Vec<f32> = (0..length).map(|i| (i % 307) as f32).collect();
    for offset in [0, 5] {
        let mut memory = vec![-1f32; length + 9];
        let output = ViewMut::of(&mut memory, Layout::vector(offset, length)).unwrap();
        run_into("sub", &[vector(&a), vector(&b)], output).unwrap();
        let inside = |i: usize| i.checked_sub(offset).filter(|&i| i < length);
        let expected = (0..length + 9).map(|i| inside(i).map_or(-1.0, |i| a[i] - b[i]));
        assert!(memory.into_iter().eq(expected));
    }
}

#[test]
fn long_rows_past_the_caches_may_have_gaps_and_repeats() {
    let shape = [2111, 2003];
    let a: Vec<i16> = (0..shape[0] * 2005).map(|i| (i % 1009) as i16).collect();
    let b: Vec<f32> = (0..shape[0]).map(|i| i as f32).collect();
    let sliced = Layout { shape: shape[..].into(), strides: [2005, 1][..].into(), offset: 1 };
    let column = Layout::dense(&[shape[0], 1], Order::C);
    let inputs = [View::of(&a, sliced.clone()).unwrap(), View::of(&b, column).unwrap()];
    let mut memory = vec![-1f32; a.len()];
    run_into("sub", &inputs, ViewMut::of(&mut memory, sliced).unwrap()).unwrap();
    let is_inside = |i: usize| (1..2004).contains(&(i % 2005));
    let expected = |i: usize| if is_inside(i) { f32::from(a[i]) - b[i / 2005] } else { -1.0 };
    assert!(memory.into_iter().eq((0..a.len()).map(expected)));
}

/// The oracle holds float64 to the exact values. This comes near every row of the float32 tables.
#[test]
fn float32_activations_keep_their_bounds_between_the_oracles_cases() {
    fn apply<T: Element>(name: &str, inputs: &[&[T]]) -> Vec<T> {
        let mut result = vec![T::default(); inputs[0].len()];
        let views: Vec<_> = inputs.iter().map(|input| vector(input)).collect();
        run_into(name, &views, ViewMut::dense(&mut result, &[inputs[0].len()])).unwrap();
        result
    }
    let magnitudes = (1e-3f32.to_bits()..30f32.to_bits()).step_by(211).map(f32::from_bits);
    let singles: Vec<f32> = magnitudes.flat_map(|x| [x, -x]).collect();
    let doubles: Vec<f64> = singles.iter().map(|&x| x.into()).collect();
    for name in ["gelu", "geluTanh", "silu"] {
        let pairs = apply(name, &[&singles]).into_iter().zip(apply(name, &[&doubles]));
        for (x, (actual, exact)) in singles.iter().zip(pairs) {
            let ulps = actual.to_bits().abs_diff((exact as f32).to_bits());
            assert!(ulps <= 3, "{name}({x}) is {actual}, not {exact}");
        }
        let name = format!("{name}Backward");
        let slopes = apply(&name, &[&singles, &vec![1.0; singles.len()]]);
        let pairs = slopes.into_iter().zip(apply(&name, &[&doubles, &vec![1.0; singles.len()]]));
        for (x, (actual, exact)) in singles.iter().zip(pairs) {
            let error = (f64::from(actual) - exact).abs() / f64::from(f32::EPSILON);
            assert!(error <= 2.0, "{name}({x}) is {actual}, not {exact}");
        }
    }
}

#[test]
fn writes_over_its_own_input() {
    let mut values: Vec<i64> = (0..300_000).collect();
    let (base, layout) = (NonNull::from(&mut values[..]).cast(), Layout::vector(0, 300_000));
    // SAFETY: the vector is not used while the views are.
    let view = || unsafe { ViewMut::new(base, 300_000, DType::I64, layout.clone()) }.unwrap();
    run_into("mul", &[view().clone(), view().clone()], view()).unwrap();
    assert!(values.iter().copied().eq((0..300_000).map(|i| i * i)));
}

#[test]
fn numbers_are_weak() {
    assert_eq!(with_number("add", &[250u8], Scalar::Int(10)), Ok(vec![4u8]));
    assert_eq!(with_number("add", &[1u8], Scalar::Float(0.5)), Ok(vec![1.5f64]));
    assert_eq!(with_number("div", &[100i8], Scalar::Int(1000)), Ok(vec![0.1f64]));
    // 2049 rounds to 2048 as a float16 first, and so does 2048 + 1.
    let sum = with_number("add", &[f16::ONE], Scalar::Float(2049.0));
    assert_eq!(sum, Ok(vec![f16::from_f32(2048.0)]));
    let refused = with_number::<u8, u8>("add", &[1], Scalar::Int(256)).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::DType);
}

#[test]
fn compares_any_integers_exactly() {
    assert!(with_number::<u8, Bool>("gt", &[255], Scalar::Int(-1)).unwrap()[0].get());
    assert!(with_number::<u64, Bool>("gt", &[0], Scalar::Int(-1)).unwrap()[0].get());
    let (signed, unsigned) = ([i64::MAX, i64::MAX, -1], [1 << 63, (1 << 63) - 1, u64::MAX]);
    let mut less = [Bool(9); 3];
    let output = ViewMut::of(&mut less, Layout::vector(0, 3)).unwrap();
    run_into("lt", &[vector(&signed), vector(&unsigned)], output).unwrap();
    assert_eq!(less.map(|less| less.0), [1, 0, 1]);
}

#[test]
fn the_uniform_loop_is_offered_only_without_casts() {
    let dense = |name, dtype| match op(name).kernel {
        Kernel::Elementwise(Elementwise::Row(row)) => row.uniform_loop(dtype),
        _ => panic!("{name} is not a row"),
    };
    let less = dense("lt", DType::F32).unwrap();
    let (a, b, mut out) = ([1f32, 2.0], [2f32, 2.0], [9u8; 2]);
    // SAFETY: the arrays are apart, and hold two elements each.
    unsafe { less.run(a.as_ptr().cast(), b.as_ptr().cast(), out.as_mut_ptr(), 2) };
    assert_eq!((less.output(), out), (DType::Bool, [1, 0]));
    for (name, dtype) in [("div", DType::I32), ("exp", DType::F16), ("where", DType::Bool)] {
        assert!(dense(name, dtype).is_none(), "{name}");
    }
}

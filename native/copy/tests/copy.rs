use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{View, ViewMut};
use tandem_base::{Bool, DType, Element, Layout, Order, bf16, f16};
use tandem_copy::{Streams, check_range, copy, load};
use tandem_simd::Isa;

fn cast<A: Element, B: Element>(values: &[A]) -> Vec<B> {
    let mut result = vec![B::default(); values.len()];
    load(&View::of(values, Layout::vector(0, values.len())).unwrap(), 0, 1, &mut result);
    result
}

/// Dense, transposed, reversed, stepped and rotated layouts, in twice the shape's length.
fn layouts(shape: [usize; 3]) -> Vec<Layout> {
    let dense = Layout::dense(&shape, Order::C);
    let scaled = |by: isize, offset| Layout {
        strides: dense.strides.iter().map(|stride| stride * by).collect(),
        offset,
        ..dense.clone()
    };
    let rotated = Layout::dense(&[shape[2], shape[0], shape[1]], Order::C).select([1, 2, 0]);
    let last = dense.length().saturating_sub(1);
    vec![scaled(1, 0), Layout::dense(&shape, Order::F), scaled(-1, last), scaled(2, 1), rotated]
}

fn check_layouts<A: Element, B: Element + PartialEq>(make: fn(u8) -> A, expect: fn(u8) -> B) {
    let value = |offset: isize| (offset % 251) as u8;
    let odd = [[1, 1, 1], [2, 0, 3], [3, 67, 131], [1, 300, 290], [700, 2, 3], [3, 1, 9000]];
    let near_a_square = [[1, 7, 8], [1, 8, 9], [2, 15, 16], [1, 16, 17], [1, 20, 1024]];
    let near_a_small_case = [[2, 2, 3], [1, 4, 8], [1, 3, 11], [4, 8, 8], [1, 1, 257]];
    for shape in odd.into_iter().chain(near_a_square).chain(near_a_small_case) {
        let capacity = 2 * shape.iter().product::<usize>();
        let source: Vec<A> = (0..capacity as isize).map(|i| make(value(i))).collect();
        let mut sources = layouts(shape);
        sources.extend([&[][..], &shape[2..], &[shape[1], 1]].map(|s| Layout::dense(s, Order::C)));
        for from in sources.into_iter().filter(|from| from.span(capacity).is_ok()) {
            for to in layouts(shape) {
                let mut actual = vec![expect(255); capacity];
                let mut expected = actual.clone();
                for (i, j) in from.broadcast_to(&shape).unwrap().offsets().zip(to.offsets()) {
                    expected[j as usize] = expect(value(i));
                }
                let view = View::of(&source, from.clone()).unwrap();
                copy(CONTEXT, &view, &mut ViewMut::of(&mut actual, to.clone()).unwrap()).unwrap();
                assert!(actual == expected, "{from:?} to {to:?}");
            }
        }
    }
}

#[test]
fn copies_between_any_layouts() {
    check_layouts::<u8, u8>(|x| x, |x| x);
    check_layouts::<i16, u16>(i16::from, u16::from);
    check_layouts::<f32, f32>(f32::from, f32::from);
    check_layouts::<f64, f64>(f64::from, f64::from);
    check_layouts::<u8, f32>(|x| x, f32::from);
    check_layouts::<f64, f32>(f64::from, f32::from);
    check_layouts::<f32, f64>(f32::from, f64::from);
    check_layouts::<i32, i64>(i32::from, i64::from);
    check_layouts::<f16, i64>(f16::from, i64::from);
}

fn check_large_transpose<T: Element + PartialEq>(make: fn(u8) -> T, shape: [usize; 3]) {
    let length: usize = shape.iter().product();
    assert!(Streams::pay_for(length * size_of::<T>()) || !cfg!(target_arch = "x86_64"));
    let source: Vec<T> = (0..length).map(|i| make((i % 251) as u8)).collect();
    for axes in [[0, 2, 1], [2, 1, 0]] {
        let from = Layout::dense(&shape, Order::C).select(axes);
        let to = Layout { offset: 1, ..Layout::dense(&from.shape, Order::C) };
        let mut actual = vec![make(255); length + 2];
        let view = View::of(&source, from.clone()).unwrap();
        copy(CONTEXT, &view, &mut ViewMut::of(&mut actual, to).unwrap()).unwrap();
        let expected = from.offsets().map(|i| source[i as usize]);
        assert!(actual.into_iter().eq([make(255)].into_iter().chain(expected).chain([make(255)])));
    }
}

#[test]
fn transposes_arrays_that_are_too_large_for_the_caches() {
    check_large_transpose::<u8>(|x| x, [130, 129, 1031]);
    check_large_transpose::<u16>(u16::from, [1, 4099, 2049]);
    check_large_transpose::<f32>(f32::from, [2, 1025, 2051]);
    check_large_transpose::<f64>(f64::from, [129, 131, 128]);
}

#[test]
fn halves_round_as_the_half_crate_does() {
    let halves: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).filter(|x| !x.is_nan()).collect();
    let singles: Vec<f32> = (0..1 << 20)
        .flat_map(|i: u32| [i << 12, (i << 12) + 1, (i << 12) + 0xfff].map(f32::from_bits))
        .collect();
    for isa in Isa::available() {
        isa.select();
        for (x, y) in halves.iter().zip(cast::<f16, f32>(&halves)) {
            assert_eq!(y.to_bits(), x.to_f32_const().to_bits());
        }
        for ((&x, y), z) in
            singles.iter().zip(cast::<_, f16>(&singles)).zip(cast::<_, bf16>(&singles))
        {
            assert_eq!(y.to_bits(), f16::from_f32_const(x).to_bits(), "{x:e}");
            assert_eq!(z.to_bits(), bf16::from_f32_const(x).to_bits(), "{x:e}");
        }
    }
}

#[test]
fn float64_rounds_to_float16_once() {
    let tie = 2049.0;
    let rounded = cast::<f64, f16>(&[tie - 1e-9, tie, tie + 1e-9, 1e300]);
    assert_eq!(cast::<f16, f64>(&rounded), [2048.0, 2048.0, 2050.0, f64::INFINITY]);
}

#[test]
fn integers_truncate_and_wrap() {
    assert_eq!(cast::<f32, u8>(&[-1.0, 2.9, 300.0, f32::NAN]), [255, 2, 44, 0]);
    assert_eq!(cast::<f64, i32>(&[-2.9, 1e10, f64::NAN]), [-2, i32::MIN, i32::MIN]);
    assert_eq!(cast::<f64, u64>(&[1e19, 3.5]), [10_000_000_000_000_000_000, 3]);
    assert_eq!(cast::<i8, u64>(&[-1, 5]), [u64::MAX, 5]);
    assert_eq!(cast::<Bool, i32>(&[Bool(0), Bool(7)]), [0, 1]);
}

#[test]
fn finds_a_misfit_among_few_and_among_many() {
    for length in [1, 256, 257] {
        let mut values = vec![255.5f32; length];
        assert_eq!(check_range(&ViewMut::dense(&mut values, &[length]), DType::U8), Ok(()));
        values[length - 1] = 256.0;
        let error = check_range(&ViewMut::dense(&mut values, &[length]), DType::U8).unwrap_err();
        assert_eq!(error.message(), "256.0 is outside the range of uint8");
    }
}

#[test]
#[should_panic(expected = "leaves its buffer")]
fn a_run_is_checked() {
    load(&View::of(&[1u8, 2], Layout::vector(0, 2)).unwrap(), 1, -1, &mut [0u8; 3]);
}

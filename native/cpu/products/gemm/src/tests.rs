use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Complex, Layout, Order, bf16, f16};
use tandem_simd::Isa;

use crate::kernels::{Kernels, WIDE_COMPLEX_TILES, WIDE_TILES};
use crate::shared::Sharing;
use crate::threaded::multiply_planned;
use crate::{IndexedProduct, Matrices, Matrix, Number, Plan, Product, Target, mmul};

/// Small integers, so that every order of summation is exact.
fn value(index: usize) -> i64 {
    (index.wrapping_mul(2654435761) >> 7) as i64 % 7 - 3
}

/// C order, F order, and stepped backwards. Each fits `4 * rows * columns` elements.
fn layouts(rows: usize, columns: usize) -> [Layout; 3] {
    let mut stepped = Layout::dense(&[rows, columns], Order::C);
    stepped.strides = [-4 * columns as isize, 2].as_slice().into();
    stepped.offset = 4 * columns * rows.saturating_sub(1);
    [Layout::dense(&[rows, columns], Order::C), Layout::dense(&[rows, columns], Order::F), stepped]
}

type Cast<T> = fn(i64) -> T;

fn check<T: Number, Stored: tandem_base::Element>(
    kernels: &'static Kernels<T>,
    helpers: bool,
    [m, k, n]: [usize; 3],
    (stored, accumulated): (Cast<Stored>, Cast<T>),
) {
    let memory: Vec<Stored> = (0..4 * k * m.max(n)).map(|i| stored(value(i))).collect();
    let bias: Vec<T> = (0..n).map(|j| accumulated(value(j + 5))).collect();
    for a in layouts(m, k) {
        for (variant, b) in layouts(k, n).into_iter().enumerate() {
            let values = |layout: &Layout| layout.offsets().map(|i| value(i as usize)).collect();
            let (left, right): (Vec<i64>, Vec<i64>) = (values(&a), values(&b));
            let has_bias = (variant + m) % 2 == 0;
            let expected = (0..m * n).map(|at| {
                let sum: i64 = (0..k).map(|p| left[at / n * k + p] * right[p * n + at % n]).sum();
                stored(sum + if has_bias { value(at % n + 5) } else { 0 })
            });
            let expected: Vec<Stored> = expected.collect();

            let mut actual = vec![stored(99); m * n];
            let matrix = |layout: &Layout| Matrix::of(&View::of(&memory, layout.clone()).unwrap());
            let product = Product {
                a: matrix(&a),
                b: matrix(&b),
                bias: has_bias.then(|| Matrix::dense(&bias, 1, n).broadcast(m, n)),
                c: Target::dense(&mut actual, m, n),
            };
            let plan = Plan::with_kernels(kernels, helpers, product.outlines());
            multiply_planned(CONTEXT, plan.with_edge(product.outlines()), 1, &|_| product).unwrap();
            let bytes = bytemuck::cast_slice::<Stored, u8>;
            assert!(bytes(&actual) == bytes(&expected), "{a:?} by {b:?}, {:?}", plan.route);
        }
    }
}

#[test]
fn indexed_products_fill_tiles_of_every_shape() {
    let sizes = [[1usize, 0, 3], [7, 5, 16], [8, 257, 33], [195, 3, 100]];
    for kernels in WIDE_TILES.into_iter().chain([f32::kernels()]) {
        for (turn, [m, k, n]) in sizes.into_iter().enumerate() {
            let (width, pitch, adds) =
                (kernels.tile_columns(), n.next_multiple_of(16), turn % 2 == 1);
            let numbers = |length| (0..length).map(|i| value(i) as f32).collect::<Vec<_>>();
            let (a, b) = (&numbers(m + 3 * k), &numbers(k * n.next_multiple_of(width)));
            // The rows overlap on the left, as patches do, and are stored backwards.
            let rows: &Vec<_> = &(0..m).map(|row| [row, (m - 1 - row) * pitch]).collect();
            let terms: &Vec<_> = &(0..k).map(|term| 3 * term).collect();
            let (step, c) = (k * width, &mut vec![9.0; m * pitch]);
            IndexedProduct { a, rows, terms, b, step, columns: n, c, adds }.run_on(kernels);
            for (&[from, to], column) in rows.iter().flat_map(|row| (0..n).map(move |j| (row, j))) {
                let right = |term| b[column / width * step + term * width + column % width];
                let sum: f32 = (0..k).map(|term| a[from + 3 * term] * right(term)).sum();
                assert_eq!(c[to + column], sum + if adds { 9.0 } else { 0.0 }, "{m} {k} {n}");
            }
        }
    }
}

/// As attention does with each block of keys after the first.
fn check_adding_to_the_result([m, k, n]: [usize; 3]) {
    let memory: Vec<f32> = (0..4 * k * m.max(n)).map(|i| value(i) as f32).collect();
    let matrix = |layout: &Layout| Matrix::of(&View::of(&memory, layout.clone()).unwrap());
    for (a, b) in layouts(m, k).iter().zip(layouts(k, n).iter().cycle().skip(1)) {
        let values = |layout: &Layout| layout.offsets().map(|i| value(i as usize)).collect();
        let (left, right): (Vec<i64>, Vec<i64>) = (values(a), values(b));
        let dot = |at| (0..k).map(|p| left[at / n * k + p] * right[p * n + at % n]).sum::<i64>();
        let expected: Vec<f32> = (0..m * n).map(|at| (dot(at) + value(at)) as f32).collect();

        let mut sums: Vec<f32> = (0..m * n).map(|at| value(at) as f32).collect();
        let c = Target::dense(&mut sums, m, n);
        let product = Product { a: matrix(a), b: matrix(b), bias: Some(*c), c };
        let plan = Plan::<f32>::new(true, product.outlines());
        plan.run(product, &mut vec![0.0; plan.scratch_length()]);
        assert!(sums == expected, "{a:?} by {b:?}, {:?}", plan.route);
    }
}

fn check_complex<T: Number>(
    kernels: &'static Kernels<T>,
    [m, k, n]: [usize; 3],
    cast: fn(Complex<i64>) -> T,
) {
    let number = |index: usize| Complex::new(value(index), value(3 * index + 1));
    let memory: Vec<T> = (0..4 * k * m.max(n)).map(|i| cast(number(i))).collect();
    let matrix = |layout: &Layout| Matrix::of(&View::of(&memory, layout.clone()).unwrap());
    for (a, b) in [(0, 0), (1, 1), (2, 1), (1, 2)] {
        let (a, b) = (&layouts(m, k)[a], &layouts(k, n)[b]);
        let values = |layout: &Layout| layout.offsets().map(|i| number(i as usize)).collect();
        let (left, right): (Vec<_>, Vec<_>) = (values(a), values(b));
        let dot = |at| (0..k).map(|p| left[at / n * k + p] * right[p * n + at % n]).sum();
        let expected: Vec<T> = (0..m * n).map(|at| cast(dot(at))).collect();

        let mut actual = vec![cast(number(0)); m * n];
        let product = Product::new(matrix(a), matrix(b), Target::dense(&mut actual, m, n));
        let plan = Plan::with_kernels(kernels, true, product.outlines());
        multiply_planned(CONTEXT, plan.with_edge(product.outlines()), 1, &|_| product).unwrap();
        let bytes = bytemuck::cast_slice::<T, u8>;
        assert!(bytes(&actual) == bytes(&expected), "{a:?} by {b:?}, {:?}", plan.route);
    }
}

fn shapes() -> Vec<[usize; 3]> {
    let mut shapes = vec![[3, 0, 5], [70, 800, 300], [1, 5000, 70], [300, 4500, 1], [9, 300, 600]];
    shapes.extend([
        [16, 200, 1700],
        [5, 40_000, 7],
        [400, 20, 330],
        [1, 300_000, 1],
        [20, 1024, 900],
    ]);
    for (few, depth) in [(5, 256), (6, 255), (6, 256), (7, 4200), (12, 300), (13, 300)] {
        shapes.extend([[few, depth, 40], [40, depth, few]]);
    }
    // Runs of terms, streams, edges, and rows that are copied because they share cache sets.
    for (few, depth) in
        [(4, 1024), (4, 1027), (8, 1101), (9, 258), (17, 2051), (24, 256), (25, 256)]
    {
        shapes.extend([[few, depth, 13], [13, depth, few]]);
    }
    shapes.extend([[1, 7, 530], [1, 400, 531], [3, 100, 300], [30, 200, 49], [17, 1024, 100]]);
    for m in [1, 2, 4, 5, 7, 8, 13, 27] {
        for n in [1, 2, 3, 4, 8, 9, 16, 23, 48, 65] {
            shapes.extend([[m, 3, n], [m, 37, n], [m, 150, n]]);
        }
    }
    shapes
}

#[test]
fn every_route_tile_and_type_is_exact_on_small_integers() {
    tandem_copy::pool::set_size(3);
    let single: Cast<f32> = |x| x as f32;
    let is_small = |shape: [usize; 3]| shape.iter().product::<usize>() < 2 << 20;
    let double = |z: Complex<i64>| Complex::new(z.re as f64, z.im as f64);
    for isa in Isa::available() {
        isa.select();
        for shape in shapes() {
            check(f32::kernels(), true, shape, (single, single));
            check_adding_to_the_result(shape);
            if shape[0].min(shape[2]) <= 13 {
                check(f32::kernels(), true, shape, (|x| bf16::from_f32(x as f32), single));
                check(f32::kernels(), true, shape, (|x| f16::from_f32(x as f32), single));
            }
            check(f64::kernels(), true, shape, (|x| x as f64, |x| x as f64));
            check(i64::kernels(), true, shape, (|x| x, |x| x));
            check(i32::kernels(), true, shape, (|x| x as u8, |x| x as i32));
            if is_small(shape) {
                check_complex(Number::kernels(), shape, |z| Complex::new(z.re as f32, z.im as f32));
                check_complex(Number::kernels(), shape, double);
            }
        }
    }
    for shape in shapes() {
        check(f32::kernels(), false, shape, (single, single));
        check(f32::kernels(), true, shape, (|x| f16::from_f32(x as f32), single));
        WIDE_TILES.iter().for_each(|wide| check(wide, true, shape, (single, single)));
        if is_small(shape) {
            WIDE_COMPLEX_TILES.iter().for_each(|wide| check_complex(wide, shape, double));
        }
    }

    // This follows in the same test because the choice of instruction set is global.
    tandem_copy::pool::set_size(128);
    for [count, m, k, n] in [
        [1, 200, 500, 300],
        [1, 1, 9000, 700],
        [1, 700, 900, 1],
        [1, 20, 30_000, 20],
        [1, 260, 4200, 257],
        [1, 2000, 800, 50],
        [3, 300, 400, 310],
        [1, 8, 1030, 900],
        [1, 250, 400, 193],
    ] {
        let memory: Vec<f32> =
            (0..count * k * m.max(n)).map(|i| (i % 1013) as f32 / 77.0 - 6.0).collect();
        for (left, right) in [(false, false), (false, true), (true, false), (true, true)] {
            let (a, b) = (stack([count, m, k], left), stack([count, k, n], right));
            let on = |threads| {
                tandem_copy::pool::capped(threads, || {
                    product(CONTEXT, &memory, &a, &b, &[count, m, n])
                })
            };
            let alone = on(1);
            assert!(
                [2, 3, 16, 128].into_iter().all(|threads| on(threads) == alone),
                "{a:?} by {b:?}"
            );
        }
    }
    check_sharing_in_rounds();
}

fn stack(shape @ [count, rows, columns]: [usize; 3], by_columns: bool) -> Layout {
    match by_columns {
        true => Layout::dense(&[count, columns, rows], Order::C).select([0, 2, 1]),
        false => Layout::dense(&shape, Order::C),
    }
}

/// Copies that are too large to share at once take a large product, so these rounds are forced.
fn check_sharing_in_rounds() {
    let [count, m, k, n] = [3, 110, 450, 130];
    let memory: Vec<f32> = (0..count * k * n).map(|i| value(i) as f32).collect();
    let (a, b) = (stack([count, m, k], true), stack([count, k, n], false));
    let expected =
        tandem_copy::pool::capped(1, || product(CONTEXT, &memory, &a, &b, &[count, m, n]));
    let ([a, b], batch) = (&[a, b].map(|layout| View::of(&memory, layout).unwrap()), &[count]);
    for copies in [[false, true], [true, false], [true, true]] {
        for round in [[2, 120, 144], [1, 48, 144], [1, 120, 48], [1, 48, 96]] {
            let mut actual = vec![f32::NAN; count * m * n];
            let c = Target::dense(&mut actual, count * m, n);
            let product = |i: usize| {
                let [a, b] = [a, b].map(|side| Matrices::of(side, batch).get(i));
                Product::new(a, b, c.some_rows(i * m..(i + 1) * m))
            };
            let plan = Plan::<f32>::new(true, product(0).outlines());
            Sharing::new(&plan, copies, round).run(CONTEXT, count, &product).unwrap();
            assert!(actual == expected, "{copies:?} {round:?}");
        }
    }
}

fn product(
    context: Context<'_>,
    memory: &[f32],
    a: &Layout,
    b: &Layout,
    shape: &[usize],
) -> Vec<f32> {
    let mut result = vec![f32::NAN; shape.iter().product()];
    let mut out = ViewMut::of(&mut result, Layout::dense(shape, Order::C)).unwrap();
    let view = |layout: &Layout| View::of(memory, layout.clone()).unwrap();
    mmul(context, &view(a), &view(b), &mut out).unwrap();
    result
}

#[test]
fn stacks_broadcast_and_vectors_lose_their_axis() {
    let memory = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
    let run = |a: &[usize], b: &[usize], shape: &[usize]| {
        product(CONTEXT, &memory, &Layout::dense(a, Order::C), &Layout::dense(b, Order::C), shape)
    };
    assert_eq!(run(&[3], &[3], &[]), [14.0]);
    assert_eq!(run(&[2, 2, 2], &[2], &[2, 2]), [5.0, 11.0, 17.0, 23.0]);
    assert_eq!(run(&[2], &[2, 2, 2], &[2, 2]), [7.0, 10.0, 19.0, 22.0]);
    assert_eq!(run(&[2, 1, 1, 2], &[2, 2, 1], &[2, 2, 1, 1]), [5.0, 11.0, 11.0, 25.0]);
    assert_eq!(run(&[2, 1, 0], &[0, 2], &[2, 1, 2]), [0.0; 4]);
}

#[test]
fn a_long_sum_of_ones_is_exact() {
    let ones =
        Layout { shape: [1 << 25].as_slice().into(), strides: [0].as_slice().into(), offset: 0 };
    assert_eq!(product(CONTEXT, &[1.0], &ones, &ones, &[]), [33_554_432.0]);
}

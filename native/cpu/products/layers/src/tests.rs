use std::sync::atomic::Ordering::Relaxed;

use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{View, ViewMut};
use tandem_base::{Layout, Order};
use tandem_copy::pool;
use tandem_simd::Isa;

use crate::vector::{Float, WIDE};
use crate::{Attention, Convolution, Geometry};

fn view<'a, T: Float>(elements: &'a [T], shape: &[usize]) -> View<'a> {
    View::of(elements, Layout::dense(shape, Order::C)).unwrap()
}

/// From -1 to 1, in steps that make short sums exact if `is_coarse`, and round otherwise.
fn values(shape: &[usize], seed: usize, is_coarse: bool) -> Vec<f64> {
    let steps = if is_coarse { 2 } else { 1000 };
    let value =
        |index: usize| ((index + seed).pow(2).wrapping_mul(2654435761) >> 9) % (2 * steps + 1);
    (0..shape.iter().product())
        .map(|index| f64::from(value(index) as f32 / steps as f32 - 1.0))
        .collect()
}

fn cast<T: Float>(values: &[f64]) -> Vec<T> {
    values.iter().map(|&value| T::of(value)).collect()
}

/// What `op` writes, which has to be the same on any number of threads.
fn result<T: Float>(shape: &[usize], op: impl Fn(&mut ViewMut<'_>)) -> Vec<f64> {
    let [one, many] = [1, 16].map(|threads| {
        let mut out = vec![T::NAN; shape.iter().product()];
        pool::capped(threads, || op(&mut ViewMut::dense(&mut out, shape)));
        out
    });
    assert!(
        bytemuck::cast_slice::<T, u8>(&one) == bytemuck::cast_slice::<T, u8>(&many),
        "threads, {shape:?}"
    );
    one.into_iter().map(T::to_f64).collect()
}

/// Values that are not finite have to be the same.
fn assert_close(actual: &[f64], expected: &[f64], share: f64, case: &dyn std::fmt::Debug) {
    let largest =
        expected.iter().filter(|x| x.is_finite()).fold(0.0, |most: f64, x| most.max(x.abs()));
    let agree =
        |a: f64, b: f64| a == b || (a - b).abs() <= share * largest || a.is_nan() && b.is_nan();
    let wrong = actual.iter().zip(expected).position(|(&a, &b)| !agree(a, b));
    assert!(wrong.is_none(), "{case:?} at {wrong:?} on {:?}, wide: {WIDE:?}", Isa::current());
}

/// The shapes of the input and the weight, then the stride, the padding and the dilation.
type Sizes = ([usize; 4], [usize; 4], [[usize; 2]; 3]);

const SAME: [[usize; 2]; 3] = [[1, 1], [1, 1], [1, 1]];

const CONVOLUTIONS: [Sizes; 23] = [
    // Winograd: with blocks across images, long rows, an odd edge, and several steps of channels.
    ([3, 48, 14, 13], [50, 48, 3, 3], SAME),
    ([1, 33, 5, 131], [64, 33, 3, 3], [[1, 1], [2, 0], [1, 1]]),
    ([2, 270, 7, 7], [50, 270, 3, 3], SAME),
    ([1, 64, 4, 30], [100, 64, 3, 3], [[1, 1], [0, 2], [1, 1]]),
    // Kernels that are cut into pieces, along either axis, and with several steps of terms.
    ([2, 17, 9, 31], [40, 17, 5, 5], [[1, 1], [2, 2], [1, 1]]),
    ([1, 50, 8, 32], [55, 50, 7, 5], [[1, 1], [6, 0], [1, 1]]),
    ([1, 20, 14, 32], [45, 20, 3, 7], [[1, 1], [1, 3], [1, 1]]),
    // With one tile after the last whole vector.
    ([1, 64, 14, 14], [60, 64, 3, 3], SAME),
    // Direct: in place and packed, by whole rows and by parts of one, at each stride.
    ([2, 3, 30, 37], [9, 3, 7, 7], [[2, 2], [3, 3], [1, 1]]),
    ([1, 50, 28, 27], [25, 50, 3, 3], [[2, 2], [1, 1], [1, 1]]),
    ([1, 40, 3, 400], [21, 40, 2, 5], [[1, 2], [1, 4], [1, 3]]),
    ([2, 8, 20, 41], [6, 4, 3, 2], [[3, 3], [7, 0], [2, 1]]),
    ([1, 4, 1, 3500], [5, 4, 1, 3], [[1, 1], [0, 1], [1, 900]]),
    ([2, 30, 9, 9], [7, 30, 1, 1], [[2, 2], [0, 0], [1, 1]]),
    // Joined: with blocks that start inside an image, groups, and several steps of channels.
    ([30, 50, 5, 6], [70, 50, 3, 3], [[2, 2], [1, 1], [1, 1]]),
    ([9, 800, 1, 3], [90, 400, 1, 1], [[1, 1], [0, 0], [1, 1]]),
    // Depthwise: many small planes, several blocks in a plane, runs of each length, and one row.
    ([3, 70, 7, 7], [70, 1, 3, 3], SAME),
    ([2, 3, 41, 300], [6, 1, 3, 3], SAME),
    ([2, 5, 19, 35], [5, 1, 7, 5], [[1, 1], [3, 2], [1, 1]]),
    ([2, 5, 37, 66], [5, 1, 5, 3], [[2, 2], [2, 1], [1, 1]]),
    ([1, 2, 21, 20], [2, 1, 3, 3], [[1, 3], [2, 9], [2, 2]]),
    ([2, 4, 1, 4100], [4, 1, 1, 9], [[1, 1], [0, 4], [1, 1]]),
    ([9, 2, 64, 64], [2, 1, 3, 3], SAME),
];

/// With `spoilt`, one input is infinite.
fn check_convolution(
    sizes @ (input, weight, how): Sizes,
    is_coarse: bool,
    spoilt: bool,
) -> impl Fn() {
    let [stride, padding, dilation] = how;
    let side = |a: usize| {
        (input[2 + a] + 2 * padding[a] - (weight[2 + a] - 1) * dilation[a] - 1) / stride[a] + 1
    };
    let (out, groups) = ([input[0], weight[0], side(0), side(1)], input[1] / weight[1]);
    let [mut x, w, g, bias] = [(&input[..], 1), (&weight, 2), (&out, 3), (&weight[..1], 4)]
        .map(|(shape, seed)| values(shape, seed, is_coarse));
    if spoilt {
        x[2 * input[3] - 1] = f64::INFINITY;
    }
    let [mut y, mut dx, mut dw] = [&g, &x, &w].map(|like| vec![0.0; like.len()]);
    for (at, y) in y.iter_mut().enumerate() {
        let (plane, place) = (at / (out[2] * out[3]), [at / out[3] % out[2], at % out[3]]);
        let (image, filter) = (plane / out[1], plane % out[1]);
        *y = bias[filter];
        for tap in 0..weight[2] * weight[3] {
            let taps = [tap / weight[3], tap % weight[3]];
            let [row, column] = [0, 1]
                .map(|a| (place[a] * stride[a] + taps[a] * dilation[a]).wrapping_sub(padding[a]));
            let first = image * input[1] + filter / (out[1] / groups) * weight[1];
            for channel in 0..if row < input[2] && column < input[3] { weight[1] } else { 0 } {
                let i = ((first + channel) * input[2] + row) * input[3] + column;
                let j = (filter * weight[1] + channel) * weight[2] * weight[3] + tap;
                *y += x[i] * w[j];
                dx[i] += g[at] * w[j];
                dw[j] += g[at] * x[i];
            }
        }
    }
    move || {
        fn run<T: Float>(
            (input, weight, how): Sizes,
            out: [usize; 4],
            operands: [&[f64]; 4],
        ) -> [Vec<f64>; 3] {
            let ([x, w, g, bias], groups) = (operands.map(cast::<T>), input[1] / weight[1]);
            let ([stride, padding, dilation], of) =
                (how, Geometry::new([&input, &weight, &out], how, groups));
            let (x, w, g, bias) = (
                &view(&x, &input),
                &view(&w, &weight),
                &view(&g, &out),
                &view(&bias, &weight[..1]),
            );
            let forward = Convolution {
                input: x,
                weight: w,
                bias: Some(bias),
                stride,
                padding,
                dilation,
                groups,
            };
            [
                result::<T>(&out, |out| forward.run(CONTEXT, out, None).unwrap()),
                result::<T>(&input, |out| of.input_gradient(CONTEXT, g, w, out).unwrap()),
                result::<T>(&weight, |out| of.weight_gradient(CONTEXT, g, x, out).unwrap()),
            ]
        }
        let (actual, share) = match is_coarse {
            true => (run::<f64>(sizes, out, [&x, &w, &g, &bias]), 0.0),
            false => (run::<f32>(sizes, out, [&x, &w, &g, &bias]), 16.0 * f64::from(f32::EPSILON)),
        };
        for (part, (actual, expected)) in actual.iter().zip([&y, &dx, &dw]).enumerate() {
            assert_close(actual, expected, share, &(sizes, part));
        }
    }
}

/// The heads, queries, keys, features of a key and of a value, and the rows of the mask.
const ATTENTIONS: [[usize; 6]; 8] = [
    [3, 128, 128, 32, 32, 0],
    [2, 12, 70, 5, 3, 1],
    [1, 203, 203, 17, 70, 203],
    [1, 40, 300, 8, 8, 0],
    [2, 33, 150, 8, 14, 1],
    [1, 500, 66, 128, 128, 0],
    [2, 1, 2100, 16, 9, 1],
    [1, 3, 1100, 16, 9, 3],
];

/// The last key and value are NaN if something hides them from some queries.
fn check_attention(
    sizes @ [heads, length, keys, depth, width, mask_rows]: [usize; 6],
    is_causal: bool,
) -> impl Fn() {
    let shapes =
        [[heads, length, depth], [heads, keys, depth], [heads, keys, width], [1, mask_rows, keys]];
    let [q, mut k, mut v, mut mask] =
        [0, 1, 2, 3].map(|index| values(&shapes[index], index, false));
    mask.iter_mut().filter(|term| **term < -0.5).for_each(|term| *term = f64::NEG_INFINITY);
    mask.chunks_mut(keys).for_each(|row| row[keys - 1] = f64::NEG_INFINITY);
    if is_causal || mask_rows > 0 {
        (k[keys * depth - 1], v[keys * width - 1]) = (f64::NAN, f64::NAN);
    }
    let (diagonal, scale) = (is_causal.then_some(keys as isize - length as isize), 0.5);
    let mut expected = vec![0.0; heads * length * width];
    for (row, sums) in expected.chunks_mut(width).enumerate() {
        let (first, query, mut total) = (row / length * keys, row % length, 0.0);
        for key in (0..keys)
            .filter(|&key| diagonal.is_none_or(|last| key as isize <= query as isize + last))
        {
            let term = if mask_rows == 0 { 0.0 } else { mask[query % mask_rows * keys + key] };
            if term.is_finite() {
                let dot: f64 =
                    (0..depth).map(|i| q[row * depth + i] * k[(first + key) * depth + i]).sum();
                let weight = (dot * scale + term).exp();
                total += weight;
                sums.iter_mut()
                    .zip(&v[(first + key) * width..])
                    .for_each(|(sum, value)| *sum += weight * value);
            }
        }
        sums.iter_mut().filter(|_| total != 0.0).for_each(|sum| *sum /= total);
    }
    move || {
        fn run<T: Float>(
            shapes: [[usize; 3]; 4],
            operands: [&[f64]; 4],
            diagonal: Option<isize>,
            scale: f64,
        ) -> Vec<f64> {
            let operands = operands.map(cast::<T>);
            let [query, key, value, mask] =
                &[0, 1, 2, 3].map(|index| view(&operands[index], &shapes[index]));
            let mask = (mask.length() > 0).then_some(mask);
            let attention =
                Attention { query, key, value, mask, diagonal, scale, joins_heads: false };
            result::<T>(&[shapes[0][0], shapes[0][1], shapes[2][2]], |out| {
                attention.run(CONTEXT, out).unwrap()
            })
        }
        let (operands, case) = ([&q[..], &k, &v, &mask], &(sizes, is_causal));
        assert_close(
            &run::<f32>(shapes, operands, diagonal, scale),
            &expected,
            16.0 * f64::from(f32::EPSILON),
            case,
        );
        // The reference rounds as much as the result does.
        assert_close(
            &run::<f64>(shapes, operands, diagonal, scale),
            &expected,
            64.0 * f64::EPSILON,
            case,
        );
    }
}

/// They share a test because the choice of instruction set is global.
#[test]
fn every_form_matches_its_definition_at_every_vector_width() {
    pool::set_size(16);
    let mut checks: Vec<Box<dyn Fn()>> = Vec::new();
    for (sizes, is_coarse) in
        CONVOLUTIONS.into_iter().flat_map(|sizes| [(sizes, true), (sizes, false)])
    {
        checks.push(Box::new(check_convolution(sizes, is_coarse, false)));
    }
    for index in [0, 4, 14] {
        checks.push(Box::new(check_convolution(CONVOLUTIONS[index], true, true)));
    }
    for (sizes, is_causal) in
        ATTENTIONS.into_iter().flat_map(|sizes| [(sizes, true), (sizes, false)])
    {
        checks.push(Box::new(check_attention(sizes, is_causal)));
    }
    for isa in Isa::available() {
        isa.select();
        checks.iter().for_each(|check| check());
    }
    WIDE.store(true, Relaxed);
    checks.iter().for_each(|check| check());
}

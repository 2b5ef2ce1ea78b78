//! The passes at AVX-512's width, which few machines that run the oracle have.

use tandem_simd::pulp::Scalar512b;
use tandem_simd::pulp::x86::V3;

use super::{Float, Passes};

/// Small whole numbers, whose sums are exact in any order.
fn check<T: Float>(length: usize) {
    const LINES: usize = 3;
    let number = |i: usize| (i * i % 23) as f64 - 40.0;
    let x: Vec<T> = (0..LINES * length).map(|i| T::of(number(i))).collect();
    let weight: Vec<T> = (0..length).map(|i| T::of((i % 3) as f64)).collect();
    let passes = Passes { simd: Scalar512b, lines: LINES, length };
    let [mut maxima, mut sums, mut dots, mut shifted] = [[0.0; LINES]; 4];
    passes.max(&x, &mut maxima);
    passes.sum(&x, &mut sums);
    let (inputs, results) = ([&x[..], &weight], [&mut dots[..], &mut shifted]);
    let terms = |shift, [x, weight]: [T; 2]| [[x, weight], [x + shift, T::ONE]];
    passes.sums::<T, T, 16, 1, 2, 2, T>(inputs, results, |line| T::of(line as f64), terms);
    for line in 0..LINES {
        let values = || (0..length).map(|i| number(line * length + i));
        let dot: f64 = values().zip(&weight).map(|(x, weight)| x * weight.to_f64()).sum();
        let (max, sum) = (values().fold(f64::MIN, f64::max), values().sum::<f64>());
        let found = [maxima[line], sums[line], dots[line], shifted[line]];
        assert_eq!(found, [max, sum, dot, sum + (line * length) as f64], "length {length}");
    }
}

#[test]
fn folds_of_every_route_and_tail() {
    // Short lines of float32 drop to AVX2, as they do from AVX-512.
    if V3::is_available() {
        for length in (1..200).chain([515, 1027, 32_768, 40_963]) {
            check::<f32>(length);
            check::<f64>(length);
        }
    }
}

//! Holds the kernels of every instruction set that the CPU has to the unpacked weights, which the
//! oracle holds to GGUF's own package.

use crate::kernels::{Kernels, available};
use crate::pack::pack;
use crate::unpack::unpack;
use crate::{Format, Packed, Rounded};

fn all_kernels() -> impl Iterator<Item = &'static Kernels> {
    available().flat_map(|set| &set.kernels)
}

fn noise(index: usize) -> u8 {
    ((index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_pow(3) >> 56) as u8
}

/// Blocks of the given bytes, but for their float16 fields.
fn blocks(format: Format, count: usize, byte: impl Fn(usize) -> u8) -> Vec<u8> {
    let size = format.block().1;
    let mut bytes: Vec<u8> = (0..count * size).map(byte).collect();
    let scales: &[usize] = match format {
        Format::Q4K | Format::Q5K => &[0, 2],
        Format::Q6K => &[208],
        _ => &[0],
    };
    for (index, block) in bytes.chunks_mut(size).enumerate() {
        for at in scales {
            block[at + 1] = 0x30 | noise(index + at) & 0x87;
        }
    }
    bytes
}

fn rounded(kernels: &Kernels, x: &[f32], columns: usize) -> Vec<u32> {
    let length = kernels.rounding.words(columns);
    let mut words = vec![0; x.len() / columns * length];
    for (row, words) in x.chunks(columns).zip(words.chunks_mut(length)) {
        kernels.rounding.round(row, words);
    }
    words
}

/// Every 16 activations have one of size 127, so rounding them changes nothing.
fn check(
    kernels: &'static Kernels,
    sizes: [usize; 3],
    byte: fn(usize) -> u8,
    code: fn(usize) -> i8,
) {
    let ([count, rows, length], format) = (sizes, kernels.format);
    let (columns, bytes) = (length * format.block().0, blocks(format, rows * length, byte));
    let mut weights = vec![0.0; rows * columns];
    unpack(format, &bytes, &mut weights);
    let element =
        |i: usize| if i % 16 == 3 { (code(i) | 1).signum() * 127 } else { code(i).max(-127) };
    let x: Vec<f32> =
        (0..count * columns).map(|i| f32::from(element(i)) * (1 + i / 32 % 3) as f32).collect();
    let (packed, words) =
        (Packed::over(kernels, &bytes, rows, columns), rounded(kernels, &x, columns));
    let rounded = Rounded::over(&packed, &words, count);
    let [mut scores, mut first, mut squares] = [count, 1, 1].map(|n| vec![f32::NAN; n * rows]);
    packed.scores(0..rows, rounded, &mut scores, &mut vec![f32::NAN; packed.scratch_length(count)]);
    packed.scores_and_squares(0..rows, rounded, &mut first, &mut squares);
    let assert_dot = |actual: f64, a: &[f32], b: &[f32]| {
        let terms = a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b));
        let (sum, size) =
            terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
        assert!((actual - sum).abs() <= 2e-6 * size, "{format:?} {sizes:?}: {actual} is not {sum}");
    };
    for (row, weights) in weights.chunks(columns).enumerate() {
        for (index, x) in x.chunks(columns).enumerate() {
            assert_dot(scores[index * rows + row].into(), weights, x);
        }
        assert_dot(first[row].into(), weights, &x[..columns]);
        assert_dot(squares[row].into(), weights, weights);
    }
    assert_dot(rounded.squared_length(0), &x[..columns], &x[..columns]);
}

#[test]
fn products_are_those_of_the_unpacked_weights() {
    for kernels in all_kernels() {
        for sizes in [[1, 1, 1], [1, 7, 2], [2, 35, 5], [3, 8, 1], [4, 16, 4], [9, 43, 3]] {
            check(kernels, sizes, noise, |i| noise(i + 99) as i8);
        }
    }
}

#[test]
fn the_largest_codes_do_not_overflow_a_short_sum() {
    let bytes: [fn(usize) -> u8; 4] = [|_| 0, |_| 0x7f, |_| 0x80, |_| 0xff];
    for kernels in all_kernels() {
        for (byte, count) in bytes.into_iter().flat_map(|byte| [(byte, 1), (byte, 5)]) {
            check(kernels, [count, 4, 2], byte, |_| 127);
            check(kernels, [count, 4, 2], byte, |_| -127);
        }
    }
}

#[test]
fn an_activation_that_is_not_finite_spoils_its_row_alone() {
    for kernels in all_kernels() {
        let (format, columns) = (kernels.format, kernels.format.block().0);
        let mut bytes = blocks(format, 2, noise);
        pack(format, &vec![0.0; columns], &mut bytes[..format.block().1]);
        let packed = Packed::over(kernels, &bytes, 2, columns);
        for (bad, count) in
            [(f32::NAN, 2), (f32::INFINITY, 2), (-f32::NAN, 5), (f32::NEG_INFINITY, 5)]
        {
            let mut x = vec![1.0; count * columns];
            x[columns + 17] = bad;
            let (words, mut scores) = (rounded(kernels, &x, columns), vec![0.0; 2 * count]);
            let mut scratch = vec![0.0; packed.scratch_length(count)];
            packed.scores(0..2, Rounded::over(&packed, &words, count), &mut scores, &mut scratch);
            for (index, score) in scores.iter().enumerate() {
                assert_eq!(score.is_finite(), index / 2 != 1, "{format:?} {bad}");
            }
        }
    }
}

#[test]
fn the_check_at_first_use_passes_each_set_and_fails_a_wrong_one() {
    let best = available().next().expect("the plain set is always there");
    for kernels in all_kernels() {
        assert!(kernels.agrees_with(Kernels::of(kernels.format, false)));
        assert!(std::ptr::eq(
            Kernels::of(kernels.format, true),
            &best.kernels[kernels.format as usize]
        ));
    }
    assert!(available().all(|set| set.multiplies_bytes()));
    let (right, other) =
        (&best.kernels[Format::Q4_0 as usize], &best.kernels[Format::Q5_0 as usize]);
    let wrong = Box::leak(Box::new(Kernels { rounding: other.rounding, ..*right }));
    assert!(!wrong.agrees_with(right));
}

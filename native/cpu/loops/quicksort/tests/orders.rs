use std::fmt::Debug;

use tandem_quicksort::{Key, select, sort};
use tandem_simd::Isa;

/// Random keys, and the patterns that trouble quicksorts.
const PATTERNS: [fn(i64) -> i64; 7] = [
    scramble,
    |i| scramble(i) % 3,
    |i| [i64::MIN, i64::MAX][(scramble(i) >> 40 & 1) as usize],
    |i| i << 32 | i,
    |i| -(i << 32 | i),
    |i| (i % 64 - 32).abs() << 32,
    |_| i64::MIN,
];

fn scramble(i: i64) -> i64 {
    let mixed = i.wrapping_mul(0x5851_f42d_4c95_7f2d);
    (mixed ^ mixed >> 29).wrapping_mul(0x2545_f491_4f6c_dd1d)
}

fn check<K: Key + Debug>(keys: Vec<K>) {
    let (mut expected, mut sorted, mut selected) = (keys.clone(), keys.clone(), keys);
    expected.sort();
    sort(&mut sorted);
    assert!(sorted == expected, "{} keys on {:?}", sorted.len(), Isa::current());
    if let Some(last) = expected.len().checked_sub(1) {
        let ranks = [0, last / 3, last / 3, last / 2, last];
        select(&mut selected, &ranks);
        assert_eq!(ranks.map(|rank| selected[rank]), ranks.map(|rank| expected[rank]));
    }
}

#[test]
fn agrees_with_the_standard_library() {
    tandem_copy::pool::set_size(7);
    for isa in Isa::available() {
        isa.select();
        for length in (0..600).chain([5000, 70_001, 300_007]) {
            for pattern in PATTERNS {
                check((0..length).map(pattern).collect());
                check((0..length).map(|i| (pattern(i) >> 32) as i32).collect());
            }
        }
    }
}

//! The NumPy oracle holds the error bounds. A result must also not depend on its neighbours, which
//! decide whether a shortcut is taken.

use tandem_simd::Isa;
use tandem_simd::math::{
    Real, exp, exp_nonpositive, exp_shortcut, fmod_shortcut, log, log_shortcut,
};
use tandem_simd::pulp::{Simd, WithSimd};

struct Sweep;

impl WithSimd for Sweep {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, s: S) {
        let mut taken = [0; 4];
        // An odd step near 2⁶⁴ over the golden ratio spreads the bits evenly.
        let words = (0..1u64 << 19).map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        for (i, word) in words.enumerate() {
            let divisor = 0.37 * (i % 1000) as f64 - 100.0;
            let single = f32::from_bits((word >> 32) as u32);
            compare(s, single, divisor as f32, &mut taken);
            compare(s, f64::from_bits(word), divisor, &mut taken);
            compare(s, f64::from(single) * 1.000_000_000_1, divisor, &mut taken);
        }
        assert!(taken.iter().all(|&count| count > 100_000), "{taken:?}");
    }
}

#[inline(always)]
fn compare<S: Simd, T: Real>(s: S, x: T, divisor: T, taken: &mut [usize; 4]) {
    let pairs = [
        (exp_shortcut(s, x), exp(s, x)),
        ((exp_nonpositive(s, x), x <= T::ZERO), exp(s, x)),
        (log_shortcut(s, x), log(s, x)),
        (fmod_shortcut(s, x, divisor), T::of(x.to_f64() % divisor.to_f64())),
    ];
    for (which, ((value, holds), full)) in pairs.into_iter().enumerate() {
        assert!(!holds || value.bits() == full.bits(), "function {which} at {:e}", x.to_f64());
        taken[which] += usize::from(holds);
    }
}

#[test]
fn a_shortcut_that_holds_has_the_bits_of_the_full_function() {
    for isa in Isa::available() {
        isa.select();
        tandem_simd::dispatch(Sweep);
    }
}

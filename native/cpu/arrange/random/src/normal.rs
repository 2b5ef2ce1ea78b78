//! The Box-Muller transform, on Taylor series that give the same bits on every machine.

/// `1 / (2k + 1)`: the series of `atanh(s) / s` in `s²`.
const fn atanh_terms<const N: usize>() -> [f64; N] {
    let mut terms = [0.0; N];
    let mut k = 0;
    while k < N {
        terms[k] = 1.0 / (2 * k + 1) as f64;
        k += 1;
    }
    terms
}

/// `(-1)^k / (2k + first)!`: the series in `x²` of `cos x` from 0, and of `sin(x) / x` from 1.
const fn wave_terms<const N: usize>(first: usize) -> [f64; N] {
    let mut terms = [1.0; N];
    let (mut k, mut factorial) = (1, 1.0);
    while k < N {
        factorial *= -(((2 * k + first - 1) * (2 * k + first)) as f64);
        terms[k] = 1.0 / factorial;
        k += 1;
    }
    terms
}

macro_rules! transform {
    ($module:ident, $F:ident, $U:ty, $I:ty, $log_terms:literal, $wave_terms:literal) => {
        pub(crate) mod $module {
            use std::$F::consts::{FRAC_1_SQRT_2, LN_2, PI};

            const BITS: u32 = <$U>::BITS;
            const FRACTION_BITS: u32 = $F::MANTISSA_DIGITS - 1;
            const UNIT: $F = 1.0 / ((1 as $U) << (BITS - 1)) as $F;

            /// Two independent standard normal numbers.
            #[inline(always)]
            pub(crate) fn pair([radial, angular]: [$U; 2]) -> [$F; 2] {
                let radius = (-2.0 * ln(open_unit(radial))).sqrt();
                let [cos, sin] = turn(angular);
                [radius * cos, radius * sin]
            }

            /// A uniform number that is above 0 and at most 1.
            #[inline(always)]
            pub(crate) fn open_unit(bits: $U) -> $F {
                ((bits >> 1) as $I as $F + 0.5) * UNIT
            }

            /// The logarithm of a positive normal number.
            #[inline(always)]
            pub(crate) fn ln(x: $F) -> $F {
                let exponent = (x.to_bits() as $I - FRAC_1_SQRT_2.to_bits() as $I) >> FRACTION_BITS;
                let m = $F::from_bits((x.to_bits() as $I - (exponent << FRACTION_BITS)) as $U);
                let s = (m - 1.0) / (m + 1.0);
                let atanh = s * series(s * s, const { super::atanh_terms::<$log_terms>() });
                exponent as i32 as $F * LN_2 + 2.0 * atanh
            }

            /// The cosine and sine of `bits / 2^BITS` of a turn.
            #[inline(always)]
            pub(crate) fn turn(bits: $U) -> [$F; 2] {
                let quarters = bits.wrapping_add(1 << (BITS - 3)) >> (BITS - 2);
                let x = bits.wrapping_sub(quarters << (BITS - 2)) as $I as $F * (PI * UNIT);
                let cos = series(x * x, const { super::wave_terms::<$wave_terms>(0) });
                let sin = x * series(x * x, const { super::wave_terms::<$wave_terms>(1) });
                let [cos, sin] = if quarters & 1 == 0 { [cos, sin] } else { [-sin, cos] };
                let sign = (quarters >> 1) << (BITS - 1);
                [$F::from_bits(cos.to_bits() ^ sign), $F::from_bits(sin.to_bits() ^ sign)]
            }

            #[inline(always)]
            fn series<const N: usize>(x: $F, terms: [f64; N]) -> $F {
                let mut sum = terms[N - 1] as $F;
                for k in (0..N - 1).rev() {
                    sum = sum * x + terms[k] as $F;
                }
                sum
            }
        }
    };
}

transform!(single, f32, u32, i32, 5, 5);
transform!(double, f64, u64, i64, 10, 9);

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    fn exact(unit: f64, turns: f64) -> [f64; 2] {
        let radius = (-2.0 * unit.ln()).sqrt();
        [radius * (TAU * turns).cos(), radius * (TAU * turns).sin()]
    }

    #[test]
    fn follows_the_exact_transform_to_the_ends_of_its_range() {
        let edges = [0, 1, 1 << 61, (1 << 61) - 1, 1 << 62, 1 << 63, 7 << 61, u64::MAX];
        let spread = (0..200u64).map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let inputs: Vec<u64> = edges.into_iter().chain(spread).collect();
        for (a, b) in inputs.iter().flat_map(|&a| inputs.iter().map(move |&b| (a, b))) {
            let wanted = exact(double::open_unit(a), b as f64 / 2f64.powi(64));
            for (got, wanted) in double::pair([a, b]).into_iter().zip(wanted) {
                assert!((got - wanted).abs() < 2e-14, "{a} {b}: {got} is not {wanted}");
            }
            let (a, b) = ((a >> 32) as u32, (b >> 32) as u32);
            let wanted = exact(single::open_unit(a).into(), f64::from(b) / 2f64.powi(32));
            for (got, wanted) in single::pair([a, b]).into_iter().zip(wanted) {
                assert!((f64::from(got) - wanted).abs() < 2e-6, "{a} {b}: {got} is not {wanted}");
            }
        }
    }
}

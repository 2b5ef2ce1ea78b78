//! The cube root, and the relatives of the error and gamma functions.

use tandem_simd::math;

use crate::Row;
use crate::rule::Rule::Float;

pub(super) static ROWS: &[Row] = &[
    row! { "cbrt", Float, (s, a: T => T)
        float "cbrt(a)" => math::cbrt(s, a);
    },
    row! { "erfc", Float, (s, a: T => T)
        float "erfc(a)" => math::erfc(s, a);
    },
    row! { "erfInv", Float, (s, a: T => T)
        float "erfinv(a)" => math::erf_inv(s, a), shortcut math::erf_inv_shortcut(s, a);
    },
    row! { "erfcInv", Float, (s, a: T => T)
        float "erfcinv(a)" => math::erfc_inv(s, a), shortcut math::erfc_inv_shortcut(s, a);
    },
    row! { "gamma", Float, (s, a: T => T)
        float "tgamma(a)" => math::gamma(s, a);
    },
    row! { "logGamma", Float, (s, a: T => T)
        float "lgamma(a)" => math::log_gamma(s, a), shortcut math::log_gamma_shortcut(s, a);
    },
    row! { "digamma", Float, (s, a: T => T)
        float "digamma(a)" => math::digamma(s, a), shortcut math::digamma_shortcut(s, a);
    },
    row! { "beta", Float, (s, a: T, b: T => T)
        float "exp(log_beta(a, b))" => math::exp(s, first), after first = math::log_beta(s, a, b);
    },
    row! { "logBeta", Float, (s, a: T, b: T => T)
        float "log_beta(a, b)" => math::log_beta(s, a, b);
    },
];

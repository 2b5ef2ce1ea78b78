//! Powers, logarithms, trigonometry and activations.

use tandem_math as math;

use crate::Row;
use crate::rule::Rule::*;

pub(super) static ROWS: &[Row] = &[
    row! { "sqrt", Float, (_, a: T => T)
        float "sqrt(a)" => a.sqrt();
    },
    row! { "exp", Float, (s, a: T => T)
        float "exp(a)" => math::exp(s, a);
    },
    row! { "log", Float, (s, a: T => T)
        float "log(a)" => math::log(s, a);
    },
    row! { "tanh", Float, (s, a: T => T)
        float "tanh(a)" => math::tanh(s, a);
    },
    row! { "erf", Float, (s, a: T => T)
        float "erf(a)" => math::erf(s, a);
    },
];

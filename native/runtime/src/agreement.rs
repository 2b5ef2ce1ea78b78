//! Whether a GPU's result is the CPU's, as far as two right kernels can agree.

use tandem_base::view::View;
use tandem_base::{DType, Scalar};
use tandem_ops::{Args, indexing, product};

use crate::elements::decode;

/// Ordered from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Agrees,
    /// They differ, as right ones may: in a null space, or after a comparison of rounded values.
    Unclear,
    Differs,
}

/// All are on the host. `inputs` say how much a sum that cancels may err by.
pub fn judge(args: &Args, inputs: &[View<'_>], ours: &View<'_>, expected: &View<'_>) -> Verdict {
    if ours.bytes() == expected.bytes() {
        return Verdict::Agrees;
    }
    let floats = inputs.iter().filter(|input| input.dtype().part().is_float());
    let terms = floats.map(largest).reduce(f64::min).unwrap_or(0.0);
    let (share, rounding) = match ours.dtype().part() {
        DType::F64 => (1e-7, f64::EPSILON),
        DType::F32 => (2e-3, f32::EPSILON.into()),
        _ => (4e-2, f32::EPSILON.into()),
    };
    let allowed = share * largest(expected) + 64.0 * rounding * terms;
    // The signs of a decomposition's vectors are arbitrary.
    let seen = |x: f64| if matches!(args, Args::Linalg(_)) { x.abs() } else { x };
    let is_wrong = |pair: &(Scalar, Scalar)| match *pair {
        (Scalar::Float(a), Scalar::Float(b)) if a.is_finite() && b.is_finite() => {
            (seen(a) - seen(b)).abs() > allowed
        }
        (Scalar::Float(a), Scalar::Float(b)) => a.is_finite() || b.is_finite(),
        (a, b) => a.bits() != b.bits(),
    };
    let wrong = values(ours).zip(values(expected)).filter(is_wrong).count();
    match args {
        // Sums that overflow in another order may end in NaN or in either infinity.
        _ if wrong == 0 && values(ours).zip(values(expected)).any(is_unlike) => Verdict::Unclear,
        _ if wrong == 0 => Verdict::Agrees,
        // Neighbours whose scores are nearly equal may change places.
        Args::Product(product::Args::Search { .. }) if !ours.dtype().is_float() => {
            if 4 * wrong <= ours.length() { Verdict::Agrees } else { Verdict::Unclear }
        }
        // The CPU rounds each of a position's many additions, and a GPU only their sum.
        Args::Indexing(indexing::Args::Scatter { adds: true, .. })
            if ours.dtype().part().is_float() =>
        {
            Verdict::Unclear
        }
        Args::Linalg(_) | Args::Fusion(_) | Args::Epilogue(_) => Verdict::Unclear,
        _ => Verdict::Differs,
    }
}

fn is_unlike(pair: (Scalar, Scalar)) -> bool {
    matches!(pair, (Scalar::Float(a), Scalar::Float(b)) if (a.is_infinite() || b.is_infinite()) && a != b)
}

/// Each element, or both its parts.
fn values<'a>(view: &'a View<'_>) -> impl Iterator<Item = Scalar> + 'a {
    let (dtype, bytes) = (view.dtype(), view.bytes());
    let parts = move |offset| {
        let element = &bytes[offset as usize * dtype.size()..][..dtype.size()];
        element.chunks(dtype.part().size()).map(move |part| decode(dtype.part(), part))
    };
    view.layout().offsets().flat_map(parts)
}

/// Of the finite magnitudes.
fn largest(view: &View<'_>) -> f64 {
    let magnitude = |value| match value {
        Scalar::Float(x) if x.is_finite() => x.abs(),
        _ => 0.0,
    };
    values(view).map(magnitude).fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use tandem_base::{Element, Layout};

    use super::*;

    fn verdict<T: Element>(input: &[T], ours: &[T], expected: &[T]) -> Verdict {
        let [input, ours, expected] =
            [input, ours, expected].map(|x| View::of(x, Layout::vector(0, x.len())).unwrap());
        judge(&Args::Product(product::Args::Mmul), &[input], &ours, &expected)
    }

    #[test]
    fn allows_rounding_and_nothing_else() {
        assert_eq!(verdict(&[1f32], &[1.0, 100.01], &[1.0, 100.0]), Verdict::Agrees);
        assert_eq!(verdict(&[1f32], &[0.0, 100.0], &[1.0, 100.0]), Verdict::Differs);
        assert_eq!(verdict(&[1f64], &[1.0, 100.01], &[1.0, 100.0]), Verdict::Differs);
        assert_eq!(verdict(&[1f32], &[f32::NAN], &[1.0]), Verdict::Differs);
        assert_eq!(verdict(&[1f32], &[f32::NAN], &[f32::NEG_INFINITY]), Verdict::Unclear);
        assert_eq!(verdict(&[1i64], &[1 << 60], &[(1 << 60) + 1]), Verdict::Differs);
    }

    #[test]
    fn a_sum_that_cancels_errs_by_the_size_of_its_terms() {
        assert_eq!(verdict(&[1e3f32, -1e3], &[1e-4], &[0.0]), Verdict::Agrees);
        assert_eq!(verdict(&[1f32, -1.0], &[1e-4], &[0.0]), Verdict::Differs);
    }
}

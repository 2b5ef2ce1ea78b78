//! A transform in place by decimation in frequency, with a line in each lane.
//!
//! All lanes have the same twiddles, so nothing moves between lanes, whatever the radix.

use num_complex::Complex;

use crate::butterfly::{RADICES, butterfly};
use crate::float::Float;
use crate::roots::root;
use crate::vector::Vector;

/// The vectors of a longer transform would not stay in the L2 cache.
pub const LONGEST: usize = 4096;
/// A part of at most this size takes all its stages while it is in the L1 cache.
const PART_BYTES: usize = 24 << 10;

pub struct Stages<T> {
    stages: Vec<Stage<T>>,
    /// Where each bin ends up, and then the length.
    places: Vec<u16>,
}

/// Turns each part into `radix` parts of `span` elements.
struct Stage<T> {
    radix: usize,
    span: usize,
    roots: Vec<Complex<T>>,
    /// For each butterfly of a part, those of all its results but the first.
    twiddles: Vec<Complex<T>>,
}

/// The fewest radices from `least` on, and of those the most even. They rise, since the last stage
/// has no twiddles.
fn radices(length: usize, least: usize) -> Option<Vec<usize>> {
    if length == 1 {
        return Some(Vec::new());
    }
    // Only in the last stage do 16 elements lie close enough not to share one cache set.
    let fits = |&radix: &usize| length.is_multiple_of(radix) && (radix < 16 || radix == length);
    let firsts = RADICES.into_iter().filter(|&radix| radix >= least).filter(fits);
    firsts
        .filter_map(|first| Some([vec![first], radices(length / first, first)?].concat()))
        .min_by_key(|all| (all.len(), all.iter().sum::<usize>()))
}

impl<T: Float> Stages<T> {
    /// `None` if it is too long, or has a prime factor over 7.
    pub fn new(length: usize, inverse: bool) -> Option<Self> {
        if !(2..=LONGEST).contains(&length) {
            return None;
        }
        let (mut stages, mut span) = (Vec::new(), length);
        for radix in radices(length, 0)? {
            let (order, power) = (span, |index, order| T::rounded(root(index, order, false)));
            span /= radix;
            let twiddles = (0..span).flat_map(|at| (1..radix).map(move |k| power(at * k, order)));
            let roots = (0..radix).map(|k| power(k, radix)).collect();
            stages.push(Stage { radix, span, roots, twiddles: twiddles.collect() });
        }
        let place = |bin: usize| {
            // The inverse transform has the same bins in the opposite order.
            let mut rest = if inverse { (length - bin) % length } else { bin };
            stages.iter().fold(0, |place, stage| {
                let digit = rest % stage.radix;
                rest /= stage.radix;
                place + digit * stage.span
            })
        };
        let places = (0..length).map(place).chain([length]).map(|place| place as u16).collect();
        Some(Self { stages, places })
    }

    pub fn length(&self) -> usize {
        self.places.len() - 1
    }

    pub fn places(&self) -> &[u16] {
        &self.places
    }

    /// Each element is `width` adjacent vectors.
    #[inline(always)]
    pub fn run<V: Vector<T>>(&self, elements: &mut [V], width: usize) {
        assert!(width > 0 && elements.len() == self.length() * width);
        let vectors = |stage: &Stage<T>| stage.radix * stage.span * width;
        let large = self.stages.partition_point(|at| vectors(at) * size_of::<V>() > PART_BYTES);
        for stages in <[_; 2]>::from(self.stages.split_at(large)) {
            let Some(first) = stages.first() else { continue };
            for part in elements.chunks_exact_mut(vectors(first)) {
                for stage in stages {
                    macro_rules! by_radix {
                        ($($radix:literal)+) => {
                            match (stage.radix, stage.span) {
                                $(($radix, 1) => stage.run::<V, $radix, false>(part, width),
                                ($radix, _) => stage.run::<V, $radix, true>(part, width),)+
                                _ => unreachable!("these are all the radices"),
                            }
                        };
                    }
                    by_radix!(2 3 4 5 6 7 8 9 10 12 16);
                }
            }
        }
    }
}

impl<T: Float> Stage<T> {
    #[inline(always)]
    #[allow(
        clippy::needless_range_loop,
        reason = "constant indices keep the elements in registers"
    )]
    fn run<V: Vector<T>, const R: usize, const HAS_TWIDDLES: bool>(
        &self,
        parts: &mut [V],
        width: usize,
    ) {
        let roots: [Complex<T>; R] = self.roots[..].try_into().expect("it has this radix");
        let stride = self.span * width;
        for part in parts.chunks_exact_mut(R * stride) {
            let (mut twiddles, mut left) = (self.twiddles.as_ptr(), width);
            for at in 0..stride {
                // SAFETY: the part has R runs of `stride` vectors, and each `width` of a run have
                // R − 1 twiddles.
                unsafe {
                    let first = part.as_mut_ptr().add(at);
                    let mut x = [first.read(); R];
                    for k in 1..R {
                        x[k] = first.add(k * stride).read();
                    }
                    let y = butterfly(x, &roots);
                    first.write(y[0]);
                    for k in 1..R {
                        let result =
                            if HAS_TWIDDLES { y[k].times_one(&*twiddles.add(k - 1)) } else { y[k] };
                        first.add(k * stride).write(result);
                    }
                }
                // An inner loop would have its twiddles copied to the stack, even for one turn.
                left -= 1;
                if left == 0 {
                    (twiddles, left) = (twiddles.wrapping_add(R - 1), width);
                }
            }
        }
    }
}

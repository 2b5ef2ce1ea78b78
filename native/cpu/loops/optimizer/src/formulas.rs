//! What each rule does to one element. No product is fused with a sum, so every instruction set
//! gives the same bits. `optimizer.cu` has the same formulas.

use tandem_ops::optimizer::tag;
use tandem_simd::math::Real;

pub type Settings = [f64; tag::COLUMNS];

/// A rule that keeps `N` moments, with the numbers of one step of one parameter.
pub trait Formula<T, const N: usize>: Copy {
    /// Gives the new weight, and updates the moments.
    fn apply(&self, weight: T, gradient: T, moments: &mut [T; N]) -> T;
}

/// The gradient with that of an L2 penalty. Without a penalty, an infinite weight does no harm.
#[inline(always)]
fn penalized<T: Real>(gradient: T, decay: T, weight: T) -> T {
    if decay == T::ZERO { gradient } else { gradient + decay * weight }
}

/// An exponential moving average.
#[derive(Clone, Copy)]
struct Average<T> {
    kept: T,
    added: T,
}

impl<T: Real> Average<T> {
    fn new(kept: f64) -> Self {
        Self { kept: T::of(kept), added: T::of(1.0 - kept) }
    }

    #[inline(always)]
    fn next(&self, average: T, value: T) -> T {
        self.kept * average + self.added * value
    }
}

/// By squaring, which a GPU can do to the same bits.
fn power(mut base: f64, mut exponent: u64) -> f64 {
    let mut result = 1.0;
    while exponent > 0 {
        result *= if exponent & 1 == 1 { base } else { 1.0 };
        (base, exponent) = (base * base, exponent >> 1);
    }
    result
}

#[derive(Clone, Copy)]
pub struct Sgd<T> {
    rate: T,
    decay: T,
    buffer: Average<T>,
    /// The momentum of Nesterov's look ahead, or 0 for none.
    ahead: T,
}

impl<T: Real> Sgd<T> {
    pub fn new(settings: &Settings, nesterov: bool, momentum: f64, dampening: f64) -> Self {
        // The buffer starts as the gradient itself.
        let (kept, added) =
            if settings[tag::STEP] > 1.0 { (momentum, 1.0 - dampening) } else { (0.0, 1.0) };
        Self {
            rate: T::of(settings[tag::RATE]),
            decay: T::of(settings[tag::WEIGHT_DECAY]),
            buffer: Average { kept: T::of(kept), added: T::of(added) },
            ahead: T::of(if nesterov { momentum } else { 0.0 }),
        }
    }
}

impl<T: Real, const N: usize> Formula<T, N> for Sgd<T> {
    #[inline(always)]
    fn apply(&self, weight: T, gradient: T, moments: &mut [T; N]) -> T {
        let mut step = penalized(gradient, self.decay, weight);
        if let Some(buffer) = moments.first_mut() {
            *buffer = self.buffer.next(*buffer, step);
            step = if self.ahead == T::ZERO { *buffer } else { step + self.ahead * *buffer };
        }
        weight - self.rate * step
    }
}

#[derive(Clone, Copy)]
pub struct Adam<T> {
    /// With the correction of the mean's bias.
    rate: T,
    decay: T,
    /// What decoupled decay leaves of a weight.
    shrink: T,
    mean: Average<T>,
    square: Average<T>,
    /// Corrects the bias of the square's root.
    correction: T,
    epsilon: T,
}

impl<T: Real> Adam<T> {
    pub fn new(settings: &Settings, decoupled: bool, betas: [f64; 2], epsilon: f64) -> Self {
        let (rate, decay) = (settings[tag::RATE], settings[tag::WEIGHT_DECAY]);
        let [first, second] = betas.map(|beta| 1.0 - power(beta, settings[tag::STEP] as u64));
        Self {
            rate: T::of(rate / first),
            decay: T::of(if decoupled { 0.0 } else { decay }),
            shrink: T::of(if decoupled { 1.0 - rate * decay } else { 1.0 }),
            mean: Average::new(betas[0]),
            square: Average::new(betas[1]),
            correction: T::of(1.0 / second.sqrt()),
            epsilon: T::of(epsilon),
        }
    }
}

impl<T: Real, const N: usize> Formula<T, N> for Adam<T> {
    #[inline(always)]
    fn apply(&self, weight: T, gradient: T, moments: &mut [T; N]) -> T {
        let gradient = penalized(gradient, self.decay, weight);
        moments[0] = self.mean.next(moments[0], gradient);
        moments[1] = self.square.next(moments[1], gradient * gradient);
        if N == 3 {
            moments[N - 1] = moments[1].at_least(moments[N - 1]);
        }
        let scale = moments[N - 1].sqrt() * self.correction + self.epsilon;
        weight * self.shrink - self.rate * (moments[0] / scale)
    }
}

#[derive(Clone, Copy)]
pub struct RmsProp<T, const CENTERED: bool> {
    rate: T,
    decay: T,
    average: Average<T>,
    momentum: T,
    epsilon: T,
}

impl<T: Real, const CENTERED: bool> RmsProp<T, CENTERED> {
    pub fn new(settings: &Settings, momentum: f64, alpha: f64, epsilon: f64) -> Self {
        Self {
            rate: T::of(settings[tag::RATE]),
            decay: T::of(settings[tag::WEIGHT_DECAY]),
            average: Average::new(alpha),
            momentum: T::of(momentum),
            epsilon: T::of(epsilon),
        }
    }
}

impl<T: Real, const CENTERED: bool, const N: usize> Formula<T, N> for RmsProp<T, CENTERED> {
    #[inline(always)]
    fn apply(&self, weight: T, gradient: T, moments: &mut [T; N]) -> T {
        let gradient = penalized(gradient, self.decay, weight);
        moments[0] = self.average.next(moments[0], gradient * gradient);
        let (mut variance, last_average) = (moments[0], usize::from(CENTERED));
        if CENTERED {
            let mean = self.average.next(moments[last_average], gradient);
            moments[last_average] = mean;
            // Rounding can take it below 0 where the gradient is steady.
            variance = (variance - mean * mean).at_least(T::ZERO);
        }
        let mut step = gradient / (variance.sqrt() + self.epsilon);
        if let Some(buffer) = moments.get_mut(last_average + 1) {
            *buffer = self.momentum * *buffer + step;
            step = *buffer;
        }
        weight - self.rate * step
    }
}

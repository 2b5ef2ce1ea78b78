//! RustFFT's plans, of which the most recently used are kept.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use num_complex::{Complex, Complex64};
use parking_lot::Mutex;
use tandem_base::DType;
use tandem_plans::Fft;
use tandem_simd::Isa;

use crate::float::Float;
use crate::roots::root;
use crate::stages::{self, Stages};

/// A plan's tables are on the heap, where a failure would abort. This keeps one under 16 MB.
pub const LONGEST: usize = 1 << 17;

const MOST_PLANS: usize = 64;
const MOST_BYTES: usize = 32 << 20;

pub struct Plan<T> {
    pub fft: Arc<dyn Fft<T>>,
    inverse: bool,
    twiddles: OnceLock<Vec<Complex<T>>>,
    stages: OnceLock<Option<Stages<T>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    length: usize,
    dtype: DType,
    inverse: bool,
    vectors: bool,
}

/// The most recently used comes last.
static PLANS: Mutex<Vec<(Key, Arc<dyn Any + Send + Sync>)>> = Mutex::new(Vec::new());

impl Key {
    /// An upper estimate. A length with a large prime factor needs a convolution's tables too.
    fn bytes(self) -> usize {
        let mut rest = self.length;
        for prime in [2, 3, 5, 7, 11] {
            while rest.is_multiple_of(prime) {
                rest /= prime;
            }
        }
        let for_stages = if self.length <= stages::LONGEST { 2 } else { 0 };
        self.length * self.dtype.size() * if rest == 1 { 2 + for_stages } else { 8 }
    }
}

impl<T: Float> Plan<T> {
    /// The length is from 1 to [`LONGEST`].
    pub fn of(length: usize, inverse: bool) -> Arc<Self> {
        assert!((1..=LONGEST).contains(&length));
        let vectors = Isa::current() != Isa::Baseline;
        let key = Key { length, dtype: T::COMPLEX, inverse, vectors };
        if let Some(plan) = find(key) {
            return plan.downcast().expect("the key has the dtype");
        }
        // Planning can take milliseconds, so it holds no lock.
        let fft = T::plan(length, inverse, vectors);
        let plan =
            Arc::new(Self { fft, inverse, twiddles: OnceLock::new(), stages: OnceLock::new() });
        let mut plans = PLANS.lock();
        plans.retain(|entry| entry.0 != key);
        plans.push((key, plan.clone()));
        while plans.len() > MOST_PLANS
            || plans.iter().map(|entry| entry.0.bytes()).sum::<usize>() > MOST_BYTES
        {
            plans.remove(0);
        }
        plan
    }

    /// The same transform with a line in each lane, if its length has one.
    pub fn stages(&self) -> Option<&Stages<T>> {
        self.stages.get_or_init(|| Stages::new(self.fft.len(), self.inverse)).as_ref()
    }

    /// For a real signal of twice its length: −i times each root of that order, from the first to
    /// the one a quarter of the way round.
    pub fn twiddles(&self) -> &[Complex<T>] {
        self.twiddles.get_or_init(|| {
            let half = self.fft.len();
            let twiddle = |k| T::rounded(-Complex64::I * root(k, 2 * half, self.inverse));
            (1..=half / 2).map(twiddle).collect()
        })
    }
}

fn find(key: Key) -> Option<Arc<dyn Any + Send + Sync>> {
    let mut plans = PLANS.lock();
    let at = plans.iter().rposition(|entry| entry.0 == key)?;
    plans[at..].rotate_left(1);
    plans.last().map(|entry| Arc::clone(&entry.1))
}

/// Frees the plans that no call is using.
pub fn forget_plans() {
    *PLANS.lock() = Vec::new();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_is_in_use_and_stays_within_its_bounds() {
        let favourite = Plan::<f32>::of(512, false);
        let unused = Arc::downgrade(&Plan::<f32>::of(512, true));
        for length in (1..=2 * MOST_PLANS).chain(LONGEST - 4..LONGEST) {
            Plan::<f64>::of(length, false);
            assert!(Arc::ptr_eq(&favourite, &Plan::of(512, false)));
            let plans = PLANS.lock();
            assert!(plans.len() <= MOST_PLANS);
            assert!(plans.iter().map(|entry| entry.0.bytes()).sum::<usize>() <= MOST_BYTES);
        }
        assert!(unused.upgrade().is_none());
    }
}

//! The vector loop of each rule over a block.

use tandem_base::{DType, bf16};
use tandem_copy::{Panel, transfer};
use tandem_ops::optimizer::Rule;
use tandem_simd::math::Real;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::formulas::{Adam, Formula, RmsProp, Settings, Sgd};

/// The same indices of a parameter, of its gradient and of the first row of its state.
#[derive(Clone, Copy)]
pub struct Block {
    pub weights: Panel,
    pub gradient: Panel,
    pub moments: Panel,
    /// From one row of the state to the next.
    pub moment_stride: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Block {
    /// Cuts it into blocks of at most `length` elements, with rows as long as they can be.
    pub fn parts(self, length: usize) -> impl Iterator<Item = Self> {
        let width = self.columns.min(length);
        let height = length / width;
        (0..self.rows).step_by(height).flat_map(move |row| {
            (0..self.columns).step_by(width).map(move |column| Self {
                weights: self.weights.at(row, column),
                gradient: self.gradient.at(row, column),
                moments: self.moments.at(row, column),
                rows: height.min(self.rows - row),
                columns: width.min(self.columns - column),
                ..self
            })
        })
    }

    fn state_row(&self, index: usize) -> Panel {
        self.moments.moved((index * self.moment_stride) as isize)
    }
}

/// Updates a block of float32, float64 or bfloat16 weights.
///
/// # Safety
/// Each of its rows has adjacent elements, which are writable but for the gradient's. The gradient
/// has the weights' dtype, and the state is as the op's rule demands.
pub unsafe fn run(rule: Rule, settings: &Settings, mut block: Block) {
    let panels = [block.weights, block.gradient, block.moments];
    if panels.iter().all(|panel| panel.is_dense(block.rows, block.columns)) {
        (block.rows, block.columns) = (1, block.rows * block.columns);
    }
    match block.weights.dtype {
        DType::F64 => run_as::<f64, false>(rule, settings, block),
        DType::BF16 => run_as::<f32, true>(rule, settings, block),
        _ => run_as::<f32, false>(rule, settings, block),
    }
}

fn run_as<T: Real, const BF16: bool>(rule: Rule, settings: &Settings, block: Block) {
    let least = T::of(rule.negligible(T::MIN_POSITIVE.to_f64()));
    macro_rules! pass {
        ($formula:expr, $($moments:literal)|+) => {
            match (rule.moments(), $formula) {
                $(($moments, formula) => {
                    tandem_simd::dispatch(Pass::<T, _, $moments, BF16> { formula, least, block })
                })+
                _ => unreachable!("the rule has another number of moments"),
            }
        };
    }
    match rule {
        Rule::Sgd { nesterov, momentum, dampening } => {
            pass!(Sgd::new(settings, nesterov, momentum, dampening), 0 | 1);
        }
        Rule::Adam { decoupled, beta1, beta2, epsilon, .. } => {
            pass!(Adam::new(settings, decoupled, [beta1, beta2], epsilon), 2 | 3);
        }
        Rule::RmsProp { centered: false, momentum, alpha, epsilon } => {
            pass!(RmsProp::<T, false>::new(settings, momentum, alpha, epsilon), 1 | 2);
        }
        Rule::RmsProp { centered: true, momentum, alpha, epsilon } => {
            pass!(RmsProp::<T, true>::new(settings, momentum, alpha, epsilon), 2 | 3);
        }
    }
}

/// Only [`run`] makes one, so its promises hold.
struct Pass<T, F, const N: usize, const BF16: bool> {
    formula: F,
    /// A smaller moment is stored as 0.
    least: T,
    block: Block,
}

impl<T: Real, F: Formula<T, N>, const N: usize, const BF16: bool> WithSimd for Pass<T, F, N, BF16> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { formula, least, block } = self;
        let narrow = |x: T| bf16::from_f32(x.to_f64() as f32).to_bits();
        let widen = |bits: u16| T::of(f32::from_bits(u32::from(bits) << 16).into());
        for row in 0..block.rows {
            let start = |panel: Panel| panel.at(row, 0).address.cast::<T>();
            let [weights, gradient, master] =
                [block.weights, block.gradient, block.state_row(N)].map(start);
            let moments: [_; N] = std::array::from_fn(|k| start(block.state_row(k)));
            for i in 0..block.columns {
                // SAFETY: each pointer is to a row of the block, and bfloat16 has master weights.
                // No reference is made, so outputs that overlap give only unspecified values.
                unsafe {
                    let mut values: [T; N] = std::array::from_fn(|k| *moments[k].add(i));
                    if BF16 {
                        let (stored, exact) = (weights.cast::<u16>().add(i), *master.add(i));
                        let old = if narrow(exact) == *stored { exact } else { widen(*stored) };
                        let new =
                            formula.apply(old, widen(*gradient.cast::<u16>().add(i)), &mut values);
                        (*master.add(i), *stored) = (new, narrow(new));
                    } else {
                        *weights.add(i) =
                            formula.apply(*weights.add(i), *gradient.add(i), &mut values);
                    }
                    for (moment, value) in moments.iter().zip(values) {
                        *moment.add(i) = if value.abs() < least { T::ZERO } else { value };
                    }
                }
            }
        }
    }
}

/// Gives the master weights of a block of float16, after replacing each that no longer rounds to its
/// weight. Only the copy loops have the CPU's instructions for float16, so this is not fused.
///
/// # Safety
/// The block is inside its views, and each stage is a dense block of float32 of that size.
pub unsafe fn follow_float16(rule: Rule, block: Block, [weights, rounded]: [Panel; 2]) -> Panel {
    let (master, Block { rows, columns, .. }) = (block.state_row(rule.moments()), block);
    let narrow = Panel { dtype: DType::F16, ..weights };
    // SAFETY: the caller's promise. The state's rows have adjacent elements.
    unsafe {
        transfer(master, narrow, rows, columns);
        transfer(narrow, rounded, rows, columns);
        transfer(block.weights, weights, rows, columns);
        for row in 0..rows {
            let [master, rounded, weights] =
                [master, rounded, weights].map(|panel| panel.at(row, 0).address.cast::<u32>());
            for i in 0..columns {
                let (weight, old) = (*weights.add(i), *master.add(i));
                *master.add(i) = if *rounded.add(i) == weight { old } else { weight };
            }
        }
    }
    master
}

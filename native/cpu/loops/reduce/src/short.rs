//! Reductions of few elements, whose offsets are listed beforehand. None of them rounds, so the
//! results are those of a [`crate::Reduction`] although the order is not.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tandem_base::{DType, Layout};

use crate::arg::first_best;
use crate::extremes::{Choice, Extreme, Ordered};

/// Beyond it, vectors repay the cost of a plan.
const LARGEST: usize = 64;

#[derive(Clone, Copy)]
pub enum Exact {
    Sum,
    CountNonzero,
    Extreme { greatest: bool },
    ArgExtreme { greatest: bool },
}

type Run = fn(&Short, &[u8], &mut [u8]);

pub struct Short {
    /// Of the first result's elements in C order, then of the next one's.
    offsets: Box<[usize]>,
    /// How many elements each result has.
    depth: usize,
    run: Run,
}

impl Short {
    /// For the ascending `axes` of a layout that is not empty, if it is short and of a usual dtype.
    pub fn new(exact: Exact, dtype: DType, layout: &Layout, axes: &[usize]) -> Option<Self> {
        let run: Run = match (dtype, exact) {
            _ if layout.length() > LARGEST => return None,
            (DType::Bool, Exact::Sum | Exact::CountNonzero) => Self::count::<u8>,
            (DType::I32, _) => of_integers::<i32>(exact),
            (DType::I64, _) => of_integers::<i64>(exact),
            (DType::F32, Exact::ArgExtreme { greatest }) => arg_extreme::<f32>(greatest),
            (DType::F64, Exact::ArgExtreme { greatest }) => arg_extreme::<f64>(greatest),
            _ => return None,
        };
        let kept = (0..layout.rank()).filter(|axis| !axes.contains(axis));
        let by_result = layout.select(kept.chain(axes.iter().copied()));
        let mut offsets = Vec::with_capacity(layout.length());
        offsets.extend(by_result.offsets().map(|offset| offset as usize));
        let depth = axes.iter().map(|&axis| layout.shape[axis]).product();
        Some(Self { offsets: offsets.into(), depth, run })
    }

    /// Takes the memory that the layout indexes, and that of a C-ordered output.
    #[inline]
    pub fn run(&self, input: &[u8], out: &mut [u8]) {
        (self.run)(self, input, out);
    }

    #[inline(always)]
    fn each<T: Pod, R: Pod>(&self, input: &[u8], out: &mut [u8], fold: impl Fn(Line<'_, T>) -> R) {
        let (input, mut later) = (cast_slice(input), &self.offsets[..]);
        for result in cast_slice_mut(out) {
            let offsets = later.split_off(..self.depth).expect("each result has its elements");
            *result = fold(Line { input, offsets });
        }
    }

    fn sum<T: Pod + Into<i64>>(&self, input: &[u8], out: &mut [u8]) {
        self.each::<T, i64>(input, out, |line| {
            line.items().map(T::into).fold(0, i64::wrapping_add)
        });
    }

    fn count<T: Pod + PartialEq>(&self, input: &[u8], out: &mut [u8]) {
        self.each::<T, _>(input, out, |line| {
            line.items().filter(|&x| x != T::zeroed()).count() as i64
        });
    }

    fn best<F: Choice>(&self, input: &[u8], out: &mut [u8]) {
        self.each(input, out, |line| line.items().fold(F::START, F::merge));
    }

    fn position<F: Choice>(&self, input: &[u8], out: &mut [u8]) {
        self.each(input, out, |line| first_best::<F>(line.items()).0 as i64);
    }
}

fn of_integers<T: Ordered + Into<i64> + 'static>(exact: Exact) -> Run {
    match exact {
        Exact::Sum => Short::sum::<T>,
        Exact::CountNonzero => Short::count::<T>,
        Exact::Extreme { greatest: true } => Short::best::<Extreme<T, true, false>>,
        Exact::Extreme { greatest: false } => Short::best::<Extreme<T, false, false>>,
        Exact::ArgExtreme { greatest } => arg_extreme::<T>(greatest),
    }
}

fn arg_extreme<T: Ordered>(greatest: bool) -> Run {
    match greatest {
        true => Short::position::<Extreme<T, true, false>>,
        false => Short::position::<Extreme<T, false, false>>,
    }
}

/// The elements of one result.
struct Line<'a, T> {
    input: &'a [T],
    offsets: &'a [usize],
}

impl<T: Copy> Line<'_, T> {
    #[inline(always)]
    fn items(self) -> impl Iterator<Item = T> {
        self.offsets.iter().map(move |&offset| self.input[offset])
    }
}

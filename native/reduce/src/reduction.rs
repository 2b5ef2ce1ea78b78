//! Each reduction, as one or more passes of folds.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tandem_base::{DType, Error, Layout, Order, Result, with_element};
use tandem_view::{Context, Scratch, View, ViewMut};

use crate::arg::{self, Best};
use crate::extremes::{AbsMax, Extreme};
use crate::kernel::Kernel;
use crate::plan::{Plan, Visit, fold_short};
use crate::sums::*;
use crate::tasks::{GRAIN, run_chunks};
use crate::{Fold, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nans {
    Propagate,
    Skip,
}

/// A source and the axes to reduce, which are distinct and ascending.
///
/// Each method fills a C-contiguous output that has an element for each index of the other axes.
#[derive(Clone, Copy)]
pub struct Reduction<'a> {
    pub context: Context<'a>,
    pub source: &'a dyn Source,
    pub axes: &'a [usize],
    pub nans: Nans,
}

/// One total for each result, in the plan's order.
struct Totals {
    memory: Scratch<u64>,
    places: Layout,
}

impl Totals {
    fn of<T: Pod>(&self) -> &[T] {
        &cast_slice(&self.memory)[..self.places.length()]
    }

    fn map(mut self, change: impl Fn(usize, f64) -> f64 + Sync) -> Self {
        let totals = &mut cast_slice_mut(&mut self.memory)[..self.places.length()];
        run_chunks(totals, GRAIN / 4, |start, totals| {
            (start..).zip(totals).for_each(|(i, total)| *total = change(i, *total));
        });
        self
    }
}

/// Evaluates `$body` with `$T` naming the float type that holds the values of `$dtype`.
macro_rules! with_float {
    ($dtype:expr, $T:ident => $body:expr) => {
        if matches!($dtype, DType::F16 | DType::BF16 | DType::F32) {
            type $T = f32;
            ($body, DType::F32)
        } else {
            type $T = f64;
            ($body, DType::F64)
        }
    };
}

/// Evaluates `$body` with `$F` naming the fold that finds an extreme of a reduction's source.
macro_rules! with_extreme {
    ($reduction:expr, $F:ident => $body:expr) => {
        with_extreme!(@ $reduction, $F, $body,
            I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64)
    };
    (@ $reduction:expr, $F:ident, $body:expr, $($dtype:ident $T:ty),+) => {
        match $reduction.source.dtype() {
            $(DType::$dtype => (with_extreme!(= $F, $T, false, $body), DType::$dtype),)+
            dtype if $reduction.skips() => {
                with_float!(dtype, T => with_extreme!(= $F, T, true, $body))
            }
            dtype => with_float!(dtype, T => with_extreme!(= $F, T, false, $body)),
        }
    };
    (= $F:ident, $T:ty, $skip:literal, $body:expr) => {{
        type $F<const GREATEST: bool> = Extreme<$T, GREATEST, $skip>;
        $body
    }};
}

impl Reduction<'_> {
    pub fn sum(&self, out: &mut ViewMut<'_>) -> Result<()> {
        match self.source.dtype() {
            DType::Bool => self.count_nonzero(out),
            dtype if dtype.is_float() => self.write(&self.float_sum()?, DType::F64, out),
            _ => self.write(&self.fold::<IntegerSum>(DType::I64)?, DType::I64, out),
        }
    }

    pub fn product(&self, out: &mut ViewMut<'_>) -> Result<()> {
        if !self.source.dtype().is_float() {
            return self.write(&self.fold::<IntegerProduct>(DType::I64)?, DType::I64, out);
        }
        let in_lanes =
            with_float!(self.source.dtype(), T => self.unless_nan::<Product<T, false>>());
        let mut totals = self.pass(in_lanes, Visit::Any, &[])?;
        // A lane may overflow where the running product would not, as in 0 × 1 × 2 × … × 999.
        if !totals.of::<f64>().iter().all(|total| total.is_finite()) {
            let in_order = (self.unless_nan::<Product<f64, true>>(), DType::F64);
            totals = self.pass(in_order, Visit::InOrder, &[])?;
        }
        self.write(&totals, DType::F64, out)
    }

    pub fn mean(&self, out: &mut ViewMut<'_>) -> Result<()> {
        let count = self.counter()?;
        self.write(&self.float_sum()?.map(|i, sum| sum / count(i)), DType::F64, out)
    }

    /// Two passes, because the mean of the squares less the squared mean cancels badly.
    pub fn variance(&self, correction: f64, root: bool, out: &mut ViewMut<'_>) -> Result<()> {
        let (count, skips) = (self.counter()?, self.skips());
        let means = self.float_sum()?.map(|i, sum| sum / count(i));
        let squares = with_float!(self.source.dtype(), T => self.unless_nan::<Squares<T>>());
        let totals = self.pass(squares, Visit::Any, means.of())?.map(|i, squares| {
            let freedom = (count(i) - correction).max(0.0);
            let undefined = correction.is_nan() || (skips && freedom == 0.0);
            let variance = if undefined { f64::NAN } else { squares / freedom };
            if root { variance.sqrt() } else { variance }
        });
        self.write(&totals, DType::F64, out)
    }

    pub fn norm1(&self, out: &mut ViewMut<'_>) -> Result<()> {
        let kernel = with_float!(self.source.dtype(), T => Kernel::of::<AbsSum<T>>());
        self.write(&self.pass(kernel, Visit::Any, &[])?, DType::F64, out)
    }

    pub fn norm2(&self, out: &mut ViewMut<'_>) -> Result<()> {
        let kernel = with_float!(self.source.dtype(), T => Kernel::of::<SquareSum<T>>());
        self.write(&self.pass(kernel, Visit::Any, &[])?.map(|_, sum| sum.sqrt()), DType::F64, out)
    }

    pub fn norm_max(&self, out: &mut ViewMut<'_>) -> Result<()> {
        let (kernel, dtype) = with_float!(self.source.dtype(), T => Kernel::of::<AbsMax<T>>());
        self.write(&self.pass((kernel, dtype), Visit::Any, &[])?, dtype, out)
    }

    pub fn log_sum_exp(&self, out: &mut ViewMut<'_>) -> Result<()> {
        let dtype = self.source.dtype();
        let (max, item) = with_float!(dtype, T => Kernel::of::<crate::Max<T>>());
        let max = self.pass((max, item), Visit::Any, &[])?;
        let shifts = Totals {
            memory: self.context.scratch(max.places.length())?,
            places: max.places.clone(),
        };
        let (singles, doubles) = if item == DType::F32 {
            (max.of::<f32>(), &[][..])
        } else {
            (&[][..], max.of::<f64>())
        };
        // An infinite shift would turn an infinite result into NaN.
        let shifts = shifts.map(|i, _| {
            let max = singles.get(i).map_or_else(|| doubles[i], |&max| max.into());
            if max.is_finite() { max } else { 0.0 }
        });
        let (kernel, shifts) = (with_float!(dtype, T => Kernel::of::<ExpSum<T>>()), shifts.of());
        let totals = self.pass(kernel, Visit::Any, shifts)?.map(|i, sum| sum.ln() + shifts[i]);
        self.write(&totals, DType::F64, out)
    }

    pub fn count_nonzero(&self, out: &mut ViewMut<'_>) -> Result<()> {
        let counts = match self.source.dtype() {
            DType::I8 | DType::U8 => self.fold::<Count<u8>>(DType::U8),
            DType::I32 | DType::U32 => self.fold::<Count<i32>>(DType::I32),
            DType::I64 | DType::U64 => self.fold::<Count<i64>>(DType::I64),
            _ => self.fold::<Count<u8>>(DType::Bool),
        };
        self.write(&counts?, DType::I64, out)
    }

    pub fn any(&self, out: &mut ViewMut<'_>) -> Result<()> {
        self.write(&self.fold::<Any>(DType::Bool)?, DType::U8, out)
    }

    pub fn all(&self, out: &mut ViewMut<'_>) -> Result<()> {
        self.write(&self.fold::<All>(DType::Bool)?, DType::U8, out)
    }

    pub fn extreme(&self, greatest: bool, out: &mut ViewMut<'_>) -> Result<()> {
        if self.source.dtype() == DType::Bool {
            return if greatest { self.any(out) } else { self.all(out) };
        }
        let (kernel, dtype) = with_extreme!(self, F => {
            if greatest { Kernel::of::<F<true>>() } else { Kernel::of::<F<false>>() }
        });
        self.write(&self.pass((kernel, dtype), Visit::Any, &[])?, dtype, out)
    }

    /// The first position of the extreme, counted in C order over the reduced axes.
    pub fn arg_extreme(&self, greatest: bool, out: &mut ViewMut<'_>) -> Result<()> {
        let (kernel, dtype) = match self.source.dtype() {
            DType::Bool if greatest => (arg::kernel::<Any>(), DType::Bool),
            DType::Bool => (arg::kernel::<All>(), DType::Bool),
            _ => with_extreme!(self, F => {
                if greatest { arg::kernel::<F<true>>() } else { arg::kernel::<F<false>>() }
            }),
        };
        let mut totals = self.pass((kernel, dtype), Visit::Rising, &[])?;
        let words = &mut totals.memory[..];
        for i in 0..totals.places.length() {
            let best: Best = [words[2 * i], words[2 * i + 1]];
            let is_nan = || match dtype {
                DType::F32 => arg::value::<f32>(&best).is_nan(),
                _ => arg::value::<f64>(&best).is_nan(),
            };
            if self.skips() && is_nan() {
                return Err(Error::only_nan());
            }
            words[i] = best[0];
        }
        self.write(&totals, DType::I64, out)
    }

    fn skips(&self) -> bool {
        self.nans == Nans::Skip && self.source.dtype().is_float()
    }

    fn unless_nan<F: Fold<Item: tandem_math::Real>>(&self) -> Kernel {
        if self.skips() { Kernel::of::<SkipNans<F>>() } else { Kernel::of::<F>() }
    }

    fn float_sum(&self) -> Result<Totals> {
        self.pass(
            with_float!(self.source.dtype(), T => self.unless_nan::<Sum<T>>()),
            Visit::Any,
            &[],
        )
    }

    /// Gives the number of elements that count in each total.
    fn counter(&self) -> Result<impl Fn(usize) -> f64 + Sync + use<>> {
        let depth: usize = self.axes.iter().map(|&axis| self.source.layout().shape[axis]).product();
        let kernel = with_float!(self.source.dtype(), T => Kernel::of::<Numbers<T>>());
        let counts = self.skips().then(|| self.pass(kernel, Visit::Any, &[])).transpose()?;
        Ok(move |i: usize| {
            counts.as_ref().map_or(depth as f64, |counts| f64::from_bits(counts.memory[i]))
        })
    }

    fn fold<F: Fold>(&self, item: DType) -> Result<Totals> {
        self.pass((Kernel::of::<F>(), item), Visit::Any, &[])
    }

    fn pass(
        &self,
        (kernel, item): (Kernel, DType),
        visit: Visit,
        pivots: &[f64],
    ) -> Result<Totals> {
        if self.axes.len() == self.source.layout().rank()
            && let Some(memory) = fold_short(self.context, self.source, &kernel, item, pivots)?
        {
            return Ok(Totals { memory, places: Layout::default() });
        }
        let plan = Plan::new(self.source, self.axes, visit);
        Ok(Totals { memory: plan.run(self.context, &kernel, item, pivots)?, places: plan.places })
    }

    /// Casts totals of `dtype` into their places.
    fn write(&self, totals: &Totals, dtype: DType, out: &mut ViewMut<'_>) -> Result<()> {
        if totals.places.length() == 1 {
            let offset = out.layout().offset as isize;
            with_element!(dtype, T => tandem_copy::store(totals.of::<T>(), out, offset, 1));
            return Ok(());
        }
        let mut places = totals.places.clone();
        let dense = Layout::dense(&places.shape, Order::C);
        places.offset = places.offset.wrapping_add(out.layout().offset);
        let from = with_element!(dtype, T => View::of(totals.of::<T>(), dense))?;
        tandem_copy::copy(self.context, &from, &mut out.with_layout_mut(places)?)
    }
}

//! Each reduction, as one or more passes of folds.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Error, Kind, Layout, Order, Result, with_element};
use tandem_copy::{FEW, Panel, transfer};

use crate::arg::{self, Best};
use crate::extremes::{AbsMax, Extreme};
use crate::kernel::Kernel;
use crate::plan::{Plan, Visit, fold_short, places};
use crate::sums::*;
use crate::totals::Totals;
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

/// Evaluates `$body` with `$T` naming the float type that holds the values of `$dtype`.
macro_rules! with_float {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            DType::F16 | DType::BF16 | DType::F32 => {
                type $T = f32;
                ($body, DType::F32)
            }
            DType::C64 | DType::C128 => unreachable!("a fold takes real numbers"),
            DType::F64
            | DType::Bool
            | DType::I8
            | DType::I16
            | DType::I32
            | DType::I64
            | DType::U8
            | DType::U16
            | DType::U32
            | DType::U64 => {
                type $T = f64;
                ($body, DType::F64)
            }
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
        match self.source.dtype().kind() {
            Kind::Bool => self.count_nonzero(out),
            Kind::Float => self.in_one_pass(&self.float_sum(), DType::F64, out),
            Kind::Complex => unreachable!("a fold takes real numbers"),
            Kind::Signed | Kind::Unsigned => match self.source.dtype() {
                DType::I32 => self.fold::<Int32Sum>(DType::I32, DType::I64, out),
                DType::U8 => self.fold::<ByteSum>(DType::U8, DType::I64, out),
                _ => self.fold::<IntegerSum>(DType::I64, DType::I64, out),
            },
        }
    }

    pub fn product(&self, out: &mut ViewMut<'_>) -> Result<()> {
        if !self.source.dtype().is_float() {
            return self.fold::<IntegerProduct>(DType::I64, DType::I64, out);
        }
        let in_lanes =
            with_float!(self.source.dtype(), T => self.unless_nan::<Product<T, false>>());
        let totals = &mut Totals::default();
        self.pass(&in_lanes, Visit::Any, &[], totals)?;
        // A lane may overflow where the running product would not, as in 0 × 1 × 2 × … × 999.
        if !totals.of::<f64>().iter().all(|total| total.is_finite()) {
            let in_order = (self.unless_nan::<Product<f64, true>>(), DType::F64);
            self.pass(&in_order, Visit::InOrder, &[], totals)?;
        }
        self.write(totals, DType::F64, out)
    }

    pub fn mean(&self, out: &mut ViewMut<'_>) -> Result<()> {
        let (counts, means) = (&mut Totals::default(), &mut Totals::default());
        let count = self.counter(counts)?;
        self.pass(&self.float_sum(), Visit::Any, &[], means)?;
        means.map(|i, sum| sum / count(i));
        self.write(means, DType::F64, out)
    }

    /// Two passes, because the mean of the squares less the squared mean cancels badly.
    pub fn variance(&self, correction: f64, root: bool, out: &mut ViewMut<'_>) -> Result<()> {
        let (counts, means) = (&mut Totals::default(), &mut Totals::default());
        let (count, skips) = (self.counter(counts)?, self.skips());
        self.pass(&self.float_sum(), Visit::Any, &[], means)?;
        means.map(|i, sum| sum / count(i));
        let squares = with_float!(self.source.dtype(), T => self.unless_nan::<Squares<T>>());
        let totals = &mut Totals::default();
        self.pass(&squares, Visit::Any, means.of(), totals)?;
        totals.map(|i, squares| {
            let freedom = (count(i) - correction).max(0.0);
            let undefined = correction.is_nan() || (skips && freedom == 0.0);
            let variance = if undefined { f64::NAN } else { squares / freedom };
            if root { variance.sqrt() } else { variance }
        });
        self.write(totals, DType::F64, out)
    }

    pub fn norm1(&self, out: &mut ViewMut<'_>) -> Result<()> {
        let kernel = with_float!(self.source.dtype(), T => Kernel::of::<AbsSum<T>>());
        self.in_one_pass(&kernel, DType::F64, out)
    }

    pub fn norm2(&self, out: &mut ViewMut<'_>) -> Result<()> {
        let kernel = with_float!(self.source.dtype(), T => Kernel::of::<SquareSum<T>>());
        let totals = &mut Totals::default();
        self.pass(&kernel, Visit::Any, &[], totals)?;
        totals.map(|_, sum| sum.sqrt());
        self.write(totals, DType::F64, out)
    }

    pub fn norm_max(&self, out: &mut ViewMut<'_>) -> Result<()> {
        let (kernel, dtype) = with_float!(self.source.dtype(), T => Kernel::of::<AbsMax<T>>());
        self.in_one_pass(&(kernel, dtype), dtype, out)
    }

    pub fn log_sum_exp(&self, out: &mut ViewMut<'_>) -> Result<()> {
        let dtype = self.source.dtype();
        let (kernel, item) = with_float!(dtype, T => Kernel::of::<crate::Max<T>>());
        let (max, shifts) = (&mut Totals::default(), &mut Totals::default());
        self.pass(&(kernel, item), Visit::Any, &[], max)?;
        shifts.length = max.length;
        shifts.reserve(self.context, max.length * size_of::<f64>())?;
        let (singles, doubles) = if item == DType::F32 {
            (max.of::<f32>(), &[][..])
        } else {
            (&[][..], max.of::<f64>())
        };
        // An infinite shift would turn an infinite result into NaN.
        shifts.map(|i, _| {
            let max = singles.get(i).map_or_else(|| doubles[i], |&max| max.into());
            if max.is_finite() { max } else { 0.0 }
        });
        let (kernel, shifts) = (with_float!(dtype, T => Kernel::of::<ExpSum<T>>()), shifts.of());
        let totals = &mut Totals::default();
        self.pass(&kernel, Visit::Any, shifts, totals)?;
        totals.map(|i, sum| sum.ln() + shifts[i]);
        self.write(totals, DType::F64, out)
    }

    pub fn count_nonzero(&self, out: &mut ViewMut<'_>) -> Result<()> {
        match self.source.dtype() {
            DType::I8 | DType::U8 => self.fold::<Count<u8>>(DType::U8, DType::I64, out),
            DType::I32 | DType::U32 => self.fold::<Count<i32>>(DType::I32, DType::I64, out),
            DType::I64 | DType::U64 => self.fold::<Count<i64>>(DType::I64, DType::I64, out),
            _ => self.fold::<Count<u8>>(DType::Bool, DType::I64, out),
        }
    }

    pub fn any(&self, out: &mut ViewMut<'_>) -> Result<()> {
        self.fold::<Any>(DType::Bool, DType::U8, out)
    }

    pub fn all(&self, out: &mut ViewMut<'_>) -> Result<()> {
        self.fold::<All>(DType::Bool, DType::U8, out)
    }

    pub fn extreme(&self, greatest: bool, out: &mut ViewMut<'_>) -> Result<()> {
        if self.source.dtype() == DType::Bool {
            return if greatest { self.any(out) } else { self.all(out) };
        }
        let (kernel, dtype) = with_extreme!(self, F => {
            if greatest { Kernel::of::<F<true>>() } else { Kernel::of::<F<false>>() }
        });
        self.in_one_pass(&(kernel, dtype), dtype, out)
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
        let totals = &mut Totals::default();
        self.pass(&(kernel, dtype), Visit::Rising, &[], totals)?;
        let (length, words) = (totals.length, totals.words_mut());
        let is_nan = |best: &Best| with_float!(dtype, T => arg::value::<T>(best).is_nan()).0;
        if self.skips() && words.as_chunks().0[..length].iter().any(is_nan) {
            return Err(Error::only_nan());
        }
        if length > FEW {
            return self.write_apart(totals, (DType::I64, 2), out);
        }
        (0..length).for_each(|i| words[i] = words[2 * i]);
        self.write(totals, DType::I64, out)
    }

    fn skips(&self) -> bool {
        self.nans == Nans::Skip && self.source.dtype().is_float()
    }

    fn unless_nan<F: Fold<Item: tandem_simd::math::Real>>(&self) -> Kernel {
        if self.skips() { Kernel::of::<SkipNans<F>>() } else { Kernel::of::<F>() }
    }

    #[inline(always)]
    fn float_sum(&self) -> (Kernel, DType) {
        if self.source.dtype() == DType::BF16 && !self.skips() {
            return (Kernel::of::<Bfloat16Sum>(), DType::BF16);
        }
        with_float!(self.source.dtype(), T => self.unless_nan::<Sum<T>>())
    }

    /// Gives the number of elements that count in each total. It may keep them in `counts`.
    #[inline(always)]
    fn counter<'c>(
        &self,
        counts: &'c mut Totals,
    ) -> Result<impl Fn(usize) -> f64 + Sync + use<'c>> {
        let shape = &self.source.layout().shape;
        let depth: usize = self.axes.iter().map(|&axis| shape[axis]).product();
        if self.skips() {
            let kernel = with_float!(self.source.dtype(), T => Kernel::of::<Numbers<T>>());
            self.pass(&kernel, Visit::Any, &[], counts)?;
        }
        let counts = counts.of::<f64>();
        Ok(move |i: usize| counts.get(i).copied().unwrap_or(depth as f64))
    }

    /// Reads the source as `item`, and writes the totals, which are of `total`.
    fn fold<F: Fold>(&self, item: DType, total: DType, out: &mut ViewMut<'_>) -> Result<()> {
        self.in_one_pass(&(Kernel::of::<F>(), item), total, out)
    }

    fn in_one_pass(
        &self,
        kernel: &(Kernel, DType),
        total: DType,
        out: &mut ViewMut<'_>,
    ) -> Result<()> {
        let totals = &mut Totals::default();
        self.pass(kernel, Visit::Any, &[], totals)?;
        self.write(totals, total, out)
    }

    fn pass(
        &self,
        (kernel, item): &(Kernel, DType),
        visit: Visit,
        pivots: &[f64],
        totals: &mut Totals,
    ) -> Result<()> {
        let (Self { context, source, axes, .. }, kernel) = (*self, (kernel, *item));
        if axes.len() == source.layout().rank()
            && fold_short(context, source, visit, kernel, pivots, totals)?
        {
            return Ok(());
        }
        Plan::fold(context, source, axes, visit, kernel, pivots, totals)
    }

    /// Casts totals of `dtype` into their places.
    #[inline]
    fn write(&self, totals: &Totals, dtype: DType, out: &mut ViewMut<'_>) -> Result<()> {
        let (length, words) = (totals.length, totals.words());
        if !totals.in_order || length > FEW {
            return self.write_apart(totals, (dtype, 1), out);
        }
        assert!(length * dtype.size() <= size_of_val(words));
        let from = Panel::dense(words.as_ptr().cast_mut().cast(), dtype, length);
        let to = Panel::checked(out, out.layout().offset as isize, (1, 0), (length, 1));
        // SAFETY: both sides were checked above, and the output is writable.
        unsafe { transfer(from, to, 1, length) };
        Ok(())
    }

    /// As [`Self::write`], for totals that are many or out of order, and lie `step` apart.
    #[inline(never)]
    fn write_apart(
        &self,
        totals: &Totals,
        (dtype, step): (DType, isize),
        out: &mut ViewMut<'_>,
    ) -> Result<()> {
        let mut places = places(self.source.layout(), self.axes);
        let mut layout = Layout::dense(&places.shape, Order::C);
        layout.strides.iter_mut().for_each(|stride| *stride *= step);
        places.offset = places.offset.wrapping_add(out.layout().offset);
        let from =
            with_element!(dtype, T => View::of::<T>(bytemuck::cast_slice(totals.words()), layout))?;
        tandem_copy::copy(self.context, &from, &mut out.with_layout_mut(places)?)
    }
}

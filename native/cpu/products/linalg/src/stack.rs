//! Runs one job for each matrix of a stack.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Element, Result, error};
use tandem_copy::pool::cancel;
use tandem_gemm::{Matrices, Matrix, Target, carve, in_lines, run_with_scratch};

use crate::columns::copy;
use crate::field::Field;
use crate::parallel::work;

/// What is wrong with a matrix, as the end of a sentence about it.
pub type Fault = &'static str;
/// It is never shown, because any fault in float32 only has the matrix done again in float64.
pub const NEEDS_FLOAT64: Fault = "needs float64";

/// Up to this many rows and columns, float64 takes no longer than float32.
pub const TINY: usize = 8;
/// The multiply-adds of a task of small matrices, which run far below the speed of a product.
const TASK_WORK: usize = 1 << 16;

/// Evaluates `$body` with `$T` as the narrower field of the same kind as `$dtype`.
macro_rules! in_kind {
    ($dtype:expr, $T:ident => $body:expr) => {
        if $dtype.is_complex() {
            type $T = $crate::complex::C64;
            $body
        } else {
            type $T = f32;
            $body
        }
    };
}

/// Whether its elements have the precision of float32, or less.
pub fn is_narrow(dtype: DType) -> bool {
    dtype.part().is_float() && dtype.part() != DType::F64
}

/// Runs `$op::<T>(pass, ...)` on a stack, in the kind and precision that suit results of `$dtype`.
macro_rules! in_precision {
    ($stack:expr, $context:expr, $dtype:expr, $op:ident($($argument:expr),*)) => {
        in_kind!($dtype, T => $stack.in_precision(
            $context,
            $dtype,
            &|pass| $op::<T>(pass, $($argument),*),
            &|pass| $op::<<T as $crate::field::Field>::Wide>(pass, $($argument),*),
        ))
    };
}

/// As `in_precision`, but tiny matrices with so many right sides go to `tiny::$quick` first.
macro_rules! in_lanes_or_precision {
    ($stack:expr, $context:expr, $dtype:expr, $sides:expr, $quick:ident, $op:ident($($argument:expr),*)) => {
        match ($crate::tiny::suits($stack, $dtype, $sides), $dtype.is_complex()) {
            (false, _) => in_precision!($stack, $context, $dtype, $op($($argument),*)),
            (true, false) => $stack.in_passes(
                $context,
                Some(&|pass| $crate::tiny::$quick::<$crate::tiny::Reals>(pass, $($argument),*)),
                &|pass| $op::<f64>(pass, $($argument),*),
            ),
            (true, true) => $stack.in_passes(
                $context,
                Some(&|pass| $crate::tiny::$quick::<$crate::tiny::Complexes>(pass, $($argument),*)),
                &|pass| $op::<$crate::complex::C128>(pass, $($argument),*),
            ),
        }
    };
}

#[derive(Clone, Copy)]
pub struct Stack<'a> {
    pub batch: &'a [usize],
    /// Of each matrix.
    pub sizes: [usize; 2],
}

type Op<'a> = &'a dyn Fn(&Pass<'_>) -> Result<()>;

impl<'a> Stack<'a> {
    pub fn of(a: &'a View<'_>) -> Self {
        let (batch, &sizes) = a.shape().split_last_chunk().expect("the rule checks the rank");
        Self { batch, sizes }
    }

    pub fn count(&self) -> usize {
        self.batch.iter().product()
    }

    pub fn get(&self, view: &'a View<'_>, index: usize) -> Matrix<'a> {
        Matrices::of(view, self.batch).get(index)
    }

    /// That of the solutions `out` of square systems, and their columns.
    pub fn of_solutions(a: &View<'_>, b: &View<'_>, out: &'a View<'_>) -> (Self, usize) {
        let (n, is_vector) = (Stack::of(a).sizes[0], b.shape().len() == 1);
        let (batch, each) = out.shape().split_at(out.shape().len() - if is_vector { 1 } else { 2 });
        (Self { batch, sizes: [n, n] }, each.get(1).copied().unwrap_or(1))
    }

    /// As [`Self::get`], but a vector is one column.
    pub fn right_sides(&self, view: &'a View<'_>, index: usize) -> Matrix<'a> {
        let sides = self.get(view, index);
        if view.shape().len() == 1 { sides.transposed() } else { sides }
    }

    /// An output that has `rows` by `columns` elements for each matrix.
    pub fn results<'b>(&self, out: &'b ViewMut<'_>, rows: usize, columns: usize) -> Results<'b> {
        Results { stacked: Target::of(out, self.count() * rows, columns), rows }
    }

    /// Floats that are narrower than float64 take `single` first. So float32 never causes an error.
    pub fn in_precision(
        self,
        context: Context<'_>,
        dtype: DType,
        single: Op<'_>,
        double: Op<'_>,
    ) -> Result<()> {
        let is_tiny = self.sizes.iter().all(|&size| size <= TINY);
        self.in_passes(context, (is_narrow(dtype) && !is_tiny).then_some(single), double)
    }

    /// Runs `quick` if there is one, and then `sure` on the matrices that are left.
    pub fn in_passes(
        self,
        context: Context<'_>,
        quick: Option<Op<'_>>,
        sure: Op<'_>,
    ) -> Result<()> {
        let mut pass = Pass { stack: self, context, chosen: None, left: Left::default() };
        if let Some(quick) = quick {
            quick(&pass)?;
            let Left { indices, are_too_many } = std::mem::take(&mut pass.left);
            let (mut indices, are_too_many) = (indices.into_inner(), are_too_many.into_inner());
            if indices.is_empty() && !are_too_many {
                return Ok(());
            }
            indices.sort_unstable();
            pass.chosen = Some(indices).filter(|_| !are_too_many);
        }
        sure(&pass)
    }
}

/// The matrices that a pass leaves to the next.
#[derive(Default)]
pub struct Left {
    indices: Mutex<Vec<usize>>,
    /// Set if there was no memory for the list.
    are_too_many: AtomicBool,
}

impl Left {
    #[cold]
    pub fn add(&self, index: usize) {
        let mut indices = self.indices.lock();
        match indices.try_reserve(1) {
            Ok(()) => indices.push(index),
            Err(_) => self.are_too_many.store(true, Relaxed),
        }
    }
}

/// One run over a stack, in one precision.
pub struct Pass<'a> {
    pub stack: Stack<'a>,
    context: Context<'a>,
    /// The matrices that it takes, unless it takes all.
    chosen: Option<Vec<usize>>,
    pub left: Left,
}

impl Pass<'_> {
    /// Calls `job` with each index and scratch space of the given lengths. If some fail in float64,
    /// it reports the first of them.
    pub fn each<T: Field, const N: usize>(
        &self,
        room: [usize; N],
        job: impl Fn(usize, [&mut [T]; N]) -> Result<(), Fault> + Sync,
    ) -> Result<()> {
        let room = in_lines(room);
        self.run(room.iter().sum(), &|index, scratch| job(index, carve(scratch, room)))
    }

    #[allow(clippy::type_complexity, reason = "it is the job of `each`, with its parts as one")]
    fn run<T: Field>(
        &self,
        room: usize,
        job: &(dyn Fn(usize, &mut [T]) -> Result<(), Fault> + Sync),
    ) -> Result<()> {
        let (Self { stack, chosen, left, .. }, [m, n]) = (self, self.stack.sizes);
        let count = chosen.as_ref().map_or(stack.count(), Vec::len);
        let group = (TASK_WORK / work([m, m.min(n), n]).saturating_add(500)).max(1);
        let (first_failed, fault) = (AtomicUsize::new(usize::MAX), Mutex::new(""));
        let parts = room.saturating_mul(T::PARTS);
        run_with_scratch::<T::Part>(
            self.context,
            count.div_ceil(group),
            parts,
            &|scratch, task| {
                with_headroom(
                    work([m, m.min(n), n]),
                    bytemuck::cast_slice_mut(scratch),
                    &|scratch| {
                        for place in task * group..count.min((task + 1) * group) {
                            let index = chosen.as_ref().map_or(place, |chosen| chosen[place]);
                            if index > first_failed.load(Relaxed) {
                                return;
                            }
                            let Err(found) = job(index, scratch) else { continue };
                            if T::IS_SINGLE {
                                left.add(index);
                            } else {
                                let mut fault = fault.lock();
                                if index < first_failed.fetch_min(index, Relaxed) {
                                    *fault = found;
                                }
                            }
                        }
                    },
                );
            },
        )?;
        match (first_failed.into_inner(), fault.into_inner()) {
            (usize::MAX, _) => Ok(()),
            (_, fault) if stack.batch.is_empty() => Err(error!(Arithmetic, "the matrix {fault}")),
            (index, fault) => Err(error!(Arithmetic, "matrix {index} of the stack {fault}")),
        }
    }
}

/// The JVM promises native code only 80 KB of stack, and a product at the end of a recursion may
/// need more. Java cannot be asked about a cancellation from a borrowed stack, so long work goes to
/// a thread of its own.
fn with_headroom<T: Field>(work: usize, scratch: &mut [T], run: &(dyn Fn(&mut [T]) + Sync)) {
    const STACK_BYTES: usize = 1 << 20;
    const LONG_WORK: usize = 1 << 24;
    if stacker::remaining_stack().is_some_and(|left| left >= STACK_BYTES / 4) {
        return run(scratch);
    }
    let scratch = Mutex::new(scratch);
    let run = || run(std::mem::take(&mut *scratch.lock()));
    if work < LONG_WORK || !cancel::on_new_stack(STACK_BYTES, &run) {
        cancel::without_asking(|| stacker::grow(STACK_BYTES, run));
    }
}

pub struct Results<'a> {
    stacked: Target<'a>,
    rows: usize,
}

impl<'a> Results<'a> {
    pub fn at(&self, index: usize) -> Target<'a> {
        self.stacked.some_rows(index * self.rows..(index + 1) * self.rows)
    }

    pub fn put(&self, index: usize, result: Matrix<'_>) {
        copy(self.at(index), result);
    }

    /// Writes a result that is one column.
    pub fn put_column<T: Element>(&self, index: usize, elements: &[T]) {
        self.at(index).assign(Matrix::dense(elements, self.rows, 1));
    }

    /// Multiplies `values` by `unit`, and writes them.
    pub fn put_scaled(&self, index: usize, values: &mut [f64], unit: f64) {
        values.iter_mut().for_each(|value| *value *= unit);
        self.put_column(index, values);
    }
}

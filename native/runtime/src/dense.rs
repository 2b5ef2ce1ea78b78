//! The short way for small elementwise ops on the CPU: contiguous operands of one shape and dtype,
//! or numbers. Simple broadcasts and small matrix products take it too.
//!
//! It declines whatever needs a sync, a tick or an error about an operand.

use std::ops::Range;

use tandem_base::{DType, Result, Scalar};
use tandem_cpu::{DenseOp, DenseSide, repeat, small_product};
use tandem_memory::Blank;
use tandem_ops::elementwise::Type;
use tandem_slots::{Mark, Seat};

use crate::frame::{DOUBLE_TAG, LONG_TAG};
use crate::glances::{Glances, Run};
use crate::handles::BUFFERS;
use crate::operands::overlap;
use crate::policy::budget_of;

/// In elements. Beyond it the general way's threads and streaming matter more than its cost. A
/// broadcast, whose operand is written out on the stack, may have as many bytes.
pub const LARGEST: usize = 4096;

/// The op must take the general way. Nothing was written.
const DECLINED: i64 = 0;
const WRITTEN: i64 = 1;

/// A handle and an offset, or as in a frame: a number's tag and its bits.
#[derive(Clone, Copy)]
pub struct Input(pub i64, pub i64);

impl Input {
    #[inline(always)]
    fn is_number(self) -> bool {
        matches!(self.0, LONG_TAG | DOUBLE_TAG)
    }

    #[inline(always)]
    fn side<'s>(self, glances: &Glances<'s>, length: usize) -> Option<(Type, DenseSide<'s>)> {
        let number = match self {
            Self(LONG_TAG, bits) => Scalar::Int(bits),
            Self(DOUBLE_TAG, bits) => Scalar::Float(f64::from_bits(bits as u64)),
            Self(handle, offset) => {
                let (dtype, bytes) = glances.read((handle, offset as usize), length)?;
                return Some((Type::Strong(dtype), DenseSide::Elements(bytes)));
            }
        };
        Some((Type::Weak(number), DenseSide::Number(number)))
    }
}

/// The handle of the new result, or [`DECLINED`].
#[inline(always)]
pub fn unary(op: i64, a: Input, length: usize, policy: i64) -> Result<i64> {
    fresh(
        [a.0; 2],
        length,
        policy,
        #[inline(always)]
        move |glances, result| {
            let (of, a) = a.side(glances, length)?;
            let kernel = find(op, &[of], length)?;
            kernel.run([a, a], result.bytes(glances, kernel.output())?);
            Some(())
        },
    )
}

/// The handle of the new result, or [`DECLINED`].
#[inline(always)]
pub fn binary(op: i64, a: Input, b: Input, length: usize, policy: i64) -> Result<i64> {
    // Apart, so that the code for two tensors has no number to think of.
    if a.is_number() || b.is_number() {
        return with_number(op, a, b, length, policy);
    }
    any_binary(op, a, b, length, policy)
}

#[inline(never)]
fn with_number(op: i64, a: Input, b: Input, length: usize, policy: i64) -> Result<i64> {
    any_binary(op, a, b, length, policy)
}

#[inline(always)]
fn any_binary(op: i64, a: Input, b: Input, length: usize, policy: i64) -> Result<i64> {
    fresh(
        [a.0, b.0],
        length,
        policy,
        #[inline(always)]
        move |glances, result| {
            let ((first, a), (second, b)) = (a.side(glances, length)?, b.side(glances, length)?);
            let kernel = find(op, &[first, second], length)?;
            kernel.run([a, b], result.bytes(glances, kernel.output())?);
            Some(())
        },
    )
}

/// As [`binary`] on `rows × columns` elements, where `b` is one row for them all, or else one
/// element for each row.
pub fn broadcast(
    op: i64,
    a: Run,
    b: Run,
    [rows, columns]: [usize; 2],
    is_row: bool,
    policy: i64,
) -> Result<i64> {
    let length = rows.saturating_mul(columns);
    fresh([a.0, b.0], length, policy, move |glances, result| {
        let (first, a) = glances.read(a, length)?;
        let (second, b) = glances.read(b, if is_row { columns } else { rows })?;
        let kernel = find(op, &[first, second].map(Type::Strong), length)?;
        let (out, mut room) =
            (result.bytes(glances, kernel.output())?, [0; LARGEST / size_of::<u64>()]);
        let b = repeat(b, second, length, is_row, &mut room)?;
        kernel.run([a, b].map(DenseSide::Elements), out);
        Some(())
    })
}

/// [`WRITTEN`] or [`DECLINED`].
#[inline(always)]
pub fn into(op: i64, a: Input, b: Input, out: Run, length: usize) -> i64 {
    written(
        out.0,
        [a.0, b.0],
        #[inline(always)]
        |glances| {
            let ((first, a), (second, b)) = (a.side(glances, length)?, b.side(glances, length)?);
            let kernel = find(op, &[first, second], length).filter(|_| length > 0)?;
            let (dtype, out) = glances.write(out, length)?;
            let place = out.addresses();
            let at = |side| match side {
                DenseSide::Elements(bytes) => addresses(bytes),
                _ => 0..0,
            };
            let a = if at(a) == place { DenseSide::Output } else { a };
            if dtype != kernel.output() || overlap(&at(a), &place) || overlap(&at(b), &place) {
                return None;
            }
            kernel.run([a, b], out.into_bytes());
            Some(())
        },
    )
}

/// The product of matrices of `m × k` and `k × n`: the handle of a new result, or [`DECLINED`].
#[inline(always)]
pub fn product(a: Run, b: Run, sizes: [u16; 3], policy: i64) -> Result<i64> {
    let sizes = sizes.map(usize::from);
    let length = sizes[0] * sizes[2];
    if length > LARGEST {
        return Ok(DECLINED);
    }
    fresh([a.0, b.0], length, policy, move |glances, result| {
        let (dtype, a, b) = factors(glances, a, b, sizes)?;
        small_product(dtype, a, b, || result.bytes(glances, dtype), sizes)
    })
}

/// As [`product`]: [`WRITTEN`] or [`DECLINED`].
#[inline(always)]
pub fn product_into(a: Run, b: Run, out: Run, sizes: [u16; 3]) -> i64 {
    let sizes = sizes.map(usize::from);
    written(
        out.0,
        [a.0, b.0],
        #[inline(always)]
        |glances| {
            let (dtype, a, b) = factors(glances, a, b, sizes)?;
            let (wanted, out) = glances.write(out, sizes[0] * sizes[2])?;
            let place = out.addresses();
            if dtype != wanted || overlap(&addresses(a), &place) || overlap(&addresses(b), &place) {
                return None;
            }
            small_product(dtype, a, b, || Some(out.into_bytes()), sizes)
        },
    )
}

#[inline(always)]
fn factors<'s>(
    glances: &Glances<'s>,
    a: Run,
    b: Run,
    [m, k, n]: [usize; 3],
) -> Option<(DType, &'s [u8], &'s [u8])> {
    let (dtype, a) = glances.read(a, m * k)?;
    let (other, b) = glances.read(b, k * n)?;
    (dtype == other).then_some((dtype, a, b))
}

#[inline(always)]
fn addresses(bytes: &[u8]) -> Range<usize> {
    bytes.as_ptr().addr()..bytes.as_ptr().addr() + bytes.len()
}

#[inline(always)]
fn find(op: i64, types: &[Type], length: usize) -> Option<DenseOp> {
    DenseOp::find(tandem_ops::all().get(op as usize).filter(|_| length <= LARGEST)?, types)
}

/// Runs `write` in a seat that watches the handles.
#[inline(always)]
fn written(out: i64, [a, b]: [i64; 2], write: impl FnOnce(&Glances<'_>) -> Option<()>) -> i64 {
    let seat = Seat::watching(Mark::of(out), [Mark::of(a), Mark::of(b)]);
    Glances::during(&seat, write).map_or(DECLINED, |()| WRITTEN)
}

/// A new result. Nothing may be allocated in a seat, so without a spare its op runs again.
struct Fresh {
    length: usize,
    takes_spares: bool,
    dtype: Option<DType>,
    blank: Option<Blank>,
}

impl Fresh {
    #[inline(always)]
    fn bytes(&mut self, seat: &Seat, dtype: DType) -> Option<&mut [u8]> {
        self.dtype = Some(dtype);
        if self.takes_spares {
            self.blank = Blank::spare(seat, dtype, self.length);
        }
        Some(self.blank.as_mut()?.bytes_mut())
    }

    /// Runs `fill` in a seat that watches the handles, and gives the handle of what it filled.
    #[inline(always)]
    fn attempt(&mut self, [a, b]: [i64; 2], fill: impl Fill) -> Result<i64> {
        let seat = Seat::watching(Mark::NONE, [Mark::of(a), Mark::of(b)]);
        let filled = Glances::during(
            &seat,
            #[inline(always)]
            |glances| fill(glances, self),
        );
        let Some(dtype) = filled.and(self.dtype) else { return Ok(DECLINED) };
        let finish = |mark| self.blank.take().expect("it was filled").finish(mark);
        BUFFERS.insert_at(&seat, dtype.code(), finish)
    }
}

trait Fill: FnOnce(&Glances<'_>, &mut Fresh) -> Option<()> + Copy {}

impl<F: FnOnce(&Glances<'_>, &mut Fresh) -> Option<()> + Copy> Fill for F {}

#[inline(always)]
fn fresh(handles: [i64; 2], length: usize, policy: i64, fill: impl Fill) -> Result<i64> {
    let takes_spares = budget_of(policy)?.is_none();
    let mut result = Fresh { length, takes_spares, dtype: None, blank: None };
    match (result.attempt(handles, fill)?, result.dtype) {
        (DECLINED, Some(dtype)) if result.blank.is_none() => {
            allocated(handles, dtype, length, policy, fill)
        }
        (handle, _) => Ok(handle),
    }
}

#[cold]
#[inline(never)]
fn allocated(
    handles: [i64; 2],
    dtype: DType,
    length: usize,
    policy: i64,
    fill: impl Fill,
) -> Result<i64> {
    let blank = Some(Blank::new(budget_of(policy)?.as_ref(), dtype, length)?);
    Fresh { length, takes_spares: false, dtype: None, blank }.attempt(handles, fill)
}

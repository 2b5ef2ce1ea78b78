//! The short way for small elementwise ops on the CPU: contiguous operands of one shape and dtype,
//! or numbers. Simple broadcasts and tiny matrix products take it too.

use std::ops::Range;
use std::sync::Arc;

use tandem_base::{DType, Result, Scalar};
use tandem_cpu::{DenseOp, DenseSide, is_tiny_product, repeat, tiny_product};
use tandem_memory::{Access, Budget, Claim, Device, InteropDataBuffer, Scratchpad, Space};
use tandem_ops::Op;
use tandem_ops::elementwise::Type;

use crate::buffers;
use crate::frame::{DOUBLE_TAG, LONG_TAG};
use crate::policy::budget_of;
use crate::staging::overlap;

/// Beyond this the general way's threads and streaming matter more than its cost.
const LARGEST: usize = 4096;

/// Room on the stack for a broadcast operand, written out.
const BROADCAST_WORDS: usize = 512;

/// The op must take the general way. Nothing was written.
const DECLINED: i64 = 0;
const WRITTEN: i64 = 1;

/// A buffer's handle, and an offset in it.
pub type Run = (i64, usize);

#[derive(Clone, Copy)]
pub enum Input {
    Run(Run),
    Number(Scalar),
}

impl Input {
    /// A handle and an offset, or as in a frame: a number's tag and its bits.
    #[inline]
    pub fn new(handle: i64, offset: i64) -> Self {
        match handle {
            LONG_TAG => Self::Number(Scalar::Int(offset)),
            DOUBLE_TAG => Self::Number(Scalar::Float(f64::from_bits(offset as u64))),
            _ => Self::Run((handle, offset as usize)),
        }
    }
}

/// The handle of the new result, or [`DECLINED`].
#[inline]
pub fn unary(op: i64, a: Input, length: usize, policy: i64) -> Result<i64> {
    with_input(a, length, |of, a| fresh(op, &[of], [a, a], length, policy))
}

/// The handle of the new result, or [`DECLINED`].
#[inline]
pub fn binary(op: i64, a: Input, b: Input, length: usize, policy: i64) -> Result<i64> {
    with_input(
        a,
        length,
        #[inline(always)]
        |first, a| {
            with_input(
                b,
                length,
                #[inline(always)]
                |second, b| fresh(op, &[first, second], [a, b], length, policy),
            )
        },
    )
}

/// As [`binary`] on `rows × columns` elements, where `b` is one row for them all, or else one
/// element for each row.
pub fn broadcast(
    op: i64,
    a: Run,
    b: Run,
    sizes: [usize; 2],
    is_row: bool,
    policy: i64,
) -> Result<i64> {
    let [rows, columns] = sizes;
    let length = rows.saturating_mul(columns);
    let mut room = [0; BROADCAST_WORDS];
    with_input(Input::Run(a), length, |first, a| {
        buffers::read_run(b.0, b.1, if is_row { columns } else { rows }, |dtype, source| {
            let Some(b) = repeat(source, dtype, length, is_row, &mut room) else {
                return Ok(DECLINED);
            };
            fresh(op, &[first, Type::Strong(dtype)], [a, DenseSide::Elements(b)], length, policy)
        })
    })
}

/// [`WRITTEN`] or [`DECLINED`].
#[inline]
pub fn into(op: i64, a: Input, b: Input, out: Run, length: usize) -> Result<i64> {
    with_input(a, length, |first, a| {
        with_input(b, length, |second, b| overwrite(op, &[first, second], [a, b], out, length))
    })
}

/// The product of matrices of `m × k` and `k × n`: [`WRITTEN`] to `out`, the handle of a new result
/// if there is no `out`, or [`DECLINED`].
#[inline]
pub fn product(a: Run, b: Run, out: Option<Run>, sizes: [usize; 3], policy: i64) -> Result<i64> {
    let budget = budget_of(policy)?;
    let [m, k, n] = sizes;
    let length = m.saturating_mul(n);
    buffers::read_run(
        a.0,
        a.1,
        m.saturating_mul(k),
        #[inline(always)]
        |dtype, a| {
            buffers::read_run(
                b.0,
                b.1,
                k.saturating_mul(n),
                #[inline(always)]
                |other, b| {
                    if other != dtype || !is_tiny_product(dtype, sizes) {
                        return Ok(DECLINED);
                    }
                    let fill = |out: &mut [u8]| tiny_product(dtype, a, b, out, sizes);
                    let Some(out) = out else { return filled(dtype, length, &budget, fill) };
                    written(
                        "mmul",
                        out,
                        dtype,
                        length,
                        #[inline(always)]
                        |place, claim| {
                            if overlap(&addresses(a), &place) || overlap(&addresses(b), &place) {
                                return Ok(false);
                            }
                            fill(claim.bytes_mut(out.1, length)?);
                            Ok(true)
                        },
                    )
                },
            )
        },
    )
}

#[inline(always)]
fn addresses(bytes: &[u8]) -> Range<usize> {
    bytes.as_ptr().addr()..bytes.as_ptr().addr() + bytes.len()
}

/// Lends an input to `work`. Its guards are never moved: the stalls of reading back a struct that
/// was just written field by field would double the cost of the op.
#[inline(always)]
fn with_input(
    input: Input,
    length: usize,
    work: impl FnOnce(Type, DenseSide<'_>) -> Result<i64>,
) -> Result<i64> {
    match input {
        Input::Number(number) => work(Type::Weak(number), DenseSide::Number(number)),
        Input::Run((handle, offset)) => buffers::read_run(
            handle,
            offset,
            length,
            #[inline(always)]
            |dtype, bytes| work(Type::Strong(dtype), DenseSide::Elements(bytes)),
        ),
    }
}

#[inline(always)]
fn find(op: &Op, types: &[Type], length: usize) -> Option<DenseOp> {
    if length <= LARGEST { DenseOp::find(op, types) } else { None }
}

#[inline(always)]
fn fresh(
    op: i64,
    types: &[Type],
    sides: [DenseSide<'_>; 2],
    length: usize,
    policy: i64,
) -> Result<i64> {
    let budget = budget_of(policy)?;
    let Some(kernel) = find(tandem_ops::by_id(op)?, types, length) else { return Ok(DECLINED) };
    filled(
        kernel.output(),
        length,
        &budget,
        #[inline(always)]
        |out| kernel.run(sides, out),
    )
}

/// The handle of a new result.
#[inline(always)]
fn filled(
    dtype: DType,
    length: usize,
    budget: &Option<Arc<Budget>>,
    fill: impl FnOnce(&mut [u8]),
) -> Result<i64> {
    let pad = Scratchpad { space: Space::Host, budget: budget.as_ref() };
    buffers::register(InteropDataBuffer::small(pad, dtype, length, fill)?)
}

#[inline(always)]
fn overwrite(
    op: i64,
    types: &[Type],
    [a, b]: [DenseSide<'_>; 2],
    out: Run,
    length: usize,
) -> Result<i64> {
    let op = tandem_ops::by_id(op)?;
    let Some(kernel) = find(op, types, length).filter(|_| length > 0) else { return Ok(DECLINED) };
    written(
        op.name,
        out,
        kernel.output(),
        length,
        #[inline(always)]
        |place, claim| {
            let [first, second] = [a, b].map(|side| match side {
                DenseSide::Elements(bytes) => addresses(bytes),
                _ => 0..0,
            });
            if (overlap(&first, &place) && first != place) || overlap(&second, &place) {
                return Ok(false);
            }
            let a = if first == place { DenseSide::Output } else { a };
            kernel.run([a, b], claim.bytes_mut(out.1, length)?);
            Ok(true)
        },
    )
}

/// Lends an output of `dtype`, and its addresses, to `write`, which says whether it wrote them all.
#[inline(always)]
fn written(
    op: &str,
    (handle, offset): Run,
    dtype: DType,
    length: usize,
    write: impl FnOnce(Range<usize>, &mut Claim<'_>) -> Result<bool>,
) -> Result<i64> {
    let target = buffers::pin(handle)?;
    target.byte_range(offset, length)?;
    if target.dtype() != dtype {
        return Ok(DECLINED);
    }
    let mut claimed = target.claim(Device::Cpu, Access::Overwrite(length));
    // Used where it lies, for the reason that `with_input` gives.
    let claim = match &mut claimed {
        Ok(claim) => claim,
        Err(error) => return Err(error.clone().within(op)),
    };
    if !write(claim.addresses(&(offset..offset + length)), claim)? {
        return Ok(DECLINED);
    }
    claim.commit_in_place();
    Ok(WRITTEN)
}

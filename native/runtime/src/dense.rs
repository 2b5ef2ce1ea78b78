//! The short way for small elementwise ops on the CPU: contiguous operands of one shape and dtype,
//! or numbers. Tiny matrix products take it too.

use std::ops::Range;

use tandem_base::{Result, Scalar};
use tandem_cpu::{DenseOp, DenseSide, is_tiny_product, tiny_product};
use tandem_memory::{Access, Device, InteropDataBuffer, Scratchpad, Space};
use tandem_ops::Op;
use tandem_ops::elementwise::Type;

use crate::buffers;
use crate::frame::{DOUBLE_TAG, LONG_TAG};
use crate::policy;
use crate::staging::overlap;

/// Beyond this the general way's threads and streaming matter more than its cost.
const LARGEST: usize = 4096;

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
    let budget = policy::budget_of(policy)?;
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
                    let Some((handle, offset)) = out else {
                        let pad = Scratchpad { space: Space::Host, budget: budget.as_ref() };
                        return buffers::register(InteropDataBuffer::small(
                            pad, dtype, length, fill,
                        )?);
                    };
                    let target = buffers::pin(handle)?;
                    target.byte_range(offset, length)?;
                    let claim = target.claim(Device::Cpu, Access::Overwrite(length));
                    let mut claim = claim.map_err(|error| error.within("mmul"))?;
                    let written = claim.addresses(&(offset..offset + length));
                    if target.dtype() != dtype
                        || overlap(&addresses(a), &written)
                        || overlap(&addresses(b), &written)
                    {
                        return Ok(DECLINED);
                    }
                    fill(claim.bytes_mut(offset, length)?);
                    claim.commit();
                    Ok(WRITTEN)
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
    let budget = policy::budget_of(policy)?;
    let Some(kernel) = find(tandem_ops::by_id(op)?, types, length) else { return Ok(DECLINED) };
    let pad = Scratchpad { space: Space::Host, budget: budget.as_ref() };
    buffers::register(InteropDataBuffer::small(
        pad,
        kernel.output(),
        length,
        #[inline(always)]
        |out| kernel.run(sides, out),
    )?)
}

#[inline(always)]
fn overwrite(
    op: i64,
    types: &[Type],
    [a, b]: [DenseSide<'_>; 2],
    (handle, offset): Run,
    length: usize,
) -> Result<i64> {
    let target = buffers::pin(handle)?;
    target.byte_range(offset, length)?;
    let op = tandem_ops::by_id(op)?;
    let kernel = find(op, types, length).filter(|kernel| kernel.output() == target.dtype());
    let Some(kernel) = kernel.filter(|_| length > 0) else { return Ok(DECLINED) };
    let mut claim = target
        .claim(Device::Cpu, Access::Overwrite(length))
        .map_err(|error| error.within(op.name))?;
    let written = claim.addresses(&(offset..offset + length));
    let [first, second] = [a, b].map(|side| match side {
        DenseSide::Elements(bytes) => addresses(bytes),
        _ => 0..0,
    });
    if (overlap(&first, &written) && first != written) || overlap(&second, &written) {
        return Ok(DECLINED);
    }
    let a = if first == written { DenseSide::Output } else { a };
    kernel.run([a, b], claim.bytes_mut(offset, length)?);
    claim.commit();
    Ok(WRITTEN)
}

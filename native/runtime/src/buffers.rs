//! Buffers by handle.

use std::cmp::Reverse;
use std::sync::Arc;

use tandem_base::{DType, Layout, Result, ensure};
use tandem_memory::{Access, Device, InteropDataBuffer, Scratchpad, Space};
use tandem_slots::Pinned;

use crate::handles::BUFFERS;
use crate::policy;
use crate::staging::Staged;

pub(crate) const HOST: Scratchpad<'static> = Scratchpad { space: Space::Host, budget: None };

pub type PinnedBuffer = Pinned<'static, Arc<InteropDataBuffer>>;

#[inline]
pub fn register(buffer: Arc<InteropDataBuffer>) -> Result<i64> {
    let label = buffer.dtype().code();
    BUFFERS.insert_labelled(buffer, label)
}

#[inline]
pub fn pin(handle: i64) -> Result<PinnedBuffer> {
    BUFFERS.pin(handle)
}

/// A count from Java.
#[inline]
pub fn count(value: i64, unit: &str) -> Result<usize> {
    ensure!(value >= 0, Argument, "the number of {unit} cannot be {value}");
    Ok(value as usize)
}

/// A buffer of zeros, with its one side in `space`.
pub fn zeros(policy: i64, space: Space, dtype: DType, length: usize) -> Result<i64> {
    policy::under(policy, space, |pad| register(pad.buffer(pad.zeros(dtype, length)?)))
}

/// A buffer on the host, whose every byte `fill` writes.
pub fn filled(
    policy: i64,
    dtype: DType,
    length: usize,
    fill: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<i64> {
    policy::under(policy, Space::Host, |pad| {
        let mut array = pad.array(dtype, length)?;
        fill(array.bytes_mut())?;
        register(pad.buffer(array))
    })
}

/// The side on which the host gets at a run of elements.
fn holder_of_run(buffer: &InteropDataBuffer, length: usize, writes: bool) -> Result<Device> {
    let length = if buffer.dtype().is_complex() { length.div_ceil(2) } else { length };
    match buffer.shared_on(Device::Cpu, writes) {
        Some(holder) => Ok(holder),
        None => Ok(buffer.holder_of_part(length)?.unwrap_or(Device::Cpu)),
    }
}

/// Lets `read` see a run of elements on the host. Those of a complex buffer are its parts.
#[inline(never)]
pub fn read_run<R>(
    handle: i64,
    offset: usize,
    length: usize,
    read: impl FnOnce(DType, &[u8]) -> Result<R>,
) -> Result<R> {
    let buffer = pin(handle)?;
    let dtype = buffer.dtype().part();
    buffer.byte_range(dtype, offset, length)?;
    if let Device::Cuda(ordinal) = buffer.device() {
        tandem_cuda::System::device(ordinal.into())?.throw_deferred()?;
    }
    let holder = holder_of_run(&buffer, length, false)?;
    let claim = buffer.claim_as(dtype, holder, Access::Read)?;
    if holder != Device::Cpu {
        let run = claim.view(Layout::vector(offset, length))?;
        return read(dtype, Staged::copy_of(&run, holder.space(), HOST)?.array.bytes_mut());
    }
    let run = Layout::vector(offset, length);
    claim.check(&run)?;
    let outcome = read(dtype, claim.bytes(offset, length)?);
    claim.check(&run).and(outcome)
}

/// Lets `write` overwrite a run as [`read_run`] sees it. If it fails, it must have written none.
pub fn write_run(
    handle: i64,
    offset: usize,
    length: usize,
    write: impl FnOnce(DType, &mut [u8]) -> Result<()>,
) -> Result<()> {
    let buffer = pin(handle)?;
    let dtype = buffer.dtype().part();
    buffer.byte_range(dtype, offset, length)?;
    let holder = holder_of_run(&buffer, length, true)?;
    let mut claim = buffer.claim_as(dtype, holder, Access::Overwrite(length))?;
    if holder == Device::Cpu {
        let run = Layout::vector(offset, length);
        claim.check(&run)?;
        write(dtype, claim.bytes_mut(offset, length)?)?;
        claim.check(&run)?;
    } else {
        let mut run = claim.view_mut(Layout::vector(offset, length))?;
        let mut staged = Staged::blank(&run, holder.space(), HOST)?;
        write(dtype, staged.array.bytes_mut())?;
        staged.store(&mut run, holder.space(), HOST)?;
    }
    claim.commit();
    Ok(())
}

/// The handle, live bytes and length of at most `most` open buffers, largest first.
pub fn largest(most: usize) -> Vec<[i64; 3]> {
    let mut rows = Vec::new();
    let keep_largest = |rows: &mut Vec<[i64; 3]>| {
        rows.sort_by_key(|row| Reverse(row[1]));
        rows.truncate(most);
    };
    for handle in BUFFERS.handles() {
        if let Some(buffer) = pin(handle).ok().filter(|buffer| !buffer.is_constant()) {
            rows.push([handle, buffer.live_bytes() as i64, buffer.length() as i64]);
        }
        if rows.len() / 2 > most.max(512) {
            keep_largest(&mut rows);
        }
    }
    keep_largest(&mut rows);
    rows
}

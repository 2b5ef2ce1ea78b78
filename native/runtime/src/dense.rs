//! The short way for small contiguous operands of one shape and dtype on the CPU.

use tandem_base::Result;
use tandem_memory::{Access, Device, Space};

use crate::{buffers, policy};

/// Beyond this the general way's threads and streaming matter more than its cost.
const LARGEST: usize = 4096;

/// A buffer's handle, and an offset in it.
pub type Run = (i64, usize);

/// The handle of the result, or 0 if the op must take the general way.
#[inline]
pub fn elementwise<const N: usize>(
    op: i64,
    runs: [Run; N],
    length: usize,
    policy: i64,
) -> Result<i64> {
    let op = tandem_ops::by_id(op)?;
    let (first, last) = (runs[0], runs[N - 1]);
    let a = buffers::pin(first.0)?;
    let b = if N == 2 { Some(buffers::pin(last.0)?) } else { None };
    let dtype = a.dtype();
    let suits =
        length <= LARGEST && op.inputs == (N..=N) && b.as_ref().is_none_or(|b| b.dtype() == dtype);
    let Some(kernel) = tandem_cpu::DenseOp::find(op, dtype).filter(|_| suits) else { return Ok(0) };
    let a = a.claim(Device::Cpu, Access::Read)?;
    let b = b.as_ref().map(|b| b.claim(Device::Cpu, Access::Read)).transpose()?;
    let left = a.bytes(first.1, length)?;
    let right = b.as_ref().map_or(Ok(left), |b| b.bytes(last.1, length))?;
    policy::under(policy, Space::Host, |pad| {
        let mut out = pad.array(kernel.output(), length)?;
        kernel.run(left, right, out.bytes_mut());
        buffers::register(pad.buffer(out))
    })
}

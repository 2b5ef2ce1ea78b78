//! Buffers for what readers make, and views for writers.

use jni::Env;
use tandem_base::Order;
use tandem_base::view::{Context, View};
use tandem_io::disk::WritableMap;
use tandem_io::{Fill, Header, MapMode, Mapping, Target};
use tandem_memory::{Access, Block, Device, InteropDataBuffer, Space};
use tandem_runtime::{buffers, handles, policy, signature};

use crate::prelude::*;

pub fn in_context<R>(policy: jlong, work: impl FnOnce(Context<'_>) -> Result<R>) -> Result<R> {
    policy::under(policy, Space::Host, |pad| work(Context { workspace: &pad, helpers: true }))
}

/// Writes the dtype's code, 1 for F order, 1 for big-endian, the rank, the shape and the strides.
pub fn describe(env: &Env<'_>, header: &Header, facts: &JLongArray<'_>) -> Result<()> {
    let Header { dtype, layout, order, big_endian, .. } = header;
    let mut words = vec![dtype.code().into(), (*order == Order::F).into(), (*big_endian).into()];
    words.push(layout.rank() as i64);
    words.extend(layout.shape.iter().map(|&size| size as i64));
    words.extend(layout.strides.iter().map(|&stride| stride as i64));
    facts.set_region(env, 0, &words).checked()
}

/// A buffer that is freed unless it reaches Java.
pub struct Received {
    policy: jlong,
    array: Option<(jlong, Header)>,
    /// It lives as long as the mapping that is adopted.
    pub writable: Option<WritableMap>,
}

pub fn receive<R>(
    policy: jlong,
    read: impl FnOnce(Context<'_>, &mut Received) -> Result<R>,
) -> Result<(Received, R)> {
    let mut received = Received { policy, array: None, writable: None };
    let result = in_context(policy, |context| read(context, &mut received))?;
    Ok((received, result))
}

impl Received {
    pub fn deliver(mut self, env: &Env<'_>, facts: &JLongArray<'_>) -> Result<jlong> {
        let &(handle, ref header) =
            self.array.as_ref().expect("a reader that succeeds makes an array");
        describe(env, header, facts)?;
        self.array = None;
        Ok(handle)
    }
}

impl Target for Received {
    fn allocate(&mut self, header: &Header, fill: Fill<'_>) -> Result<()> {
        let handle = buffers::filled(self.policy, header.dtype, header.elements, fill)?;
        self.array = Some((handle, header.clone()));
        Ok(())
    }

    fn adopt(&mut self, header: &Header, mapping: Mapping) -> Result<()> {
        let (address, mode) = (mapping.address(), mapping.mode());
        let keeper = Box::new((mapping, self.writable.take()));
        // SAFETY: the mapping covers the elements and keeps them mapped. It replaces a page that
        // the file loses.
        let block = unsafe { Block::foreign(Space::Host, address, header.bytes(), keeper) };
        let buffer = InteropDataBuffer::adopt(block, header.dtype, mode == MapMode::ReadOnly)?;
        crate::buffers::mapped::watch(&buffer);
        if mode == MapMode::Writable {
            buffer.make_persistent();
        }
        self.array = Some((buffers::register(buffer)?, header.clone()));
        Ok(())
    }
}

impl Drop for Received {
    fn drop(&mut self) {
        if let Some((handle, _)) = self.array {
            // It fails only if the handle is closed already.
            let _ = handles::release(handle);
        }
    }
}

/// Lets `write` see tensors on the host. `words` holds the handle, dtype and layout of each.
pub fn with_views<R>(
    mut words: &[i64],
    policy: jlong,
    write: impl FnOnce(Context<'_>, &[View<'_>]) -> Result<R>,
) -> Result<R> {
    let mut tensors = Vec::new();
    while let [handle, code, rest @ ..] = words {
        let layout = signature::parse_layout(rest)?;
        words = &rest[2 + 2 * layout.rank()..];
        let (buffer, dtype) = (buffers::pin(*handle)?, DType::from_code(*code)?);
        layout.span(buffer.length_as(dtype))?;
        tensors.push((buffer, dtype, layout));
    }
    let claims =
        tensors.iter().map(|(buffer, dtype, _)| buffer.claim_as(*dtype, Device::Cpu, Access::Read));
    let claims = claims.collect::<Result<Vec<_>>>()?;
    let views = claims.iter().zip(&tensors).map(|(claim, (.., layout))| claim.view(layout.clone()));
    let views = views.collect::<Result<Vec<_>>>()?;
    let check =
        || claims.iter().zip(&views).try_for_each(|(claim, view)| claim.check(view.layout()));
    check()?;
    let outcome = in_context(policy, |context| write(context, &views));
    check().and(outcome)
}

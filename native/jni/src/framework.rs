//! What a framework that holds tensors for its users, such as Spark, asks of the allocator.

use tandem_memory::overflow;
use tandem_runtime::buffers::{count, pin};

use crate::prelude::*;

/// Lets up to `bytes` of what the process limit refuses lie in mapped files in `folder`.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_overflowTo(
    env: EnvUnowned,
    _: JClass,
    folder: JString,
    bytes: jlong,
) {
    with_env(env, |env| {
        overflow::enable(folder.try_to_string(env).checked()?.into(), count(bytes, "bytes")?);
        Ok(())
    })
}

/// Takes the memory that a buffer has now off its budget.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbLeaveBudget(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) {
    guard(env, || {
        pin(buffer)?.leave_budget();
        Ok(())
    })
}

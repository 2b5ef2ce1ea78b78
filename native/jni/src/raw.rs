//! Memory by address, and the blocks that users' managers take.

use std::sync::Arc;

use tandem_memory::{ALIGNMENT, Block, Pool, Space, raw};
use tandem_runtime::buffers::count;
use tandem_runtime::handles::MANAGED;
use tandem_runtime::policy;

use crate::prelude::*;

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_rawAllocate(
    env: EnvUnowned,
    _: JClass,
    space: jint,
    bytes: jlong,
    policy: jlong,
) -> jlong {
    guard(env, || {
        policy::under(policy, Space::from_id(space)?, |pad| {
            Ok(raw::allocate(pad.space, count(bytes, "bytes")?, pad.budget)? as jlong)
        })
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_rawMalloc(
    env: EnvUnowned,
    _: JClass,
    bytes: jlong,
    alignment: jlong,
) -> jlong {
    guard(env, || Ok(raw::malloc(count(bytes, "bytes")?, alignment as usize)? as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_rawRealloc(
    env: EnvUnowned,
    _: JClass,
    address: jlong,
    bytes: jlong,
) -> jlong {
    guard(env, || Ok(raw::realloc(address as usize, count(bytes, "bytes")?)? as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_rawFree(
    env: EnvUnowned,
    _: JClass,
    space: jint,
    address: jlong,
) {
    guard(env, || raw::free(Space::from_id(space)?, address as usize))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_rawSize(
    env: EnvUnowned,
    _: JClass,
    space: jint,
    address: jlong,
) -> jlong {
    guard(env, || Ok(raw::size_of_block(Space::from_id(space)?, address as usize)? as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_setManaged(
    env: EnvUnowned,
    _: JClass,
    space: jint,
    managed: jboolean,
) {
    guard(env, || Space::from_id(space).map(|space| Pool::of(space).set_managed(managed)))
}

/// A block for a user's manager, straight from the system.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_managedAllocate(
    env: EnvUnowned,
    _: JClass,
    space: jint,
    bytes: jlong,
) -> jlong {
    guard(env, || {
        MANAGED.insert(Arc::new(Block::managed(
            Space::from_id(space)?,
            count(bytes, "bytes")?,
            ALIGNMENT,
        )?))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_managedAddress(
    env: EnvUnowned,
    _: JClass,
    managed: jlong,
) -> jlong {
    guard(env, || Ok(MANAGED.pin(managed)?.address().as_ptr() as jlong))
}

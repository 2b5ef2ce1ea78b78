//! What Java needs to decide on a garbage collection, and to get one.

use std::ffi::c_void;
use std::ptr::null_mut;

use jni::sys::JNI_OK;
use tandem_memory::{BudgetId, headroom};
use tandem_runtime::handles::{ARCHIVES, BUFFERS, EXPOSED};

use crate::prelude::*;

/// Collects through JVMTI, which `-XX:+DisableExplicitGC` does not turn off. A JVM may lack it.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_forceCollection(env: EnvUnowned, _: JClass) {
    const JVMTI_VERSION_1_0: jint = 0x3001_0000;
    /// The numbers that the specification gives them, which count from 1.
    const FORCE_GARBAGE_COLLECTION: usize = 108;
    const DISPOSE_ENVIRONMENT: usize = 127;
    type Function = unsafe extern "system" fn(*mut c_void) -> jint;
    with_env(env, |env| {
        let (vm, mut tools) = (env.get_java_vm().checked()?.get_raw(), null_mut());
        // SAFETY: a JVMTI environment points to its table of functions. These two take nothing but
        // the environment, need no capability, and may be called from any native method.
        unsafe {
            if ((**vm).v1_2.GetEnv)(vm, &mut tools, JVMTI_VERSION_1_0) == JNI_OK {
                for number in [FORCE_GARBAGE_COLLECTION, DISPOSE_ENVIRONMENT] {
                    (*(*tools.cast::<*const Function>()).add(number - 1))(tools);
                }
            }
        }
        Ok(())
    })
}

/// Whether the end of a buffer or a leased block may give memory back to what is `full`: the process
/// for 0, a user's manager for -1, or else the budget with that id. Any other handle would not.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_wouldRelieve(
    env: EnvUnowned,
    _: JClass,
    candidate: jlong,
    full: jlong,
) -> jboolean {
    guard_plain(env, || {
        let (budget, is_managed) = match (BUFFERS.pin(candidate), EXPOSED.pin(candidate)) {
            (Ok(buffer), _) if !buffer.is_constant() => {
                (buffer.budget().cloned(), buffer.is_managed())
            }
            (_, Ok(block)) if block.is_pending() => (block.budget().cloned(), block.is_managed()),
            _ => return Ok(false),
        };
        Ok(match full {
            0 => true,
            -1 => is_managed,
            id => budget.is_some_and(|budget| budget.counts_against(BudgetId(id as usize))),
        })
    })
}

/// Whether it is the handle of an open buffer, leased block or archive.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_isOpen(
    env: EnvUnowned,
    _: JClass,
    candidate: jlong,
) -> jboolean {
    guard_plain(env, || {
        Ok(BUFFERS.pin(candidate).is_ok()
            || EXPOSED.pin(candidate).is_ok()
            || ARCHIVES.pin(candidate).is_ok())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_mappingsLeft(
    env: EnvUnowned,
    _: JClass,
) -> jint {
    guard_plain(env, || Ok(headroom::file_mappings().try_into().unwrap_or(jint::MAX)))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_descriptorsLeft(
    env: EnvUnowned,
    _: JClass,
) -> jint {
    guard_plain(env, || Ok(headroom::descriptors().try_into().unwrap_or(jint::MAX)))
}

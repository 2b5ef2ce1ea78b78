//! Asks Java whether the op that this thread has called should end.

use jni::{JavaVM, jni_sig, jni_str};
use tandem_base::Error;
use tandem_runtime::cancellation::{self, Caller};

use crate::callbacks::java;
use crate::prelude::*;

/// What the JVM may use before it finds that a call has no room. A kernel has taken part of the
/// stack that it counts on.
const STACK_BYTES: usize = 64 << 10;

pub fn install() {
    cancellation::install(Caller { is_cancelled, error });
}

/// A question that fails, as on a full stack or heap, leaves the op running.
fn is_cancelled() -> bool {
    let ask = |env: &mut jni::Env<'_>| {
        let (name, signature) = (jni_str!("isCancelled"), jni_sig!("()Z"));
        let answer = env.call_static_method(&*java()?.class, name, signature, &[]);
        env.exception_clear();
        answer?.z()
    };
    stacker::remaining_stack().is_none_or(|left| left >= STACK_BYTES)
        && JavaVM::singleton().and_then(|vm| vm.with_local_frame(4, ask)).unwrap_or(false)
}

/// Has Java throw the exception for its reason.
fn error() -> Error {
    let throw = |env: &mut jni::Env<'_>| {
        let (name, signature) = (jni_str!("throwCancelled"), jni_sig!("()V"));
        env.call_static_method(&*java()?.class, name, signature, &[]).map(drop)
    };
    let outcome = JavaVM::singleton().and_then(|vm| vm.with_local_frame(4, throw)).checked();
    outcome.err().unwrap_or_else(|| error!(Internal, "a cancelled op was given no exception"))
}

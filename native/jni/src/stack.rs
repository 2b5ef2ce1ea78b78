//! Refuses a call that lacks the stack to run, or whose result Java would lack the stack to own.
//!
//! Only the JVM knows how much of a stack it keeps back, so it is asked, and only when a thread
//! calls from deeper than ever before.

use std::cell::Cell;
use std::hint::black_box;
use std::mem::MaybeUninit;

use jni::Env;
use jni::errors::Error::JavaException;

use crate::callbacks;
use crate::prelude::*;

/// Many times what the frames between a native call and its result's owner take.
const ROOM: usize = 12 << 10;
/// How much deeper one answer also holds.
const STRIDE: usize = 4 << 10;

thread_local! {
    /// The lowest address known to have room below it.
    static DEEPEST: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// If it is false, a `StackOverflowError` is pending.
#[inline(always)]
pub fn has_room(env: &mut EnvUnowned<'_>) -> bool {
    let marker = MaybeUninit::<u8>::uninit();
    let here = marker.as_ptr().addr();
    here >= DEEPEST.get() || ask(env, here)
}

#[cold]
#[inline(never)]
fn ask(env: &mut EnvUnowned<'_>, here: usize) -> bool {
    let mut reached = false;
    let _ = env.with_env(|env| {
        reached = can_call_below(env, 1);
        Ok::<(), jni::errors::Error>(())
    });
    if reached {
        DEEPEST.set(here - STRIDE);
    }
    reached
}

/// The JVM promises native code 80 KB, or 32 on Windows, and `zip`'s writer takes about 90. It calls
/// Java's streams, so it cannot move to another stack.
pub fn ensure_room_for_zip(env: &mut Env<'_>) -> Result<()> {
    let gaps = if cfg!(windows) { 6 } else { 3 };
    can_call_below(env, gaps).then_some(()).ok_or(JavaException).checked()
}

/// One gap is within what the JVM promises, and each answer makes that promise anew.
#[inline(never)]
fn can_call_below(env: &mut Env<'_>, gaps: usize) -> bool {
    let gap = MaybeUninit::<[u8; ROOM + STRIDE]>::uninit();
    black_box(&gap);
    let reached = callbacks::can_call(env) && (gaps == 1 || can_call_below(env, gaps - 1));
    black_box(&gap);
    reached
}

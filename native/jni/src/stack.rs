//! Refuses a call whose result Java would lack the stack to take charge of.
//!
//! Only the JVM knows how much of a stack it keeps back, so it is asked, and only when a thread
//! calls from deeper than ever before.

use std::cell::Cell;
use std::hint::black_box;
use std::mem::MaybeUninit;

use jni::EnvUnowned;

use crate::callbacks;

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
    let gap = MaybeUninit::<[u8; ROOM + STRIDE]>::uninit();
    black_box(&gap);
    let mut reached = false;
    let _ = env.with_env(|env| {
        reached = callbacks::can_call(env);
        Ok::<(), jni::errors::Error>(())
    });
    black_box(&gap);
    if reached {
        DEEPEST.set(here - STRIDE);
    }
    reached
}

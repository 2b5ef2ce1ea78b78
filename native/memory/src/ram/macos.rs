//! From `sysctl`.

use std::ffi::CStr;
use std::ptr::null_mut;

use super::{Ram, UNKNOWN};

pub fn ram() -> Ram {
    let Some(total) = number(c"hw.memsize") else {
        return Ram { total: UNKNOWN, available: UNKNOWN };
    };
    // The percentage that `memory_pressure` prints as free.
    let available = number(c"kern.memorystatus_level").map_or(total, |free| total / 100 * free);
    Ram { total, available }
}

/// A value of 4 or 8 bytes. Every Mac is little-endian, so the shorter fills the low half.
fn number(name: &CStr) -> Option<u64> {
    let (mut value, mut size) = (0u64, size_of::<u64>());
    // SAFETY: the name ends with a 0, and the call writes at most `size` bytes to `value`.
    let status = unsafe {
        libc::sysctlbyname(name.as_ptr(), (&raw mut value).cast(), &mut size, null_mut(), 0)
    };
    (status == 0).then_some(value)
}

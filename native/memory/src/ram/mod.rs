//! How much memory this process may have: the machine's, or its container's if that is less.

#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(any(target_os = "macos", windows)), path = "linux.rs")]
mod system;

pub use system::ram;

/// A figure that the system does not give.
const UNKNOWN: u64 = i64::MAX as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ram {
    pub total: u64,
    pub available: u64,
}

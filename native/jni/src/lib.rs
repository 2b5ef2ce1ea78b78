//! The `Java_*` exports: unpack arguments, call the runtime, turn errors and panics into exceptions.
//! `NativeOps.java` is generated from their signatures.

mod arrays;
mod bindings;
mod boundary;
mod buffers;
mod callbacks;
mod cancellation;
mod collector;
mod cuda;
mod dlpack;
mod files;
mod framework;
mod holds;
mod lifecycle;
mod lists;
mod memory;
mod ops;
mod policies;
mod process;
mod raw;
mod reaper;
mod shapes;
mod stack;

/// What every file of exports needs.
mod prelude {
    pub use jni::EnvUnowned;
    pub use jni::objects::*;
    pub use jni::sys::{jboolean, jdouble, jint, jlong};
    pub use tandem_base::{DType, Result, ensure, error};

    pub use crate::boundary::{Checked, guard, guard_plain, new_longs, read_longs, with_env};
}

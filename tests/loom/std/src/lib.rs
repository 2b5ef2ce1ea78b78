//! Stands in for `std`, so that the shipped source runs under loom with no line changed.
//!
//! `Arc`, `OnceLock` and `UnsafeCell` stay as they are, and loom does not see them. A model watches
//! plain data by putting a cell of loom's inside it.

mod atomics;
mod local;
pub mod model;

pub use std::*;

pub mod prelude {
    pub mod rust_2024 {
        pub use std::prelude::rust_2024::*;

        pub use crate::thread_local;
    }
}

pub mod sync {
    pub use std::sync::*;

    pub mod atomic {
        pub use loom::sync::atomic::{Ordering, fence};

        pub use crate::atomics::Atomic;

        pub type AtomicBool = Atomic<bool>;
        pub type AtomicIsize = Atomic<isize>;
        pub type AtomicUsize = Atomic<usize>;
        pub type AtomicU64 = Atomic<u64>;
        pub type AtomicPtr<T> = Atomic<*mut T>;
    }
}

pub mod thread {
    pub use crate::local::LocalKey;

    pub fn sleep(_: std::time::Duration) {
        loom::thread::yield_now();
    }
}

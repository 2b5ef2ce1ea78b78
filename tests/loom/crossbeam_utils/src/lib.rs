//! Stands in for `crossbeam_utils`.

pub use crossbeam_utils::CachePadded;

#[derive(Default)]
pub struct Backoff;

impl Backoff {
    pub fn new() -> Self {
        Self
    }

    pub fn snooze(&self) {
        loom::thread::yield_now();
    }
}

//! The lock-free structures under the small-tensor path.

mod shards;
mod table;
mod thread_lock;

pub use shards::Shards;
pub use table::{Pinned, Table, kind_of};
pub use thread_lock::{Mark, ThreadLock};

//! The two lock-free structures under the small-tensor path.

mod shards;
mod table;

pub use shards::Shards;
pub use table::{Pinned, Table, kind_of};

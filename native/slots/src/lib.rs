//! The lock-free structures under the small-tensor path.

mod seat;
mod shards;
mod table;

pub use seat::{Mark, Seat};
pub use shards::Shards;
pub use table::{Pinned, Table, kind_of};

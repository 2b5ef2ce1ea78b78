//! Every byte that Tandem holds: where it lies, who may use it, and what it counts against.

mod array;
mod block;
mod budget;
mod buffer;
mod cache;
pub mod counters;
pub mod events;
pub mod gpu;
pub mod host;
pub mod limit;
mod pool;
mod provider;
pub mod ram;
pub mod raw;
mod space;
mod ticks;

pub use array::{Array, Scratchpad};
pub use block::{Block, Keeper, SharedBacking};
pub use budget::Budget;
pub use buffer::*;
pub use pool::{Pool, PoolInfo};
pub use space::{Device, Space};
pub use ticks::{Side, Tick};

/// Every block starts on a cache line, which is also the widest vector.
pub const ALIGNMENT: usize = 64;

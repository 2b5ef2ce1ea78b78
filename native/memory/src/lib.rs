//! Every byte that Tandem holds: where it lies, who may use it, and what it counts against.

mod array;
mod block;
mod budget;
mod buffer;
mod cache;
pub mod counters;
pub mod events;
pub mod gpu;
pub mod headroom;
pub mod host;
pub mod limit;
mod pool;
mod provider;
pub mod ram;
pub mod raw;
#[cfg(target_os = "linux")]
mod slab;
mod space;
mod ticks;

use std::sync::atomic::Ordering::Relaxed;

pub use array::{Array, Scratchpad};
pub use block::{Block, Keeper, SharedBacking, overflow};
pub use budget::{Budget, BudgetId};
pub use buffer::*;
pub use pool::{Pool, PoolInfo};
pub use space::{Device, Space};
pub use ticks::{Side, Tick};

/// Every block starts on a cache line, which is also the widest vector.
pub const ALIGNMENT: usize = tandem_base::abi::limit::ALIGNMENT;

/// Frees everything, and returns each setting and counter to its first value. No call is running,
/// and whoever lent memory is gone.
pub fn reset(drop_buffers: impl FnOnce()) {
    block::LENDERS_ARE_GONE.store(true, Relaxed);
    drop_buffers();
    block::LENDERS_ARE_GONE.store(false, Relaxed);
    raw::free_all();
    Pool::reset();
    gpu::reset();
    limit::reset();
    counters::reset();
    events::reset();
}

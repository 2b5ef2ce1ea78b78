//! Pools and resizes the last two axes of a tensor, by PyTorch's conventions.
//!
//! Outputs are C-contiguous and not empty. The half types are computed in float32.

mod across;
#[cfg(target_arch = "x86_64")]
mod avx2;
mod blend;
mod nearest;
mod planes;
mod pool;
mod pool_channels;
mod quads;
mod resize;
mod rows;
mod unpool;
mod windows;

pub use nearest::nearest;
pub use pool::{Pooling, Window, pool};
pub use resize::{Resize, resize};
pub use unpool::{arg_max_pool, unpool};
pub use windows::{Filter, Resampling};

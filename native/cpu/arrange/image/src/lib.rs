//! Pools and resizes the last two axes of a tensor, by PyTorch's conventions.
//!
//! Outputs are C-contiguous and not empty. The half types are computed in float32.

mod antialias;
mod channels_last;
mod nearest;
mod planes;
mod pool;
mod quads;
mod resize;
mod rows;
mod unpool;
mod unresize;

pub use antialias::{Filter, antialiased};
pub use nearest::nearest;
pub use pool::{Pooling, Window, pool};
pub use resize::bilinear;
pub use unpool::{arg_max_pool, unpool};
pub use unresize::{Resampling, unresize};

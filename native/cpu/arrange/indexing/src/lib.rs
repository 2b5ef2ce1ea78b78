//! Reads and writes elements at positions that tensors give.
//!
//! Every position is checked before anything is written, and again when it is used.

mod gather;
mod masks;
mod nonzero;
mod pairs;
mod picks;
mod positions;
mod scatter;
mod selection;

pub use gather::{gather, one_hot, repeat};
pub use masks::{fill_masked, take_masked};
pub use nonzero::nonzero;
pub use picks::{Picks, Reading};
pub use scatter::{Combine, scatter};
pub use selection::Subscript;

/// The elements in one task: enough to pay for handing it to a worker.
const TASK_LENGTH: usize = 1 << 14;

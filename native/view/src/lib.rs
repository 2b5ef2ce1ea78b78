//! What a CPU kernel sees: bounds-checked views of pinned memory, and counted scratch space.

mod context;
mod stack;
pub mod testing;
mod view;

pub use context::{Context, Scratch, ScratchBlock, Workspace};
pub use stack::StackBuffer;
pub use view::{View, ViewMut};

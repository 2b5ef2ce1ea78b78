//! What a CPU kernel sees: bounds-checked views of pinned memory, and counted scratch space.

mod checked;
mod context;
mod stack;
pub mod testing;

pub use checked::{View, ViewMut};
pub use context::{Context, Scratch, ScratchBlock, Workspace};
pub use stack::StackBuffer;

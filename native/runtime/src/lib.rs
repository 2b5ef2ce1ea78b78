//! What the exports call: the handle tables, and the way of an op from handles to a kernel.
#![deny(unsafe_code)]

pub mod agreement;
mod borrows;
pub mod buffers;
mod cache;
pub mod calls;
pub mod cancellation;
pub mod elements;
pub mod handles;
pub mod instruction_sets;
pub mod list;
mod many;
mod on_gpu;
mod operands;
mod pinned;
pub mod policy;
mod prepared;
pub mod signature;
mod staging;
pub mod tad_packs;
mod unpinned;

pub use tandem_cpu::forget_plans;

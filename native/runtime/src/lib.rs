//! What the exports call: the handle tables, and the way of an op from handles to a kernel.
#![forbid(unsafe_code)]

pub mod buffers;
pub mod dense;
pub mod elements;
pub mod execute;
pub mod frame;
pub mod glances;
pub mod handles;
mod operands;
pub mod policy;
mod staging;
pub mod tad_packs;

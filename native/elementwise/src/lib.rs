//! The elementwise table. A row is the one source of an op's name, type rule and formula, for eager
//! kernels, fused programs, execution by name and generated device code.

mod builder;
mod explain;
mod formula;
mod groups;
mod halves;
#[macro_use]
mod macros;
pub mod parts;
mod program;
mod row;
mod rows;
mod rule;
mod shorten;
#[cfg(target_arch = "x86_64")]
mod tables;

pub use builder::{Builder, Value};
pub use formula::Loop;
pub use parts::Part;
pub use program::{Node, Program, Step};
pub use row::{Row, UniformLoop};
pub use rows::rows;
pub use rule::{Signature, Type};

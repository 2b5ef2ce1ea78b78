//! The vocabulary that every other crate shares.

pub mod abi;
mod dtype;
mod element;
mod error;
mod layout;
mod parts;
pub mod rounding;
pub mod shape;
mod shape_info;
mod tad;
pub mod view;

pub use dtype::{DType, Kind, Precision, Width};
pub use element::{Bool, Element, Scalar};
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use layout::{Layout, Offsets, Order, Strides};
pub use num_complex::Complex;
pub use num_traits;
pub use shape::{MAX_RANK, Shape};
pub use shape_info::ShapeInfo;
pub use tad::Tads;

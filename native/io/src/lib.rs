//! File formats. Readers fill memory that a [`Target`] allocates, and writers stream any view in
//! bounded chunks.

pub mod archive;
pub mod csv;
pub mod disk;
mod elements;
mod fault;
mod float8;
mod format;
mod gguf;
mod header;
mod mapping;
mod nd4j;
pub mod npy;
mod output;
mod rewrites;
pub mod safetensors;
mod serial;
mod source;
mod store;
mod zip_records;
mod zipped;

pub use elements::read as read_elements;
pub use format::Format;
pub use header::{Fill, Header, Target};
pub use mapping::{ForeignWatch, MapMode, Mapping};
pub use output::{Output, write};
pub use source::{Source, Stream};
pub use store::Section;

const _: () = assert!(cfg!(target_endian = "little"), "files are mapped without swapping bytes");

/// Each becomes a class of that name in Java's `Abi`.
pub const CONSTANTS: &[(&str, tandem_base::abi::Constants)] =
    &[("Format", Format::FOR_JAVA), ("MapMode", mapping::MapMode::FOR_JAVA)];

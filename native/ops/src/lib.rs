//! The op table: what each op is called, what it takes and what it gives. Devices run the ops.
#![forbid(unsafe_code)]

#[macro_use]
mod codes;

pub mod abi;
pub mod creation;
pub mod elementwise;
pub mod epilogue;
pub mod frame;
pub mod fusion;
pub mod image;
pub mod indexing;
pub mod law;
pub mod linalg;
pub mod lines;
pub mod list;
mod op;
pub mod optimizer;
mod plan;
pub mod product;
pub mod quantized;
pub mod random;
pub mod reduction;
mod request;
pub mod rope;
pub mod series;
pub mod shaping;
pub mod signal;
pub mod sorting;

use std::sync::LazyLock;

pub use op::{Kernel, Op, Writes};
pub use plan::{Args, Plan};
pub use request::{Operand, Output, Outputs, Request};
use tandem_base::{Result, error};

static TABLE: LazyLock<Vec<Op>> = LazyLock::new(|| {
    let families: &[fn() -> Vec<Op>] = &[
        elementwise::rows,
        fusion::rows,
        creation::rows,
        image::rows,
        indexing::rows,
        linalg::rows,
        product::rows,
        quantized::rows,
        lines::rows,
        rope::rows,
        reduction::rows,
        series::rows,
        sorting::rows,
        random::rows,
        shaping::rows,
        signal::rows,
        optimizer::rows,
    ];
    families.iter().flat_map(|family| family()).collect()
});

/// Every op. Its position is its id, which holds for one build only, and which Java is compiled with.
#[inline]
pub fn all() -> &'static [Op] {
    &TABLE
}

pub fn id_of(name: &str) -> Result<usize> {
    (all().iter().position(|op| op.name == name))
        .ok_or_else(|| error!(Argument, "there is no op named \"{name}\""))
}

#[inline]
pub fn by_id(id: i64) -> Result<&'static Op> {
    all().get(id as usize).ok_or_else(|| error!(Argument, "there is no op with id {id}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_fit_the_ten_bits_of_a_cached_call() {
        assert!(all().len() <= 1 << 10);
    }

    #[test]
    fn names_are_unique() {
        for (id, op) in all().iter().enumerate() {
            assert_eq!(id_of(op.name), Ok(id));
        }
    }
}

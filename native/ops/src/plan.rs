//! What checking a call gives: its outputs, and its arguments in the form that a backend reads.

use crate::{
    Outputs, creation, elementwise, fusion, image, indexing, linalg, lines, product, random,
    reduction, shaping, sorting,
};

/// An accepted call. It holds for any operands of the same dtypes, shapes, strides and numbers,
/// wherever they lie in their buffers, so it may be kept and run many times.
#[derive(Clone)]
pub struct Plan {
    pub outputs: Outputs,
    pub args: Args,
}

/// Which op a call is, and its arguments, decoded and checked.
#[derive(Clone)]
pub enum Args {
    Elementwise(elementwise::Args),
    Creation(creation::Args),
    /// Shared, because an expression can be long.
    Fusion(std::sync::Arc<fusion::Schedule>),
    Epilogue(std::sync::Arc<crate::epilogue::Epilogue>),
    Image(image::Args),
    Indexing(indexing::Args),
    Linalg(linalg::Args),
    Product(product::Args),
    Quantized(crate::quantized::Args),
    Line(lines::Args),
    Rope(crate::rope::Args),
    Reduction(reduction::Args),
    Series(crate::series::Args),
    Signal(crate::signal::Args),
    Sorting(sorting::Args),
    Random(random::Args),
    Shaping(shaping::Args),
    Optimizer(crate::optimizer::Rule),
}

const _: () = {
    const fn can_be_cached<T: Send + Sync + 'static>() {}
    can_be_cached::<Plan>();
};

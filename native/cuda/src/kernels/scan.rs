//! Running sums and products.

use tandem_base::{DType, Result, Scalar};

use super::geometry::Pass;
use super::job::Job;
use super::map;
use super::shares::{Tiling, absent};
use super::tensor::Tensor;

/// The default is a plain running sum.
#[derive(Clone, Copy, Default)]
pub struct Scan {
    pub product: bool,
    pub skip_nans: bool,
    /// Whether the output has one more element, and starts with the empty total.
    pub starts_empty: bool,
}

impl Scan {
    /// Floats are totalled in float64, and integers in 64 bits that wrap around.
    pub fn run(self, job: &Job<'_>, input: &Tensor, axis: usize, out: &Tensor) -> Result<()> {
        let Self { product, skip_nans, starts_empty } = self;
        if out.dtype.is_complex() && !product && !skip_nans {
            return self.run(job, &input.parts(), axis, &out.parts());
        }
        let (is_float, is_complex) = (out.dtype.part().is_float(), out.dtype.is_complex());
        let (mut rest, mut first) = (if is_float { out.clone() } else { out.bits() }, absent(0.0));
        if starts_empty {
            first = rest.clone();
            first.layout.shape[axis] = 1;
            rest.layout.shape[axis] -= 1;
            rest.advance(axis, 1);
        }
        // In another order a float64 sum would lose NumPy's bits, and a product could overflow.
        let ordered = out.dtype == DType::F64 || (product && is_float) || is_complex;
        let pass = if ordered { Pass::ScanInOrder } else { Pass::Scan };
        let operands = [("Out", &rest), ("X", input), ("First", &first)];
        let tiling = Tiling::new(job, pass, &input.layout.shape, &[axis], &operands)?;
        let mut notes = absent(0.0);
        if tiling.split_tiles() > 0 {
            notes = job.temporary(DType::U64, &[2 * (1 + tiling.split_tiles())])?;
            map::copy(job, &Tensor::number(Scalar::Int(0)), &notes)?;
        }
        tiling.launch(
            template!("scan", "shares"),
            format_args!(
                "typedef {} A; constexpr bool MULTIPLIES = {product}, SKIPS = {}, ORDERED = {ordered};",
                if is_complex { "c128" } else if is_float { "f64" } else { "u64" },
                skip_nans && is_float,
            ),
            |arguments| arguments.operands([&notes]),
        )
    }
}

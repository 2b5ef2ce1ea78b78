//! Tensors in the block formats of GGUF. An op takes one as uint8, with whole blocks along its last axis.

use tandem_base::{DType, Result, Shape, ensure, error};

use crate::product::{Metric, linear_shape, nearest, scores_shape};
use crate::{Kernel, Op, Operand, Output, Plan, Request, Writes};

argument_enum! {
    /// The codes are GGUF's.
    pub enum Format as "format" {
        Q8_0 = 8,
        Q4_0 = 2,
        Q5_0 = 6,
        Q4K = 12,
        Q5K = 13,
        Q6K = 14,
    }
}

pub mod block {
    tandem_base::shared_constants! {
        ELEMENTS: usize = 32;
        K_ELEMENTS: usize = 256;
        Q8_0_BYTES: usize = 34;
        Q4_0_BYTES: usize = 18;
        Q5_0_BYTES: usize = 22;
        Q4_K_BYTES: usize = 144;
        Q5_K_BYTES: usize = 176;
        Q6_K_BYTES: usize = 210;
    }
}

impl Format {
    /// GGUF's name, the elements of a block, and its bytes.
    pub const fn block(self) -> (&'static str, usize, usize) {
        use block::*;
        match self {
            Self::Q8_0 => ("Q8_0", ELEMENTS, Q8_0_BYTES),
            Self::Q4_0 => ("Q4_0", ELEMENTS, Q4_0_BYTES),
            Self::Q5_0 => ("Q5_0", ELEMENTS, Q5_0_BYTES),
            Self::Q4K => ("Q4_K", K_ELEMENTS, Q4_K_BYTES),
            Self::Q5K => ("Q5_K", K_ELEMENTS, Q5_K_BYTES),
            Self::Q6K => ("Q6_K", K_ELEMENTS, Q6_K_BYTES),
        }
    }

    /// `shape`, with `to` in place of each `from` along its last axis.
    fn resized(self, shape: &[usize], [from, to]: [usize; 2], unit: &str) -> Result<Shape> {
        let name = self.block().0;
        let [leading @ .., last] = shape else {
            return Err(error!(Shape, "{name} needs an axis to hold its blocks"));
        };
        ensure!(
            last % from == 0,
            Shape,
            "{name} needs rows of a multiple of {from} {unit}, not {last}"
        );
        Ok(leading.iter().copied().chain([(last / from).saturating_mul(to)]).collect())
    }

    /// The shape of the elements that `blocks` hold.
    fn unpacked(self, blocks: &Operand) -> Result<Shape> {
        ensure!(blocks.dtype == DType::U8, DType, "blocks must be uint8, not {}", blocks.dtype);
        self.resized(blocks.shape(), [self.block().2, self.block().1], "bytes")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantized {
    /// Floats. The integer is a [`Format`].
    Quantize,
    /// Blocks. The integers are their [`Format`] and the code of the result's dtype.
    Dequantize,
    /// Input, a weight of blocks, and perhaps a bias. The integer is a [`Format`].
    Linear,
    /// A corpus of blocks, queries, and perhaps a mask of allowed rows. The integers are a
    /// [`Metric`], k and a [`Format`].
    Search,
}

#[derive(Clone, Copy)]
pub enum Args {
    Quantize(Format),
    Dequantize(Format),
    Linear(Format),
    Search(Format, Metric),
}

pub(crate) fn rows() -> Vec<Op> {
    use Quantized::*;
    [
        ("quantize", 1..=1, Quantize),
        ("dequantize", 1..=1, Dequantize),
        ("quantizedLinear", 2..=3, Linear),
        ("quantizedSearch", 2..=3, Search),
    ]
    .map(|(name, inputs, op)| Op {
        name,
        inputs,
        writes: Writes::Dense,
        kernel: Kernel::Quantized(op),
    })
    .into()
}

fn floating(dtype: DType, role: &str) -> Result<DType> {
    ensure!(dtype.is_float(), DType, "the {role} must be floats, not {dtype}");
    Ok(dtype)
}

impl Quantized {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let (inputs, first) = (request.inputs, &request.inputs[0]);
        let format = Format::of(request, if self == Self::Search { 2 } else { 0 })?;
        let (outputs, args) = match self {
            Self::Quantize => {
                floating(first.dtype, "input")?;
                let (_, elements, bytes) = format.block();
                let shape = format.resized(first.shape(), [elements, bytes], "elements")?;
                (Output::new(DType::U8, &shape).alone(), Args::Quantize(format))
            }
            Self::Dequantize => {
                let dtype = floating(DType::from_code(request.int(1, "dtype")?)?, "result")?;
                (Output::new(dtype, &format.unpacked(first)?).alone(), Args::Dequantize(format))
            }
            Self::Linear => {
                let shape = linear_shape(inputs, &format.unpacked(&inputs[1])?)?;
                inputs.get(2).map(|bias| floating(bias.dtype, "bias")).transpose()?;
                (Output::new(floating(first.dtype, "input")?, &shape).alone(), Args::Linear(format))
            }
            Self::Search => {
                floating(inputs[1].dtype, "queries")?;
                let scores =
                    Output::new(DType::F32, &scores_shape(&format.unpacked(first)?, &inputs[1])?);
                (nearest(request, scores)?, Args::Search(format, Metric::of(request, 0)?))
            }
        };
        Ok(Plan { outputs, args: crate::Args::Quantized(args) })
    }
}

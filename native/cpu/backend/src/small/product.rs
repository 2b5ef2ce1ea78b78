//! The product of two float matrices or vectors, perhaps with a bias.

use bytemuck::{cast_slice, cast_slice_mut};
use tandem_base::{DType, Order};
use tandem_gemm::{Number, SmallProduct};
use tandem_ops::{Args, Operand, product};

use super::{MOST_INPUTS, Refusal, Side, Written};

pub enum Product {
    Single(SmallProduct<f32>),
    Double(SmallProduct<f64>),
}

impl Product {
    pub fn new(args: &Args, inputs: &[Operand], output: Written<'_>) -> Option<Self> {
        let is_linear = match args {
            Args::Product(product::Args::Mmul) => false,
            Args::Product(product::Args::Linear) => true,
            _ => return None,
        };
        let has_dense_bias = inputs.get(2).is_none_or(|bias| bias.layout.is_dense(Order::C));
        let is_plain = |input: &Operand| input.dtype == output.dtype && input.weak.is_none();
        if !has_dense_bias || !inputs.iter().all(is_plain) {
            return None;
        }
        let ([m, k], a) = as_rows(&inputs[0])?;
        let ([rows, columns], [down, across]) = as_rows(&inputs[1])?;
        // A weight, and a vector on the right, are given by their columns.
        let is_turned = is_linear || inputs[1].rank() == 1;
        let (n, b) = if is_turned { (rows, [across, down]) } else { (columns, [down, across]) };
        match output.dtype {
            DType::F32 => SmallProduct::new([m, k, n], [a, b]).map(Self::Single),
            DType::F64 => SmallProduct::new([m, k, n], [a, b]).map(Self::Double),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn run(&self, sides: [Side<'_>; MOST_INPUTS], out: &mut [u8]) -> Result<(), Refusal> {
        match self {
            Self::Single(product) => run(product, sides, out),
            Self::Double(product) => run(product, sides, out),
        }
    }
}

/// The sizes and strides of a matrix, or of a vector as one row.
fn as_rows(operand: &Operand) -> Option<([usize; 2], [isize; 2])> {
    match (operand.shape(), &operand.layout.strides[..]) {
        (&[rows, columns], &[down, across]) => Some(([rows, columns], [down, across])),
        (&[columns], &[across]) => Some(([1, columns], [0, across])),
        _ => None,
    }
}

#[inline(always)]
fn run<T: Number>(
    product: &SmallProduct<T>,
    sides: [Side<'_>; MOST_INPUTS],
    out: &mut [u8],
) -> Result<(), Refusal> {
    let [Side::Elements(a), Side::Elements(b), bias] = sides else { return Err(Refusal::Operands) };
    let bias = if let Side::Elements(bias) = bias { Some(cast_slice(bias)) } else { None };
    product.run(cast_slice(a), cast_slice(b), bias, cast_slice_mut(out));
    Ok(())
}

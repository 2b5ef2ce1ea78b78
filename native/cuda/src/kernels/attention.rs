//! Scaled dot-product attention, with a thread for each query.

use tandem_base::{DType, Layout, Order, Result};
use tandem_ops::Operand;
use tandem_ops::product::AttentionArgs;

use super::job::{Arguments, Job};
use super::map;
use super::tensor::{Tensor, widened};

/// The most features of a key or a value: they have to fit a thread's registers.
const MOST_FEATURES: usize = 128;

pub fn suits(inputs: &[Operand]) -> bool {
    inputs[1..3].iter().all(|input| input.shape().last() <= Some(&MOST_FEATURES))
        && inputs.iter().all(|input| input.weak.is_none())
}

/// The inputs are the query, the key, the value and perhaps a mask.
pub fn run(job: &Job<'_>, args: AttentionArgs, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let dtype = if out.dtype == DType::F64 { DType::F64 } else { DType::F32 };
    let floats = |input: &Tensor| match input.dtype == dtype {
        true => Ok(input.clone()),
        false => map::dense(job, input, dtype),
    };
    let (query, key, value) = (floats(&inputs[0])?, floats(&inputs[1])?, floats(&inputs[2])?);
    let ([queries, depth], [keys, width]) = (query.sides(), value.sides());
    let AttentionArgs { diagonal, scale, joins_heads } = args;
    let out = if joins_heads { split_heads(out, width) } else { out.clone() };
    let heads = &out.layout.shape[..out.layout.rank() - 2];
    let stretched = |tensor: &Tensor, sides: [usize; 2]| -> Result<Tensor> {
        Ok(tensor.with(tensor.layout.broadcast_to(&[heads, &sides].concat())?))
    };
    let (mask, masking) = match inputs.get(3) {
        None => (out.clone(), 0),
        Some(mask) => (stretched(mask, [queries, keys])?, 1 + usize::from(mask.dtype.is_float())),
    };
    let matrices = [
        stretched(&query, [queries, depth])?,
        stretched(&key, [keys, depth])?,
        stretched(&value, [keys, width])?,
        mask,
        out.clone(),
    ];
    let mut starts = matrices.each_ref().map(|matrix| matrix.layout.select(0..heads.len()));
    tandem_copy::coalesce(&mut starts);
    let mut arguments = Arguments::new(&[&starts]);
    for matrix in &matrices {
        let steps = [0, 1].map(|axis| matrix.layout.strides[heads.len() + axis] as usize);
        arguments = arguments.operands([matrix]).words(steps);
    }
    // They have few values, since each pair is a kernel to compile.
    let [most_depth, most_width] = [depth, width].map(|size| size.next_power_of_two().max(32));
    let diagonal = diagonal.map_or(keys, isize::cast_unsigned);
    job.launch(
        template!("attention"),
        format_args!(
            "#define DEPTH {most_depth}\n#define WIDTH {most_width}\ntypedef {} T;",
            widened(dtype)
        ),
        starts[0].length() * queries,
        arguments.words([queries, keys, depth, width, masking, diagonal]).float(scale),
    )
}

/// A dense `[..., l, heads × width]` as `[..., heads, l, width]`.
fn split_heads(out: &Tensor, width: usize) -> Tensor {
    let (rank, mut shape) = (out.layout.rank(), out.layout.shape.clone());
    shape[rank - 1] /= width;
    shape.push(width);
    let split = Layout { offset: out.layout.offset, ..Layout::dense(&shape, Order::C) };
    out.with(split.select((0..rank - 2).chain([rank - 1, rank - 2, rank])))
}

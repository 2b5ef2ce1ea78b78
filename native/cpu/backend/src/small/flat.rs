//! One elementwise loop over operands that have one dtype and lie alike, without gaps.

use tandem_base::{DType, Order, Scalar};
use tandem_ops::elementwise::{self, Row, Type, UniformLoop};
use tandem_ops::{Args, Operand};

use super::{MOST_INPUTS, Refusal, Side, Written};

pub struct Flat {
    row: &'static Row,
    kernel: UniformLoop,
    input: DType,
    length: usize,
    /// The bytes of each input that is a tensor, and of the output.
    bytes: [usize; 2],
    /// One less than the size of an element of each.
    masks: [usize; 2],
    /// Which input is a number, if either is.
    number: usize,
}

impl Flat {
    pub fn new(args: &Args, inputs: &[Operand], output: Written<'_>) -> Option<Self> {
        let &Args::Elementwise(elementwise::Args::Row { row, types }) = args else { return None };
        let (kernel, input) = row.uniform_loop_with(&types[..row.arity])?;
        let order =
            [Order::C, Order::F].into_iter().find(|&order| output.layout.is_dense(order))?;
        let lies_alike = |operand: &Operand| {
            operand.weak.is_some()
                || (operand.layout.shape == output.layout.shape && operand.layout.is_dense(order))
        };
        let length = output.layout.length();
        (kernel.output() == output.dtype && inputs.iter().all(lies_alike)).then_some(Self {
            row,
            kernel,
            input,
            length,
            bytes: [length * input.size(), length * output.dtype.size()],
            masks: [input.size() - 1, output.dtype.size() - 1],
            number: usize::from(inputs[0].weak.is_none()),
        })
    }

    #[inline(always)]
    pub fn run(&self, [a, b, _]: [Side<'_>; MOST_INPUTS], out: &mut [u8]) -> Result<(), Refusal> {
        assert!(out.len() == self.bytes[1] && is_aligned(out, self.masks[1]));
        let out = out.as_mut_ptr();
        let first = match a {
            Side::Output if self.bytes[0] == self.bytes[1] => tandem_map::Side::Elements(out),
            _ => self.start(a)?,
        };
        let second =
            if matches!(b, Side::Absent) && self.row.arity == 1 { first } else { self.start(b)? };
        // SAFETY: each side holds `length` aligned elements, and only the first can be the output.
        // A unary loop ignores the second.
        unsafe {
            tandem_map::run_uniform(self.kernel, self.input, [first, second], out, self.length)
        };
        Ok(())
    }

    #[inline(always)]
    fn start(&self, side: Side<'_>) -> Result<tandem_map::Side, Refusal> {
        match side {
            Side::Elements(bytes) => {
                assert!(bytes.len() == self.bytes[0] && is_aligned(bytes, self.masks[0]));
                Ok(tandem_map::Side::Elements(bytes.as_ptr()))
            }
            Side::Number(number) if self.takes(number) => Ok(tandem_map::Side::Number(number)),
            Side::Number(_) => Err(Refusal::Numbers),
            Side::Output | Side::Absent => Err(Refusal::Operands),
        }
    }

    /// Another number than the planned one might need another loop, or an error.
    #[inline(never)]
    fn takes(&self, number: Scalar) -> bool {
        let mut types = [Type::Strong(self.input); 2];
        types[self.number] = Type::Weak(number);
        self.row.uniform_loop_with(&types).is_some()
    }
}

#[inline(always)]
fn is_aligned(bytes: &[u8], mask: usize) -> bool {
    bytes.as_ptr().addr() & mask == 0
}

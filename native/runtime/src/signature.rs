//! The array of longs that a call is prepared from, as `Signature` in Java writes it.
//!
//! It is: op, flags; then four counted lists: inputs, outputs, integers, doubles' bits.
//! A tensor is: device id, dtype code, rank, shape, strides. A number is: its tag, its bits.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;
use tandem_base::{DType, Layout, Result, Scalar, error, shape};
use tandem_memory::Device;
use tandem_ops::{Op, Operand, Request, Writes};

use tandem_ops::frame::{
    ANY_OUTPUT_SHAPE, BY_VALUE, DEVICE_SHIFT, DOUBLE_TAG, LONG_TAG, PLAIN_KERNELS, TRAINING,
};

pub struct Signature {
    pub op: &'static Op,
    pub helpers: bool,
    training: bool,
    /// Whether results are computed apart, and then poured in C order into outputs of other shapes.
    pub reshapes: bool,
    pub by_value: bool,
    /// Where it runs if no operand decides.
    pub default_device: Device,
    /// The inputs, then the outputs that the caller gives. Between runs, each offset counts from
    /// the lowest element.
    pub operands: SmallVec<[Operand; 3]>,
    /// For each operand. A number is on the CPU.
    pub devices: SmallVec<[Device; 3]>,
    inputs: usize,
    ints: SmallVec<[i64; 4]>,
    floats: SmallVec<[f64; 2]>,
}

impl Signature {
    #[inline]
    pub fn parse(words: &[i64]) -> Result<Self> {
        let mut reader = Reader(words);
        let (op, flags) = (tandem_ops::by_id(reader.word()?)?, reader.word()?);
        let (mut operands, mut devices) = (SmallVec::new(), SmallVec::new());
        let mut inputs = 0;
        for is_input in [true, false] {
            inputs = operands.len();
            for _ in 0..reader.word()? {
                let (first, second) = (reader.word()?, reader.word()?);
                let weak = number(first, second).filter(|_| is_input);
                let (device, dtype, layout) = match weak {
                    Some(number) => (Device::Cpu, number.dtype(), Layout::default()),
                    None => {
                        (Device::from_id(first)?, DType::from_code(second)?, reader.geometry()?)
                    }
                };
                operands.push(Operand { dtype, layout, weak });
                devices.push(device);
            }
        }
        Ok(Self {
            op,
            helpers: flags & PLAIN_KERNELS == 0,
            training: flags & TRAINING != 0,
            reshapes: flags & ANY_OUTPUT_SHAPE != 0 && op.writes != Writes::Update,
            by_value: flags & BY_VALUE != 0,
            default_device: Device::from_id((flags >> DEVICE_SHIFT) - 1)?,
            operands,
            devices,
            inputs,
            ints: SmallVec::from_slice(reader.counted()?),
            floats: SmallVec::from_slice(bytemuck::cast_slice(reader.counted()?)),
        })
    }

    #[inline]
    pub fn inputs(&self) -> &[Operand] {
        &self.operands[..self.inputs]
    }

    #[inline]
    pub fn outputs(&self) -> &[Operand] {
        &self.operands[self.inputs..]
    }

    #[inline]
    pub fn request(&self) -> Request<'_> {
        Request {
            inputs: self.inputs(),
            destination: self.outputs().first().filter(|_| !self.reshapes),
            outputs: self.outputs(),
            ints: &self.ints,
            floats: &self.floats,
            training: self.training,
        }
    }

    /// All but its operands and its floats, which choose no kernel.
    pub fn hash_arguments(&self, hasher: &mut impl Hasher) {
        (self.op.name, self.helpers, self.training, &self.ints).hash(hasher);
    }

    /// Puts the op and its inputs before an error's message.
    #[cold]
    pub fn describe(&self, error: tandem_base::Error) -> tandem_base::Error {
        const SHOWN: usize = 6;
        let mut shown: Vec<_> = self.inputs().iter().take(SHOWN).map(Operand::to_string).collect();
        shown.extend((self.inputs > SHOWN).then(|| "...".to_owned()));
        error.within(format_args!("{}({})", self.op.name, shown.join(", ")))
    }
}

/// The number that a tag and its bits stand for, if `tag` is one.
#[inline(always)]
pub fn number(tag: i64, bits: i64) -> Option<Scalar> {
    match tag {
        LONG_TAG => Some(Scalar::Int(bits)),
        DOUBLE_TAG => Some(Scalar::Float(f64::from_bits(bits as u64))),
        _ => None,
    }
}

/// Reads a layout that stands alone: offset, rank, shape, strides.
pub fn parse_layout(words: &[i64]) -> Result<Layout> {
    let mut reader = Reader(words);
    let offset = reader.word()? as usize;
    Ok(Layout { offset, ..reader.geometry()? })
}

pub(crate) struct Reader<'a>(pub &'a [i64]);

impl<'a> Reader<'a> {
    #[inline]
    fn words(&mut self, count: usize) -> Result<&'a [i64]> {
        self.0.split_off(..count).ok_or_else(|| error!(Argument, "the signature is cut short"))
    }

    #[inline]
    pub fn word(&mut self) -> Result<i64> {
        Ok(self.words(1)?[0])
    }

    #[inline]
    pub fn counted(&mut self) -> Result<&'a [i64]> {
        let count = self.word()?;
        self.words(count as usize)
    }

    /// A shape and its strides, at the offset that puts the lowest element at 0.
    #[inline]
    fn geometry(&mut self) -> Result<Layout> {
        let shape = shape::parse(self.counted()?)?;
        let strides: &[isize] = bytemuck::cast_slice(self.words(shape.len())?);
        let below = |(&size, &stride): (&usize, &isize)| {
            size.saturating_sub(1).saturating_mul(stride.min(0).unsigned_abs())
        };
        let offset = shape.iter().zip(strides).map(below).fold(0, usize::saturating_add);
        Ok(Layout { shape, strides: strides.into(), offset })
    }
}

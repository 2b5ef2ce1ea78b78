//! The one array of longs that carries an op across the boundary, as `Call` in Java writes it.
//!
//! A call is: op, flags, policy; then four counted lists: inputs, outputs, integers, doubles' bits.
//! A tensor is: device id, handle, layout. A number is: its tag, its bits.
//! A layout is: offset, rank, shape, strides.

use smallvec::SmallVec;
use tandem_base::{Layout, Result, Scalar, error, shape};
use tandem_memory::Device;
use tandem_ops::Op;

pub(crate) const LONG_TAG: i64 = -2;
pub(crate) const DOUBLE_TAG: i64 = -3;

const PLAIN_KERNELS: i64 = 1;
const TRAINING: i64 = 2;
const ANY_OUTPUT_SHAPE: i64 = 4;

pub struct Tensor {
    pub device: Device,
    pub handle: i64,
    pub layout: Layout,
}

pub enum Input {
    Tensor(Tensor),
    Number(Scalar),
}

pub struct Call<'a> {
    pub op: &'static Op,
    pub helpers: bool,
    pub training: bool,
    /// An output may have any shape with the planned number of elements.
    pub any_output_shape: bool,
    pub policy: i64,
    pub inputs: SmallVec<[Input; 2]>,
    pub outputs: SmallVec<[Tensor; 1]>,
    pub ints: &'a [i64],
    pub floats: &'a [f64],
}

impl<'a> Call<'a> {
    pub fn parse(words: &'a [i64]) -> Result<Self> {
        let mut reader = Reader(words);
        let (op, flags, policy) = (reader.word()?, reader.word()?, reader.word()?);
        let mut call = Self {
            op: tandem_ops::by_id(op)?,
            helpers: flags & PLAIN_KERNELS == 0,
            training: flags & TRAINING != 0,
            any_output_shape: flags & ANY_OUTPUT_SHAPE != 0,
            policy,
            inputs: SmallVec::new(),
            outputs: SmallVec::new(),
            ints: &[],
            floats: &[],
        };
        for _ in 0..reader.word()? {
            call.inputs.push(match reader.word()? {
                LONG_TAG => Input::Number(Scalar::Int(reader.word()?)),
                DOUBLE_TAG => Input::Number(Scalar::Float(f64::from_bits(reader.word()? as u64))),
                device => Input::Tensor(reader.tensor(device)?),
            });
        }
        for _ in 0..reader.word()? {
            let device = reader.word()?;
            call.outputs.push(reader.tensor(device)?);
        }
        call.ints = reader.counted()?;
        call.floats = bytemuck::cast_slice(reader.counted()?);
        Ok(call)
    }
}

/// Reads a layout that stands alone.
pub fn parse_layout(words: &[i64]) -> Result<Layout> {
    Reader(words).layout()
}

struct Reader<'a>(&'a [i64]);

impl<'a> Reader<'a> {
    #[inline]
    fn words(&mut self, count: usize) -> Result<&'a [i64]> {
        self.0.split_off(..count).ok_or_else(|| error!(Argument, "the call's frame is cut short"))
    }

    #[inline]
    fn word(&mut self) -> Result<i64> {
        Ok(self.words(1)?[0])
    }

    #[inline]
    fn counted(&mut self) -> Result<&'a [i64]> {
        let count = self.word()?;
        self.words(count as usize)
    }

    #[inline]
    fn tensor(&mut self, device: i64) -> Result<Tensor> {
        Ok(Tensor {
            device: Device::from_id(device)?,
            handle: self.word()?,
            layout: self.layout()?,
        })
    }

    #[inline]
    fn layout(&mut self) -> Result<Layout> {
        let offset = self.word()? as usize;
        let shape = shape::parse(self.counted()?)?;
        let strides = bytemuck::cast_slice::<i64, isize>(self.words(shape.len())?).into();
        Ok(Layout { shape, strides, offset })
    }
}

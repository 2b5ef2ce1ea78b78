//! Tensors as the vectors and dense lines that the sorting and indexing kernels read.

use smallvec::SmallVec;
use tandem_base::{DType, Layout, Order, Result, Scalar};

use super::job::{Arguments, Grid, Job};
use super::map;
use super::replay::WIDEST_PACK;
use super::tensor::{Tensor, stored};
use crate::launch::BLOCK;

/// Below this many elements, a kernel for their very dtype is not worth compiling.
pub const LONG: usize = 1 << 15;

/// A tensor's elements in C order, as the template's `Vector`.
pub struct Vector(pub Tensor);

impl Vector {
    pub fn of(job: &Job<'_>, tensor: &Tensor) -> Result<Self> {
        let rank = tensor.layout.rank();
        if tensor.length() < LONG {
            return joined(job, tensor, rank).map(Self);
        }
        joined(job, &contiguous(job, tensor, tensor.dtype)?, rank).map(Self)
    }

    pub fn is_long(&self) -> bool {
        self.0.length() >= LONG
    }

    /// Defines the types that `vector.cu` takes.
    pub fn types(&self, compared: &str) -> String {
        let known = if self.is_long() { stored(self.0.dtype) } else { "void" };
        format!("typedef {known} S; typedef {compared} T;")
    }

    pub fn add_to(&self, arguments: Arguments) -> Arguments {
        arguments.operands([&self.0]).words([self.0.length(), self.0.layout.strides[0] as usize])
    }
}

/// With the first `axes` as one, in a copy if no stride steps through them.
pub fn joined(job: &Job<'_>, tensor: &Tensor, axes: usize) -> Result<Tensor> {
    let mut leading = [tensor.layout.select(0..axes)];
    tandem_copy::coalesce(&mut leading);
    let [leading] = leading;
    if leading.rank() > 1 && leading.length() > 0 {
        return joined(job, &map::dense(job, tensor, tensor.dtype)?, axes);
    }
    let mut layout = tensor.layout.select(axes..tensor.layout.rank());
    layout.shape.insert(0, leading.length());
    layout.strides.insert(0, leading.strides.first().copied().unwrap_or(1));
    Ok(tensor.with(layout))
}

/// `tensor` if it is C-contiguous and has `dtype`, or else such a copy.
pub fn contiguous(job: &Job<'_>, tensor: &Tensor, dtype: DType) -> Result<Tensor> {
    if tensor.dtype == dtype && tensor.layout.is_dense(Order::C) && !tensor.is_number() {
        return Ok(tensor.with(Layout {
            offset: tensor.layout.offset,
            ..Layout::dense(&tensor.layout.shape, Order::C)
        }));
    }
    map::dense(job, tensor, dtype)
}

/// With `axis` moved to the end.
pub fn along(tensor: &Tensor, axis: usize) -> Tensor {
    let others = (0..tensor.layout.rank()).filter(|&other| other != axis);
    tensor.with(tensor.layout.select(others.chain([axis])))
}

/// The count and the length of the lines along the last axis.
pub fn lines_of(tensor: &Tensor) -> [usize; 2] {
    let (&length, others) = tensor.layout.shape.split_last().expect("lines have an axis");
    [others.iter().product(), length]
}

/// The elements in a vector load, or 1 unless the lines along the last axis are whole aligned packs.
pub fn pack_of(lines: &Tensor) -> usize {
    let pack = WIDEST_PACK / lines.dtype.size();
    let mut axes = lines.layout.axes().rev();
    let is_whole = axes.next().is_some_and(|(size, stride)| stride == 1 && size % pack == 0)
        && axes.all(|(size, stride)| size == 1 || stride % pack as isize == 0);
    if is_whole && lines.is_aligned_to(WIDEST_PACK) { pack } else { 1 }
}

/// Stands for an operand that a kernel is not given. Its address is 0.
pub fn absent() -> Tensor {
    Tensor::number(Scalar::Int(0))
}

pub fn clear(job: &Job<'_>, tensor: &Tensor) -> Result<()> {
    map::copy(job, &absent(), tensor)
}

pub fn zeros(job: &Job<'_>, dtype: DType, length: usize) -> Result<Tensor> {
    let zeros = job.temporary(dtype, &[length])?;
    clear(job, &zeros).map(|()| zeros)
}

/// The narrower dtype that holds positions up to `size`.
pub fn position_type(size: usize) -> DType {
    if size <= i32::MAX as usize { DType::I32 } else { DType::I64 }
}

/// That many blocks of the usual size.
pub fn blocks(blocks: usize) -> Grid {
    Grid { blocks, threads: BLOCK, shared_bytes: 0 }
}

/// Lines that are cut so that their chunks, with a block each, keep the device busy.
#[derive(Clone, Copy)]
pub struct Chunks {
    pub lines: usize,
    pub length: usize,
    pub splits: usize,
    pub chunk: usize,
}

impl Chunks {
    /// A chunk is a multiple of `least`, and short enough to be counted in 32 bits.
    pub fn new(job: &Job<'_>, [lines, length]: [usize; 2], least: usize) -> Self {
        let wanted = (2 * job.device.width() / BLOCK / lines.max(1)).max(1);
        let chunk = length.div_ceil(wanted).clamp(1, 1 << 31).next_multiple_of(least);
        Self { lines, length, splits: length.div_ceil(chunk).max(1), chunk }
    }

    pub fn grid(self) -> Grid {
        blocks(self.lines * self.splits)
    }

    pub fn words(self) -> [usize; 3] {
        [self.length, self.splits, self.chunk]
    }

    /// Calls `launch` with the `Chunks` of `compact.cu`, for each launch that numbering takes.
    pub fn compact(
        self,
        job: &Job<'_>,
        classes: usize,
        launch: impl Fn(Arguments) -> Result<()>,
    ) -> Result<()> {
        if self.splits == 1 {
            return launch(self.arguments(&absent(), false));
        }
        let counts = job.temporary(DType::I64, &[self.lines, self.splits, classes])?;
        launch(self.arguments(&counts, true))?;
        launch(self.arguments(&counts, false))
    }

    pub fn arguments(self, counts: &Tensor, is_counting: bool) -> Arguments {
        Arguments::default().operands([counts]).words(self.words()).words([is_counting.into()])
    }
}

/// With each number copied to the device, for kernels that read only memory.
pub fn in_memory(job: &Job<'_>, inputs: &[Tensor]) -> Result<SmallVec<[Tensor; 3]>> {
    let held = |x: &Tensor| if x.is_number() { map::dense(job, x, x.dtype) } else { Ok(x.clone()) };
    inputs.iter().map(held).collect()
}

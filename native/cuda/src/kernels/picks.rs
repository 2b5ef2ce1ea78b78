//! Which elements of a table some indices mean, and the check of their positions.

use smallvec::SmallVec;
use tandem_base::{DType, Error, Kind, Layout, Order, Result, Shape};
use tandem_ops::indexing::{Picking, Selection};

use super::job::{Arguments, Job};
use super::replay::WIDEST_PACK;
use super::tensor::Tensor;

/// The indices that one launch merges, so that its arguments have room for any rank.
const MERGED: usize = 4;

/// An index and the axis that it picks from, as the template's `Picker`.
#[derive(Clone)]
pub struct Picker {
    /// It has the selection's shape.
    pub index: Tensor,
    pub size: usize,
    pub stride: isize,
    from_end: bool,
    /// What a bad position is reported with: the index's number from 1, or 0 for no report.
    cause: usize,
}

impl Picker {
    pub fn add_to(&self, arguments: Arguments, stride: isize) -> Arguments {
        // A uint64 above 2^63 reads as a negative number, and must not count from the end.
        let lowest = if self.from_end && self.is_signed() { self.size.wrapping_neg() } else { 0 };
        arguments.operands([&self.index]).words([lowest, self.size, stride as usize, self.cause])
    }

    fn is_signed(&self) -> bool {
        self.index.dtype.kind() == Kind::Signed
    }
}

pub struct Picks {
    /// It has the selection's shape, with a stride of 0 on the axes that positions decide.
    pub table: Tensor,
    pub pickers: SmallVec<[Picker; 2]>,
    /// The first axis that is picked from.
    axis: usize,
}

impl Picks {
    pub fn new(selection: &Selection, table: &Tensor, indices: &[Tensor]) -> Result<Self> {
        let &Selection { picking, axis, ref shape } = selection;
        let (end, rank) = (axis + indices.len(), table.layout.rank());
        let mut own = table.layout.select((0..axis).chain(end..rank));
        while own.rank() < shape.len() {
            own.shape.insert(axis, 1);
            own.strides.insert(axis, 0);
        }
        let after = if picking == Picking::AlongAxis { 0 } else { rank - end };
        let picker = |((index, (size, stride)), cause): ((&Tensor, _), _)| {
            let index = (0..after).fold(index.clone(), |x, _| x.expanded(x.layout.rank()));
            let index = index.with(index.layout.broadcast_to(shape)?);
            // Nothing checks the strides of an empty table, or of an axis of size 1.
            let stride = if size > 1 && table.length() > 0 { stride } else { 0 };
            Ok(Picker { index, size, stride, from_end: picking != Picking::Ids, cause })
        };
        let pickers = indices.iter().zip(table.layout.axes().skip(axis)).zip(1..).map(picker);
        let pickers = pickers.collect::<Result<_>>()?;
        Ok(Self { table: table.with(own.broadcast_to(shape)?), pickers, axis })
    }

    /// A negative position is then a bad one.
    pub fn only_from_start(mut self) -> Self {
        self.pickers.iter_mut().for_each(|picker| picker.from_end = false);
        self
    }

    /// For positions that a kernel made. A bad one is still passed over.
    pub fn unreported(mut self) -> Self {
        self.pickers.iter_mut().for_each(|picker| picker.cause = 0);
        self
    }

    /// Whether positions may differ along an axis of the selection.
    pub fn varies(&self, axis: usize) -> bool {
        self.table.layout.shape[axis] != 1
            && self.pickers.iter().any(|picker| picker.index.layout.strides[axis] != 0)
    }

    pub fn varying_axes(&self) -> Shape {
        (0..self.table.layout.rank()).filter(|&axis| self.varies(axis)).collect()
    }

    /// Runs `work` with the status that its kernels report a bad position to.
    pub fn checked(&self, job: &Job<'_>, work: impl FnOnce(usize) -> Result<()>) -> Result<()> {
        let axes: SmallVec<[_; 2]> = self
            .pickers
            .iter()
            .zip(self.axis..)
            .map(|(x, axis)| (x.is_signed(), axis, x.size))
            .collect();
        let explain = move |cause: usize, position| {
            let (signed, axis, size) = axes[cause - 1];
            Error::outside_axis(position, signed, axis, size)
        };
        job.check(explain, work)
    }

    /// Checks all positions, and turns each set of them into one key, of the dtype that `key_type`
    /// gives for their bound. The keys are dense over `axes`, which include all that vary.
    ///
    /// They come with a table in which they pick the same elements. A bad position's key is their bound.
    pub fn merged(
        &self,
        job: &Job<'_>,
        axes: &[usize],
        key_type: impl FnOnce(usize) -> DType,
        status: usize,
    ) -> Result<(Tensor, Picker)> {
        let strides = self.pickers.iter().map(|picker| picker.stride.unsigned_abs());
        let unit = strides.fold(0, common_divisor).max(1) as isize;
        let reaches = self.pickers.iter().map(|x| x.stride / unit * (x.size as isize - 1));
        let start = -reaches.clone().filter(|&reach| reach < 0).sum::<isize>();
        let size = 1 + reaches.map(isize::unsigned_abs).sum::<usize>();
        let (dtype, shape) = (key_type(size), self.table.layout.select(axes.iter().copied()).shape);
        let mut layout = self.table.layout.clone();
        layout.offset = 0;
        layout.strides.fill(0);
        for (&axis, stride) in axes.iter().zip(Layout::dense(&shape, Order::C).strides) {
            layout.strides[axis] = stride;
        }
        let mut merged = None::<Picker>;
        for group in self.pickers.chunks(MERGED) {
            let (keys, group) = (job.temporary(dtype, &shape)?, || group.iter().chain(&merged));
            let mut walk: SmallVec<[_; 2]> =
                group().map(|picker| picker.index.layout.select(axes.iter().copied())).collect();
            tandem_copy::coalesce(&mut walk);
            let arguments = group().fold(Arguments::new(&[&walk]), |arguments, picker| {
                picker.add_to(arguments, picker.stride / unit)
            });
            let start = if merged.is_none() { start as usize } else { 0 };
            job.launch(
                template!("keys", "picker"),
                format_args!("#define PICKERS {}", walk.len()),
                keys.length(),
                arguments.operands([&keys]).words([
                    status,
                    start,
                    size,
                    (dtype.size() == 8).into(),
                ]),
            )?;
            let index = keys.with(layout.clone());
            merged = Some(Picker { index, size, stride: unit, from_end: false, cause: 0 });
        }
        let mut table = self.table.clone();
        table.layout.offset = table.layout.offset.wrapping_add_signed(-start * unit);
        Ok((table, merged.expect("there is an index")))
    }
}

fn common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

/// The most elements that can move as one between `tensors`, whose coalesced `layouts` come first.
/// The other layouts are of positions, and `steps` are further strides in the tensors.
pub fn widest_pack(tensors: &[&Tensor], layouts: &[Layout], steps: &[isize]) -> usize {
    let (moved, positions) = layouts.split_at(tensors.len());
    let Some(last) = layouts[0].rank().checked_sub(1) else { return 1 };
    if moved.iter().any(|x| x.strides[last] != 1) || positions.iter().any(|x| x.strides[last] != 0)
    {
        return 1;
    }
    let (size, strides) = (tensors[0].dtype.size(), moved.iter().flat_map(|x| &x.strides[..last]));
    let all = strides.chain(steps).fold(moved[0].shape[last], |all, &step| all | step as usize);
    let mut pack = 1 << (all | (WIDEST_PACK / size)).trailing_zeros();
    while pack > 1 && !tensors.iter().all(|tensor| tensor.is_aligned_to(pack * size)) {
        pack /= 2;
    }
    pack
}

/// Has each position of `layouts` stand for `pack` along the last axis.
pub fn pack_layouts(layouts: &mut [Layout], pack: usize) {
    for layout in layouts {
        if let Some((size, stride)) = layout.shape.last_mut().zip(layout.strides.last_mut()) {
            (*size, *stride) = (*size / pack, *stride * pack as isize);
        }
    }
}

/// Some bytes that move unchanged, as a pack of words. Few kernels then serve all dtypes.
#[derive(Clone, Copy)]
pub struct Words {
    element: usize,
    word: usize,
    count: usize,
}

impl Words {
    pub fn new(dtype: DType, pack: usize) -> Self {
        let bytes = dtype.size() * pack;
        Self { element: dtype.size(), word: bytes.min(4), count: bytes.div_ceil(4) }
    }

    /// Defines S and N.
    pub fn types(self) -> String {
        format!("typedef u{} S; constexpr int N = {};", 8 * self.word, self.count)
    }

    /// A stride in elements as one in words.
    pub fn stride(self, stride: isize) -> isize {
        stride * self.element as isize / self.word as isize
    }
}

//! The axes that several operands share, in a form that is cheap to build and to simplify.

use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut, Range};

use tandem_base::shape::MAX_RANK;
use tandem_base::{Layout, Result};

/// One axis, with its stride in each of `N` operands.
#[derive(Clone, Copy, Debug)]
pub struct Axis<const N: usize> {
    pub size: usize,
    pub strides: [isize; N],
}

impl<const N: usize> Axis<N> {
    /// What stands in for an axis that is not there.
    pub const UNIT: Self = Self { size: 1, strides: [0; N] };

    /// It wraps because nothing checks the strides of an empty layout.
    #[inline(always)]
    fn advance(&self, offsets: [isize; N], steps: usize) -> [isize; N] {
        std::array::from_fn(|i| offsets[i].wrapping_add(self.strides[i].wrapping_mul(steps as _)))
    }
}

/// The layouts of `N` operands of one shape, outermost axis first.
///
/// It is large, so build it where it is used, and lend it.
pub struct Axes<const N: usize> {
    pub offsets: [isize; N],
    rank: usize,
    axes: [MaybeUninit<Axis<N>>; MAX_RANK],
}

impl<const N: usize> Axes<N> {
    /// A single element of each operand.
    #[inline(always)]
    pub fn new(offsets: [isize; N]) -> Self {
        Self { offsets, rank: 0, axes: [const { MaybeUninit::uninit() }; MAX_RANK] }
    }

    /// Adds an innermost axis, unless its size is 1.
    #[inline(always)]
    pub fn push(&mut self, size: usize, strides: [isize; N]) {
        if size != 1 {
            self.axes[self.rank].write(Axis { size, strides });
            self.rank += 1;
        }
    }

    /// Takes the innermost axis off.
    #[inline(always)]
    pub fn pop(&mut self) -> Axis<N> {
        let last = self.innermost();
        self.rank = self.rank.saturating_sub(1);
        last
    }

    #[inline(always)]
    pub fn innermost(&self) -> Axis<N> {
        self.last().copied().unwrap_or(Axis::UNIT)
    }

    /// The number of elements.
    #[inline(always)]
    pub fn length(&self) -> usize {
        length(self)
    }

    /// Gives `operand` the strides of a C-ordered tensor.
    #[inline(always)]
    pub fn make_dense(&mut self, operand: usize) {
        let mut step = 1;
        for axis in self.iter_mut().rev() {
            axis.strides[operand] = step as isize;
            step *= axis.size;
        }
    }

    /// Flips and reorders axes so that the first operand runs forward through memory in C order.
    #[inline(always)]
    pub fn sort(&mut self) {
        let mut offsets = self.offsets;
        for axis in self.iter_mut().filter(|axis| axis.strides[0] < 0) {
            offsets = axis.advance(offsets, axis.size.wrapping_sub(1));
            axis.strides = axis.strides.map(isize::wrapping_neg);
        }
        self.offsets = offsets;
        self.sort_by_width(|axis| axis.strides[0].unsigned_abs());
    }

    /// Puts the widest axis first. Equally wide ones keep their order.
    #[inline(always)]
    pub fn sort_by_width(&mut self, width: impl Fn(&Axis<N>) -> usize) {
        let axes = &mut **self;
        for mut at in 1..axes.len() {
            while at > 0 && width(&axes[at - 1]) < width(&axes[at]) {
                axes.swap(at - 1, at);
                at -= 1;
            }
        }
    }

    /// Merges neighbours that every operand steps through as one. The C order is kept.
    #[inline(always)]
    pub fn coalesce(&mut self) {
        let axes = &mut **self;
        let mut kept = axes.len().min(1);
        for i in 1..axes.len() {
            let (inner, outer) = (axes[i], &mut axes[kept - 1]);
            let reach = inner.advance([0; N], inner.size);
            if (0..N).all(|operand| outer.strides[operand] == reach[operand]) {
                *outer = Axis { size: outer.size * inner.size, ..inner };
            } else {
                axes[kept] = inner;
                kept += 1;
            }
        }
        self.rank = kept;
    }

    /// The same axes, with only the positions in `range` on one of them.
    pub fn narrowed(&self, axis: usize, range: Range<usize>) -> Self {
        let mut part = Self::new(self[axis].advance(self.offsets, range.start));
        for (i, whole) in self.iter().enumerate() {
            part.push(if i == axis { range.len() } else { whole.size }, whole.strides);
        }
        part
    }

    pub fn layout(&self, operand: usize) -> Layout {
        let (shape, strides) = self.iter().map(|axis| (axis.size, axis.strides[operand])).unzip();
        Layout { shape, strides, offset: self.offsets[operand] as usize }
    }

    /// The offsets of the element at a C-order position.
    #[inline(always)]
    pub fn offsets_at(&self, position: usize) -> [isize; N] {
        locate(self, self.offsets, position)
    }

    /// Calls `work` with the offsets of the elements whose C-order positions are in `range`.
    #[inline(always)]
    pub fn visit(&self, range: Range<usize>, work: impl FnMut([isize; N])) {
        visit(self, self.offsets, range, work);
    }

    /// Calls `work(offsets, rows, columns)` on each plane of the two innermost axes, in C order.
    #[inline(always)]
    pub fn visit_planes(&self, mut work: impl FnMut([isize; N], &Axis<N>, &Axis<N>)) {
        let (outer, rows, columns) = match &**self {
            [] => (&[][..], &Axis::UNIT, &Axis::UNIT),
            [columns] => (&[][..], &Axis::UNIT, columns),
            [outer @ .., rows, columns] => (outer, rows, columns),
        };
        visit(outer, self.offsets, 0..length(outer), |offsets| work(offsets, rows, columns));
    }
}

#[inline(always)]
fn length<const N: usize>(axes: &[Axis<N>]) -> usize {
    match axes {
        [] => 1,
        [only] => only.size,
        _ => axes.iter().map(|axis| axis.size).product(),
    }
}

#[inline(always)]
fn locate<const N: usize>(
    axes: &[Axis<N>],
    mut offsets: [isize; N],
    mut position: usize,
) -> [isize; N] {
    for axis in axes.iter().rev() {
        if position < axis.size {
            return axis.advance(offsets, position);
        }
        offsets = axis.advance(offsets, position % axis.size);
        position /= axis.size;
    }
    offsets
}

#[inline(always)]
fn visit<const N: usize>(
    axes: &[Axis<N>],
    first: [isize; N],
    range: Range<usize>,
    mut work: impl FnMut([isize; N]),
) {
    let last = axes.last().unwrap_or(&Axis::UNIT);
    let (mut offsets, mut left) = (first, last.size);
    if range.start > 0 && !range.is_empty() {
        (offsets, left) = (locate(axes, first, range.start), left - range.start % last.size);
    }
    for position in range {
        if left == 0 {
            (offsets, left) = (locate(axes, first, position), last.size);
        }
        work(offsets);
        (offsets, left) = (last.advance(offsets, 1), left - 1);
    }
}

impl<const N: usize> Deref for Axes<N> {
    type Target = [Axis<N>];

    #[inline(always)]
    fn deref(&self) -> &[Axis<N>] {
        // SAFETY: `push` has written the first `rank` axes.
        unsafe { std::slice::from_raw_parts(self.axes.as_ptr().cast(), self.rank) }
    }
}

impl<const N: usize> DerefMut for Axes<N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Axis<N>] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.axes.as_mut_ptr().cast(), self.rank) }
    }
}

/// The strides of [`Layout::broadcast_to`], without the cost of a layout.
#[inline(always)]
pub fn broadcast_strides(
    layout: &Layout,
    shape: &[usize],
) -> Result<impl Fn(usize) -> isize + Copy> {
    let (sizes, strides) = (&layout.shape[..], &layout.strides[..]);
    let fits = |(&own, &size): (&usize, &usize)| own == size || own == 1;
    if sizes.len() > shape.len() || !sizes.iter().rev().zip(shape.iter().rev()).all(fits) {
        layout.broadcast_to(shape)?;
    }
    let added = shape.len() - sizes.len();
    Ok(move |axis: usize| match sizes.get(axis.wrapping_sub(added)) {
        None | Some(1) => 0,
        Some(_) => strides[axis - added],
    })
}

//! An op's operands, each in its own buffer or in a temporary that stands in for it.

use std::ops::Range;

use tandem_base::view::{View, ViewMut};
use tandem_base::{Layout, Order, Result, shape};
use tandem_memory::{
    Access, Array, Blank, Checks, Claim, Device, FileId, InteropDataBuffer, Scratchpad, Space,
};
use tandem_ops::{Operand, Output};
use tandem_slots::ThreadLock;

use crate::buffers;
use crate::handles::BUFFERS;
use crate::staging::{Staged, copy};

pub enum Source<'a> {
    Number(i64),
    Float(f64),
    Buffer(Claim<'a>),
    Staged(Box<Staged>),
}

impl<'a> Source<'a> {
    /// The elements where `pad`'s device can read them. An operand on the CPU keeps no special
    /// side, and a shared one is read from the side that its other owner writes.
    #[inline(always)]
    pub fn of(
        buffer: &'a InteropDataBuffer,
        operand: &Operand,
        home: Device,
        pad: Scratchpad<'_>,
    ) -> Result<Self> {
        let device = pad.space.device();
        let unshared = if home == device { device } else { Device::Cpu };
        let holder = buffer.shared_on(device, false).unwrap_or(unshared);
        let claim = buffer.claim_as(operand.dtype, holder, Access::Read)?;
        claim.check(&operand.layout)?;
        if holder == device {
            return Ok(Self::Buffer(claim));
        }
        Self::copy_of(&claim, operand, holder.space(), pad)
    }

    /// Copies the operand from its side in `near` to a temporary in `pad`.
    pub fn copy_of(
        claim: &Claim<'_>,
        operand: &Operand,
        near: Space,
        pad: Scratchpad<'_>,
    ) -> Result<Self> {
        let staged = Staged::copy_of(&claim.view(operand.layout.clone())?, near, pad);
        claim.check(&operand.layout).and(staged).map(|staged| Self::Staged(Box::new(staged)))
    }

    #[inline]
    pub fn view(&self, operand: &Operand) -> Result<View<'_>> {
        match self {
            Self::Number(value) => View::of(std::slice::from_ref(value), Layout::default()),
            Self::Float(value) => View::of(std::slice::from_ref(value), Layout::default()),
            Self::Buffer(claim) => claim.view(operand.layout.clone()),
            Self::Staged(staged) => staged.view(),
        }
    }

    /// Fails if what the kernel read was not the operand's.
    #[inline]
    pub fn check(&self, operand: &Operand) -> Result<()> {
        if let Self::Buffer(claim) = self { claim.check(&operand.layout) } else { Ok(()) }
    }
}

/// The addresses of the inputs' buffers, as sorted ranges that are apart.
pub struct Extents(Vec<Range<usize>>);

impl Extents {
    pub fn of(sources: &[Source<'_>]) -> Self {
        let extent = |source: &Source<'_>| match source {
            Source::Buffer(claim) => Some(claim.extent()),
            _ => None,
        };
        let mut all: Vec<_> = sources.iter().filter_map(extent).collect();
        all.sort_unstable_by_key(|range| range.start);
        all.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            kept.end = kept.end.max(if joins { next.end } else { 0 });
            joins
        });
        Self(all)
    }
}

/// A tensor of the caller's that an op writes.
pub struct Destination<'a> {
    claim: Claim<'a>,
    operand: &'a Operand,
    /// For a buffer that is shared in this other space: what the op writes in its place.
    staged: Option<Box<(Staged, Space)>>,
}

impl<'a> Destination<'a> {
    #[inline]
    pub fn of(
        buffer: &'a InteropDataBuffer,
        operand: &'a Operand,
        access: Access,
        pad: Scratchpad<'_>,
    ) -> Result<Self> {
        let device = pad.space.device();
        let holder = buffer.shared_on(device, true).unwrap_or(device);
        let claim = buffer.claim_as(operand.dtype, holder, access)?;
        claim.check(&operand.layout)?;
        let mut staged = None;
        if holder != device {
            let stage = if access == Access::Update { Staged::copy_of } else { Staged::blank };
            let near = holder.space();
            staged =
                Some(Box::new((stage(&claim.view(operand.layout.clone())?, near, pad)?, near)));
        }
        Ok(Self { claim, operand, staged })
    }

    /// False only if it [`endangers`](Self::endangers) none of the inputs.
    pub fn may_meet(&self, Extents(inputs): &Extents) -> bool {
        let own = self.claim.extent();
        let next = inputs.partition_point(|input| input.end <= own.start);
        self.claim.is_mapped() || inputs.get(next).is_some_and(|input| overlap(input, &own))
    }

    /// Whether a kernel that writes here could overwrite an element of `input` before it has read
    /// it. An `elementwise` one reads each element before it writes the same one.
    #[inline]
    pub fn endangers(&self, claim: &Claim<'_>, input: &Operand, elementwise: bool) -> Result<bool> {
        if self.staged.is_some() || self.claim.is_apart_from(claim) {
            return Ok(false);
        }
        let (read, written) =
            (Footprint::of(claim, input)?, Footprint::of(&self.claim, self.operand)?);
        Ok(read.may_overlap(&written) && !(elementwise && read.coincides(&written)))
    }

    #[inline(always)]
    fn view_mut(&mut self) -> Result<ViewMut<'_>> {
        match &mut self.staged {
            Some(staged) => staged.0.view_mut(),
            None => self.claim.view_mut(self.operand.layout.clone()),
        }
    }

    #[inline]
    fn commit(mut self, pad: Scratchpad<'_>) -> Result<()> {
        let layout = &self.operand.layout;
        if let Some((staged, near)) = self.staged.as_deref() {
            staged.store(&mut self.claim.view_mut(layout.clone())?, *near, pad)?;
        }
        self.claim.check(layout)?;
        self.claim.commit();
        Ok(())
    }
}

/// Where an op puts one result.
pub enum Target<'a> {
    /// A new buffer of a call on the CPU.
    Blank(Blank),
    /// A new array of a call on another device.
    Array(Array),
    /// The caller's tensor, and a C-ordered array to write first if the kernel cannot write that.
    Given(Destination<'a>, Option<Box<Array>>),
}

impl Target<'_> {
    /// A new buffer on the host. If it can, it is one that this thread has closed.
    #[inline]
    pub fn blank(output: &Output, pad: Scratchpad<'_>) -> Result<Self> {
        let (dtype, length) = (output.dtype, shape::length(&output.shape)?);
        let spare = pad.budget.is_none().then(|| Blank::spare(&ThreadLock::take(), dtype, length));
        spare.flatten().map_or_else(|| Blank::new(pad.budget, dtype, length), Ok).map(Self::Blank)
    }

    #[inline]
    pub fn view_mut(&mut self, output: &Output) -> Result<ViewMut<'_>> {
        let dense = |order| Layout::dense(&output.shape, order);
        match self {
            Self::Blank(blank) => blank.view_mut(dense(output.order)),
            Self::Array(array) => array.view_mut(dense(output.order)),
            Self::Given(_, Some(array)) => array.view_mut(dense(Order::C)),
            Self::Given(given, None) => given.view_mut(),
        }
    }

    /// Fails if what the kernel wrote did not reach the caller's tensor.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if let Self::Given(given, _) = self {
            given.claim.check(&given.operand.layout)
        } else {
            Ok(())
        }
    }

    /// Completes the write to the caller's tensor, or gives the handle of a new one on `device`.
    #[inline]
    pub fn finish(
        self,
        output: &Output,
        device: Device,
        pad: Scratchpad<'_>,
        reshape: bool,
        checks: &Checks,
    ) -> Result<Option<i64>> {
        match self {
            Self::Blank(blank) => {
                // A buffer cannot be freed under the lock, so a failure leaves it here.
                let mut blank = Some(blank);
                let finish = |mark| blank.take().expect("it is finished once").finish(mark);
                let handle = BUFFERS.insert_at(&ThreadLock::take(), output.dtype.code(), finish);
                handle.map(Some)
            }
            Self::Array(array) => {
                let buffer = pad.buffer(array);
                if pad.space.device() != device {
                    buffer.attach(device)?;
                }
                if !checks.is_empty() {
                    buffer.set_checks(checks);
                }
                buffers::register(buffer).map(Some)
            }
            Self::Given(mut given, first) => {
                if let Some(array) = first {
                    let shape = if reshape { given.operand.shape() } else { &output.shape };
                    copy(
                        pad,
                        &array.view(Layout::dense(shape, Order::C))?,
                        &mut given.view_mut()?,
                    )?;
                }
                given.commit(pad).map(|()| None)
            }
        }
    }
}

#[inline]
pub fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

/// Where an operand's bytes are: in a file, or else in the address space.
struct Footprint<'a> {
    file: Option<FileId>,
    bytes: Range<usize>,
    operand: &'a Operand,
}

impl<'a> Footprint<'a> {
    fn of(claim: &Claim<'_>, operand: &'a Operand) -> Result<Self> {
        let (file, bytes) = claim.place(&operand.layout.span(usize::MAX)?);
        Ok(Self { file, bytes, operand })
    }

    fn may_overlap(&self, other: &Self) -> bool {
        self.file == other.file && overlap(&self.bytes, &other.bytes)
    }

    /// Whether each index is the same element in both, which overlap.
    fn coincides(&self, other: &Self) -> bool {
        self.bytes == other.bytes && lie_alike(self.operand, other.operand)
    }
}

/// Whether each index would be the same element in both, if they spanned the same bytes.
pub fn lie_alike(a: &Operand, b: &Operand) -> bool {
    let same_step = |(a, b): ((usize, isize), (usize, isize))| a.0 == 1 || a.1 == b.1;
    (a.dtype, a.shape()) == (b.dtype, b.shape())
        && a.layout.axes().zip(b.layout.axes()).all(same_step)
}

//! An op's operands, each in its own buffer or in a temporary that stands in for it.

use std::ops::Range;

use tandem_base::{DType, Layout, Order, Result};
use tandem_memory::{Access, Array, Claim, Device, InteropDataBuffer, Scratchpad, Space};
use tandem_ops::Operand;
use tandem_view::{Context, View, ViewMut};

pub enum Source<'a> {
    Number(i64),
    Float(f64),
    Buffer(Claim<'a>),
    Staged(Array, Layout),
}

impl<'a> Source<'a> {
    /// The elements where `device` can read them. An operand on the CPU keeps no special side.
    pub fn of(
        buffer: &'a InteropDataBuffer,
        operand: &Operand,
        home: Device,
        pad: Scratchpad<'_>,
    ) -> Result<Self> {
        let device = pad.space.device();
        if home == device || device == Device::Cpu {
            return buffer.claim(device, Access::Read).map(Self::Buffer);
        }
        let claim = buffer.claim(Device::Cpu, Access::Read)?;
        Self::copy_of(&claim, operand, Scratchpad { space: Space::Host, ..pad }, pad)
    }

    /// Copies the operand from the side that `near` allocates on to a temporary in `pad`.
    pub fn copy_of(
        claim: &Claim<'_>,
        operand: &Operand,
        near: Scratchpad<'_>,
        pad: Scratchpad<'_>,
    ) -> Result<Self> {
        let Operand { dtype, layout, .. } = operand;
        let span = layout.span(usize::MAX)?;
        if span.len() <= layout.length() && near.space.gpu().is_none() {
            let array = pad.copy_of(*dtype, claim.bytes(span.start, span.len())?, near.space)?;
            let offset = layout.offset.saturating_sub(span.start);
            return Ok(Self::Staged(array, Layout { offset, ..layout.clone() }));
        }
        // The view has gaps, which are not worth moving, or it is where only a kernel can read it.
        let dense = Layout::dense(&layout.shape, Order::C);
        let mut packed = near.array(*dtype, layout.length())?;
        copy(near, &claim.view(layout.clone())?, &mut packed.view_mut(dense.clone())?)?;
        if near.space != pad.space {
            packed = pad.copy_of(*dtype, packed.bytes_mut(), near.space)?;
        }
        Ok(Self::Staged(packed, dense))
    }

    #[inline]
    pub fn view(&self, operand: &Operand) -> Result<View<'_>> {
        match self {
            Self::Number(value) => View::of(std::slice::from_ref(value), Layout::default()),
            Self::Float(value) => View::of(std::slice::from_ref(value), Layout::default()),
            Self::Buffer(claim) => claim.view(operand.layout.clone()),
            Self::Staged(array, layout) => array.view(layout.clone()),
        }
    }
}

/// Where an op puts one result: a new array, the caller's tensor, or the first and then the second.
pub struct Target<'a> {
    pub fresh: Option<(Array, Layout)>,
    pub given: Option<(Claim<'a>, &'a Operand)>,
}

impl Target<'_> {
    #[inline]
    pub fn view_mut(&mut self) -> Result<ViewMut<'_>> {
        match (&mut self.fresh, &mut self.given) {
            (Some((array, layout)), _) => array.view_mut(layout.clone()),
            (None, Some((claim, operand))) => claim.view_mut(operand.layout.clone()),
            (None, None) => unreachable!("a target is fresh or given"),
        }
    }

    /// Completes the write to the caller's tensor, or returns the new array if there is none.
    #[inline]
    pub fn finish(self, pad: Scratchpad<'_>, reshape: bool) -> Result<Option<Array>> {
        let Some((mut claim, operand)) = self.given else { return Ok(self.fresh.map(|f| f.0)) };
        if let Some((array, layout)) = self.fresh {
            let layout = if reshape { Layout::dense(operand.shape(), Order::C) } else { layout };
            copy(pad, &array.view(layout)?, &mut claim.view_mut(operand.layout.clone())?)?;
        }
        claim.commit();
        Ok(None)
    }
}

#[inline]
pub fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

/// Where an operand's elements are in the address space.
pub struct Footprint<'a> {
    addresses: Range<usize>,
    dtype: DType,
    layout: &'a Layout,
}

impl<'a> Footprint<'a> {
    pub fn of(claim: &Claim<'_>, operand: &'a Operand) -> Result<Self> {
        let addresses = claim.addresses(&operand.layout.span(usize::MAX)?);
        Ok(Self { addresses, dtype: operand.dtype, layout: &operand.layout })
    }

    pub fn may_overlap(&self, other: &Self) -> bool {
        overlap(&self.addresses, &other.addresses)
    }

    /// Whether each index is the same element in both.
    pub fn coincides(&self, other: &Self) -> bool {
        let same_step = |(a, b): ((usize, isize), (usize, isize))| a.0 == 1 || a.1 == b.1;
        (&self.addresses, self.dtype, &self.layout.shape)
            == (&other.addresses, other.dtype, &other.layout.shape)
            && self.layout.axes().zip(other.layout.axes()).all(same_step)
    }
}

fn copy(pad: Scratchpad<'_>, from: &View<'_>, to: &mut ViewMut<'_>) -> Result<()> {
    let context = Context { workspace: &pad, helpers: true };
    match pad.space.gpu() {
        None => tandem_copy::copy(context, from, to),
        Some(gpu) => tandem_cuda::copy(gpu, context, from, to),
    }
}

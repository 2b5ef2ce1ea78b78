//! Temporaries that stand in for a view, in the space where a kernel runs.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Layout, Order, Result};
use tandem_memory::{Array, Scratchpad, Space, transfer};

/// In each method the view is in the space `near`, and the temporary in that of `pad`.
pub struct Staged {
    pub array: Array,
    pub layout: Layout,
    /// Whether it holds only the view's elements, in C order. If not, it is the view's whole span.
    packed: bool,
}

impl Staged {
    /// Room for the view's elements, with unspecified values.
    pub fn blank(view: &View<'_>, near: Space, pad: Scratchpad<'_>) -> Result<Self> {
        let span = view.layout().span(usize::MAX)?;
        // Gaps are not worth moving. But only a kernel can pack a view on a GPU, and there may be
        // no compiler unless the op runs there too.
        let packed =
            if near.gpu().is_some() { near == pad.space } else { span.len() > view.length() };
        Self::with_room(view, packed, pad)
    }

    fn with_room(view: &View<'_>, packed: bool, pad: Scratchpad<'_>) -> Result<Self> {
        let span = view.layout().span(usize::MAX)?;
        let (length, layout) = if packed {
            (view.length(), Layout::dense(view.shape(), Order::C))
        } else {
            let offset = view.layout().offset.saturating_sub(span.start);
            (span.len(), Layout { offset, ..view.layout().clone() })
        };
        Ok(Self { array: pad.array(view.dtype(), length)?, layout, packed })
    }

    pub fn copy_of(view: &View<'_>, near: Space, pad: Scratchpad<'_>) -> Result<Self> {
        Self::blank(view, near, pad)?.filled(view, near, pad)
    }

    /// A copy that keeps the gaps, and so needs no kernel.
    pub fn span_of(view: &View<'_>, near: Space, pad: Scratchpad<'_>) -> Result<Self> {
        Self::with_room(view, false, pad)?.filled(view, near, pad)
    }

    fn filled(self, view: &View<'_>, near: Space, pad: Scratchpad<'_>) -> Result<Self> {
        let mut staged = self;
        if !staged.packed {
            let span = view.layout().span(usize::MAX)?;
            let from = view.with_layout(Layout::vector(span.start, span.len()))?;
            let mut to = staged.array.view_mut(Layout::vector(0, span.len()))?;
            transfer((&from, near), (&mut to, pad.space))?;
        } else if near == pad.space {
            copy(pad, view, &mut staged.view_mut()?)?;
        } else {
            let packed = Self::copy_of(view, near, Scratchpad { space: near, ..pad })?;
            transfer((&packed.view()?, near), (&mut staged.view_mut()?, pad.space))?;
        }
        Ok(staged)
    }

    /// Writes the elements back to the view that it was made for, and nothing in that view's gaps.
    pub fn store(&self, view: &mut ViewMut<'_>, near: Space, pad: Scratchpad<'_>) -> Result<()> {
        if self.packed {
            let near_pad = Scratchpad { space: near, ..pad };
            let mut packed = Self::blank(view, near, near_pad)?;
            transfer((&self.view()?, pad.space), (&mut packed.view_mut()?, near))?;
            return copy(near_pad, &packed.view()?, view);
        }
        let span = view.layout().span(usize::MAX)?;
        let has_gaps = span.len() > view.length();
        let mut store_run = |start: usize, length: usize| {
            let from = self.array.view(Layout::vector(start, length))?;
            let mut to = view.with_layout_mut(Layout::vector(span.start + start, length))?;
            transfer((&from, pad.space), (&mut to, near))
        };
        if !has_gaps {
            return store_run(0, span.len());
        }
        let (mut start, mut length) = (0, 0);
        for offset in self.layout.offsets().map(|offset| offset as usize) {
            if offset != start + length {
                store_run(start, length)?;
                (start, length) = (offset, 0);
            }
            length += 1;
        }
        store_run(start, length)
    }

    #[inline]
    pub fn view(&self) -> Result<View<'_>> {
        self.array.view(self.layout.clone())
    }

    pub fn view_mut(&mut self) -> Result<ViewMut<'_>> {
        self.array.view_mut(self.layout.clone())
    }
}

/// Copies between two views in the space of `pad`.
pub fn copy(pad: Scratchpad<'_>, from: &View<'_>, to: &mut ViewMut<'_>) -> Result<()> {
    let context = Context { workspace: &pad, helpers: true };
    match pad.space.gpu() {
        None => tandem_copy::copy(context, from, to),
        Some(gpu) => tandem_cuda::copy(gpu, context, from, to),
    }
}

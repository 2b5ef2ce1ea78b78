//! Reads and writes views of any layout and dtype as slices.

use tandem_base::{Element, Layout, Order, Result};
use tandem_copy::{Block, Panel, Walk, transfer};
use tandem_view::{Context, View, ViewMut};

/// The most elements in a block, whose copies are on the stack.
pub(crate) const BLOCK: usize = 512;

/// Calls `work` with the elements in C order. It copies them unless they are stored so already.
pub(crate) fn with_slice<T: Element, R>(
    context: Context<'_>,
    view: &View<'_>,
    work: impl FnOnce(&[T]) -> Result<R>,
) -> Result<R> {
    let copy;
    work(match (view.dtype() == T::DTYPE).then(|| view.as_slice()).flatten() {
        Some(stored) => stored,
        None => {
            let mut values = context.scratch::<T>(view.length())?;
            let dense = Layout::dense(view.shape(), Order::C);
            tandem_copy::copy(context, view, &mut ViewMut::of(&mut values, dense)?)?;
            copy = values;
            &copy
        }
    })
}

/// Views of one shape, cut into blocks of at most [`BLOCK`] elements.
pub(crate) struct Blocks<'a> {
    views: &'a [&'a View<'a>],
    pub walk: Walk,
}

impl<'a> Blocks<'a> {
    pub fn new(views: &'a [&'a View<'a>]) -> Self {
        assert!(views.iter().all(|view| view.shape() == views[0].shape()));
        let layouts = views.iter().map(|view| view.layout().clone()).collect();
        Self { views, walk: Walk::new(layouts, BLOCK, BLOCK) }
    }

    /// Casts a block of this walk into `buffer`.
    pub fn read<'b, T: Element>(
        &self,
        block: &Block<'_>,
        view: usize,
        buffer: &'b mut [T],
    ) -> &'b [T] {
        let values = &mut buffer[..block.rows * block.columns];
        let to = Panel::dense(values.as_mut_ptr().cast(), T::DTYPE, block.columns);
        // SAFETY: the block is inside the view, and the slice has as many elements.
        unsafe { transfer(block.panel(view, self.views[view]), to, block.rows, block.columns) };
        values
    }

    /// Casts `values` into a block of this walk, whose first view is `out`.
    pub fn write<T: Element>(&self, block: &Block<'_>, values: &[T], out: &ViewMut<'_>) {
        assert!(std::ptr::eq(self.views[0], &**out) && values.len() == block.rows * block.columns);
        let from = Panel::dense(values.as_ptr().cast_mut().cast(), T::DTYPE, block.columns);
        // SAFETY: the block is inside the writable view, and the slice has as many elements.
        unsafe { transfer(from, block.panel(0, out), block.rows, block.columns) };
    }
}

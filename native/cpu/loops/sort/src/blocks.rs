//! Reads and writes views of any layout and dtype as slices.

use std::ops::Range;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Element, Result};
use tandem_copy::{Axes, Axis, Panel, Walk, transfer};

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
            tandem_copy::load_all(view, &mut values)?;
            copy = values;
            &copy
        }
    })
}

/// One or two views of one shape, cut into blocks of at most [`BLOCK`] elements.
pub(crate) struct Blocks<'a> {
    views: [&'a View<'a>; 2],
    cut: Cut,
}

enum Cut {
    /// The one block that a walk would find, which is too little work to pay for making one.
    Whole {
        offsets: [isize; 2],
        rows: Axis<2>,
        columns: Axis<2>,
    },
    Walk(Box<Walk>),
}

/// The same indices of each view.
pub(crate) struct Block<'a> {
    rows: usize,
    columns: usize,
    panels: [Panel; 2],
    first: &'a View<'a>,
}

impl<'a> Blocks<'a> {
    #[inline]
    pub fn new(first: &'a View<'a>, second: Option<&'a View<'a>>) -> Self {
        let views = [first, second.unwrap_or(first)];
        let [a, b] = views.map(View::layout);
        assert!(a.shape.iter().eq(&b.shape));
        if (1..=BLOCK).contains(&a.length()) {
            let mut axes = Axes::new([a.offset as isize, b.offset as isize]);
            a.axes().zip(b.axes()).for_each(|((size, a), (_, b))| axes.push(size, [a, b]));
            axes.sort();
            axes.coalesce();
            let (columns, rows) = (axes.pop(), axes.pop());
            if axes.is_empty() {
                return Self { views, cut: Cut::Whole { offsets: axes.offsets, rows, columns } };
            }
        }
        let walk = Walk::new([a, b].into_iter().cloned().collect(), BLOCK, BLOCK);
        Self { views, cut: Cut::Walk(Box::new(walk)) }
    }

    #[inline]
    pub fn count(&self) -> usize {
        match &self.cut {
            Cut::Whole { .. } => 1,
            Cut::Walk(walk) => walk.blocks(),
        }
    }

    /// The elements in the largest block. It is never 0.
    #[inline]
    pub fn block_length(&self) -> usize {
        match &self.cut {
            Cut::Whole { rows, columns, .. } => rows.size * columns.size,
            Cut::Walk(walk) => walk.block_length(),
        }
    }

    /// Calls `work` on each of `blocks`, which end at [`Self::count`] or before.
    #[inline]
    pub fn visit(&self, blocks: Range<usize>, mut work: impl FnMut(&Block<'_>)) {
        let Self { views, cut } = self;
        match cut {
            Cut::Whole { .. } if blocks.is_empty() => {}
            Cut::Whole { offsets, rows, columns } => {
                let panel =
                    |i: usize| Panel::of(views[i], offsets[i], rows.strides[i], columns.strides[i]);
                let panels = [panel(0), panel(1)];
                work(&Block { rows: rows.size, columns: columns.size, panels, first: views[0] });
            }
            Cut::Walk(walk) => walk.visit(blocks, |block| {
                let panels = [block.panel(0, views[0]), block.panel(1, views[1])];
                work(&Block { rows: block.rows, columns: block.columns, panels, first: views[0] });
            }),
        }
    }
}

impl Block<'_> {
    #[inline]
    pub fn length(&self) -> usize {
        self.rows * self.columns
    }

    /// Casts its elements of the first or the second view into the start of `buffer`.
    #[inline]
    pub fn read<T: Element>(&self, view: usize, buffer: &mut [T]) {
        let values = &mut buffer[..self.length()];
        let to = Panel::dense(values.as_mut_ptr().cast(), T::DTYPE, self.columns);
        // SAFETY: the block is inside the view, and the slice has as many elements.
        unsafe { transfer(self.panels[view], to, self.rows, self.columns) };
    }

    /// Its elements of the first view: where they lie, or else cast into `buffer`.
    #[inline]
    pub fn first_as<'a, T: Element>(&'a self, buffer: &'a mut [T]) -> &'a [T] {
        let panel = self.panels[0];
        if panel.dtype == T::DTYPE && panel.is_dense(self.rows, self.columns) {
            // SAFETY: the block is that many adjacent elements of the view.
            return unsafe { std::slice::from_raw_parts(panel.address.cast(), self.length()) };
        }
        self.read(0, buffer);
        &buffer[..self.length()]
    }

    /// Casts `values` into its elements of the first view, which is `out`.
    #[inline]
    pub fn write<T: Element>(&self, values: &[T], out: &ViewMut<'_>) {
        assert!(std::ptr::eq(self.first, &**out) && values.len() == self.length());
        let from = Panel::dense(values.as_ptr().cast_mut().cast(), T::DTYPE, self.columns);
        // SAFETY: the block is inside the writable view, and the slice has as many elements.
        unsafe { transfer(from, self.panels[0], self.rows, self.columns) };
    }
}

//! The addresses of a run's slots, and the slices and views that its kernels get of them.

use std::marker::PhantomData;
use std::ptr::NonNull;

use smallvec::{SmallVec, smallvec};
use tandem_base::view::{View, ViewMut};
use tandem_base::{DType, Layout, Result};

use super::program::{Place, Program};

/// Some bytes of a slot.
#[derive(Clone, Copy)]
pub struct Part {
    pub slot: usize,
    start: usize,
    bytes: usize,
}

impl Part {
    pub fn of(program: &Program, place: &Place) -> Self {
        let slot = &program.slots[place.slot];
        let (start, size) =
            (place.span.start.saturating_sub(slot.span.start), slot.dtype.part().size());
        Self { slot: place.slot, start: start * size, bytes: place.span.len() * size }
    }

    pub fn whole(program: &Program, slot: usize) -> Self {
        Self { slot, start: 0, bytes: program.slots[slot].bytes() }
    }
}

#[derive(Clone, Copy)]
struct Region {
    address: NonNull<u8>,
    bytes: usize,
    is_writable: bool,
}

/// Each part is checked against the memory that its slot was given, which lives for `'a`. As with
/// any view, other threads may write it meanwhile. That a kernel's outputs lie apart from its inputs
/// is up to the plan.
pub struct Memory<'a> {
    regions: SmallVec<[Region; 32]>,
    borrows: PhantomData<&'a [u8]>,
}

impl<'a> Memory<'a> {
    pub fn new(slots: usize) -> Self {
        let none =
            Region { address: NonNull::<u128>::dangling().cast(), bytes: 0, is_writable: true };
        Self { regions: smallvec![none; slots], borrows: PhantomData }
    }

    /// Gives a slot the elements of a vector, to read.
    pub fn bind(&mut self, slot: usize, vector: &View<'a>) {
        self.regions[slot] = region(vector, false);
    }

    pub fn bind_mut(&mut self, slot: usize, vector: &ViewMut<'a>) {
        self.regions[slot] = region(vector, true);
    }

    /// Gives a slot `bytes` of the arena.
    #[inline]
    pub fn bind_in(&mut self, slot: usize, arena: &ViewMut<'a>, offset: usize, bytes: usize) {
        assert!(offset <= arena.capacity() && bytes <= arena.capacity() - offset);
        let address =
            NonNull::new(arena.base_mut().wrapping_add(offset)).expect("it is in a block");
        self.regions[slot] = Region { address, bytes, is_writable: true };
    }

    pub fn address(&self, slot: usize) -> usize {
        self.regions[slot].address.addr().get()
    }

    #[inline(always)]
    fn find(&self, part: Part, writes: bool) -> NonNull<u8> {
        let Region { address, bytes, is_writable } = self.regions[part.slot];
        assert!(part.start + part.bytes <= bytes && (is_writable || !writes));
        // SAFETY: it stays inside the region.
        unsafe { address.add(part.start) }
    }

    /// Only for memory that is not a GPU's.
    #[inline(always)]
    pub fn bytes(&self, part: Part) -> &'a [u8] {
        // SAFETY: the part is inside its region.
        unsafe { std::slice::from_raw_parts(self.find(part, false).as_ptr(), part.bytes) }
    }

    /// As [`Self::bytes`], for a part that meets no other slice of the same step.
    #[inline(always)]
    pub fn bytes_mut(&self, part: Part) -> &'a mut [u8] {
        // SAFETY: the part is inside its region, which is writable.
        unsafe { std::slice::from_raw_parts_mut(self.find(part, true).as_ptr(), part.bytes) }
    }

    /// The layout counts from the start of the part.
    pub fn view(&self, part: Part, dtype: DType, layout: Layout) -> Result<View<'a>> {
        let base = aligned(self.find(part, false), dtype);
        // SAFETY: the part is aligned, and inside its region.
        unsafe { View::new(base, part.bytes / dtype.size(), dtype, layout) }
    }

    pub fn view_mut(&self, part: Part, dtype: DType, layout: Layout) -> Result<ViewMut<'a>> {
        let base = aligned(self.find(part, true), dtype);
        // SAFETY: as in `view`, and the region is writable.
        unsafe { ViewMut::new(base, part.bytes / dtype.size(), dtype, layout) }
    }

    /// The part as a vector of the dtype and length of `model`.
    pub fn like(&self, part: Part, model: &View<'_>) -> Result<ViewMut<'a>> {
        self.view_mut(part, model.dtype(), Layout::vector(0, model.length()))
    }
}

fn region(vector: &View<'_>, is_writable: bool) -> Region {
    let (size, length) = (vector.dtype().size(), vector.length());
    assert!(vector.layout().strides[..] == [1]);
    let start = if length == 0 { 0 } else { vector.layout().offset * size };
    let address = NonNull::new(vector.base().wrapping_add(start).cast_mut());
    Region {
        address: address.expect("no element is at address 0"),
        bytes: length * size,
        is_writable,
    }
}

fn aligned(address: NonNull<u8>, dtype: DType) -> NonNull<u8> {
    assert!(address.addr().get().is_multiple_of(dtype.size().min(align_of::<u64>())));
    address
}

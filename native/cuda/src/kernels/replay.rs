//! The launches of a prepared call, kept so that a later run only puts in its operands' addresses.
//!
//! A kernel's code does nothing for this. A run is not kept if it takes a temporary, or asks for an
//! address other than through `Arguments::operands`, as it must to call the driver or cuBLAS.

use std::cell::RefCell;
use std::rc::Rc;

use cudarc::driver::sys::CUfunction;
use tandem_base::view::View;
use tandem_base::{DType, Layout, Result};

use crate::CudaDevice;
use crate::device::Handle;
use crate::launch::Grid;

/// In bytes. A launch may depend on an address through its alignment up to this.
pub const WIDEST_PACK: usize = 16;

/// The position of a word that is an address, and which operand it lies in.
pub type Link = (usize, usize);

pub struct Launch {
    pub function: Handle<CUfunction>,
    pub grid: Grid,
    pub words: Vec<i64>,
    pub links: Vec<Link>,
}

/// The launches of a run so far, unless it cannot be kept.
#[derive(Clone)]
pub struct Recorder(Rc<RefCell<Option<Vec<Launch>>>>);

impl Recorder {
    pub fn new() -> Self {
        Self(Rc::new(Some(Vec::new()).into()))
    }

    pub fn add(&self, launch: Launch) {
        if let Some(launches) = &mut *self.0.borrow_mut() {
            launches.push(launch);
        }
    }

    pub fn give_up(&self) {
        self.0.take();
    }

    /// `views` are those of the run, inputs first.
    pub fn finish(self, views: &[&View<'_>]) -> Option<Replay> {
        let seen = |view: &&View<'_>| Seen {
            dtype: view.dtype(),
            layout: view.layout().clone(),
            address: address_of(view),
        };
        Some(Replay { launches: self.0.take()?, operands: views.iter().map(seen).collect() })
    }
}

/// An operand as the launches have it.
struct Seen {
    dtype: DType,
    layout: Layout,
    address: usize,
}

pub struct Replay {
    operands: Vec<Seen>,
    launches: Vec<Launch>,
}

impl Replay {
    /// Whether a run on `views` would make the same launches. One that is staged has another layout.
    pub fn suits(&self, views: &[&View<'_>]) -> bool {
        let is_alike = |(seen, view): (&Seen, &&View<'_>)| {
            let Layout { shape, strides, .. } = view.layout();
            (seen.dtype, &seen.layout.shape, &seen.layout.strides) == (view.dtype(), shape, strides)
                && address_of(view).wrapping_sub(seen.address).is_multiple_of(WIDEST_PACK)
        };
        self.operands.len() == views.len() && self.operands.iter().zip(views).all(is_alike)
    }

    /// # Safety
    /// It [suits](Self::suits) the views, which are in the memory of the device that it was made on.
    pub unsafe fn run(&mut self, device: &CudaDevice, views: &[&View<'_>]) -> Result<()> {
        for Launch { words, links, .. } in &mut self.launches {
            for &(position, operand) in &*links {
                let moved = address_of(views[operand]).wrapping_sub(self.operands[operand].address);
                words[position] = words[position].wrapping_add(moved as i64);
            }
        }
        self.operands
            .iter_mut()
            .zip(views)
            .for_each(|(seen, view)| seen.address = address_of(view));
        self.launches.iter().try_for_each(|launch| {
            // SAFETY: the launch stayed within its operands, and has moved with them.
            unsafe { device.launch(launch.function.0, launch.grid, &launch.words) }
        })
    }
}

/// That of its first element. It wraps because nothing checks the offset of an empty layout.
fn address_of(view: &View<'_>) -> usize {
    view.base().addr().wrapping_add(view.layout().offset.wrapping_mul(view.dtype().size()))
}

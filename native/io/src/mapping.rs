//! Files in the address space.

#[cfg(unix)]
mod guard;
#[cfg(unix)]
mod pages;
#[cfg(unix)]
mod signal;
#[cfg_attr(not(unix), path = "mapping/unwatched.rs")]
mod watch;

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

use memmap2::{MmapOptions, MmapRaw};
use parking_lot::Mutex;
use tandem_base::view::View;
use tandem_base::{Result, error};
pub use watch::ForeignWatch;
use watch::Watch;

use crate::fault::Checked;

tandem_base::shared_enum! {
    pub enum MapMode {
        ReadOnly = 0,
        CopyOnWrite = 1,
        Writable = 2,
    }
}

impl MapMode {
    pub fn from_code(code: i32) -> Result<Self> {
        [Self::ReadOnly, Self::CopyOnWrite, Self::Writable]
            .into_iter()
            .find(|&mode| mode as i32 == code)
            .ok_or_else(|| error!(Argument, "{code} is not the code of a mapping mode"))
    }
}

/// A position in a mapped file, which stays mapped while any clone lives.
#[derive(Clone)]
pub struct Mapping {
    pages: Arc<Pages>,
    position: usize,
}

/// By the address of their first byte.
static MAPPED: Mutex<BTreeMap<usize, Weak<Pages>>> = Mutex::new(BTreeMap::new());

struct Pages {
    /// It comes first, so that it ends before the pages do.
    watch: Watch,
    map: MmapRaw,
    mode: MapMode,
}

impl Mapping {
    /// Maps the first `length` bytes, which the file is known to hold. They include a header.
    pub(crate) fn new(file: &File, length: u64, mode: MapMode) -> Result<Self> {
        let mut options = MmapOptions::new();
        options.len(length as usize);
        let map = match mode {
            MapMode::ReadOnly => options.map_raw_read_only(file),
            MapMode::Writable => options.map_raw(file),
            MapMode::CopyOnWrite => {
                // With swap reserved, a file larger than memory would be refused.
                // SAFETY: only a raw pointer is kept, so a change to the file breaks no reference.
                unsafe { options.no_reserve_swap().map_copy(file) }.map(Into::into)
            }
        };
        let map: MmapRaw = map.checked()?;
        // SAFETY: the map is of this file, holds its header, and drops after the watch.
        let watch = unsafe { Watch::new(file, &map, mode == MapMode::Writable)? };
        let pages = Arc::new(Pages { watch, map, mode });
        MAPPED.lock().insert(pages.map.as_ptr().addr(), Arc::downgrade(&pages));
        Ok(Self { pages, position: 0 })
    }

    /// The mapping that `address` lies in. A lease's bytes can come back as a wrapped buffer.
    pub fn containing(address: usize) -> Option<Self> {
        let (start, pages) = {
            let mapped = MAPPED.lock();
            mapped.range(..=address).next_back().map(|(&start, pages)| (start, pages.clone()))?
        };
        let (pages, position) = (pages.upgrade()?, address - start);
        (position < pages.map.len()).then_some(Self { pages, position })
    }

    /// The same pages at `position`, which must be followed by `bytes` mapped bytes.
    pub(crate) fn at(&self, position: u64, bytes: usize) -> Self {
        assert!(position as usize + bytes <= self.pages.map.len());
        Self { pages: self.pages.clone(), position: position as usize }
    }

    pub fn address(&self) -> NonNull<u8> {
        NonNull::new(self.pages.map.as_mut_ptr().wrapping_add(self.position))
            .expect("a mapping is not at address 0")
    }

    pub fn mode(&self) -> MapMode {
        self.pages.mode
    }

    /// The file's device and inode, and the address of its first byte.
    pub fn origin(&self) -> Option<((u64, u64), usize)> {
        Some((self.pages.watch.id()?, self.pages.map.as_ptr().addr()))
    }

    /// Fails unless what was read from `addresses`, or written there, is the file's.
    pub fn check(&self, addresses: Range<usize>, written: bool) -> Result<()> {
        // The failure that is reported says that writes are lost.
        self.pages.watch.check(addresses, written, || drop(self.flush()))
    }

    /// As [`Self::check`], for a view of it that has been read.
    pub(crate) fn check_read(&self, view: &View<'_>) -> Result<()> {
        let span = view.layout().span(usize::MAX)?;
        let at = |element| view.base().addr() + element * view.dtype().size();
        self.check(at(span.start)..at(span.end), false)
    }

    /// Says that Java code can reach the pages from now on.
    pub fn expose(&self) {
        self.pages.watch.expose();
    }

    /// Waits until the disk has what was written.
    pub fn flush(&self) -> Result<()> {
        self.pages.flush()
    }
}

impl Pages {
    fn flush(&self) -> Result<()> {
        let flushed = if self.mode == MapMode::Writable { self.map.flush() } else { Ok(()) };
        flushed.map_err(|cause| error!(State, "writes to a mapped file may be lost: {cause}"))
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        MAPPED.lock().remove(&self.map.as_ptr().addr());
        // For writes since the last owner was closed. There is nobody to tell of a failure.
        let _ = self.flush();
    }
}

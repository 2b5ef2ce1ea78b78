use std::fs::File;
use std::ptr::NonNull;
use std::sync::Arc;

use memmap2::{MmapOptions, MmapRaw};
use tandem_base::{Result, error};

use crate::fault::Checked;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapMode {
    ReadOnly,
    CopyOnWrite,
    Writable,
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

struct Pages {
    map: MmapRaw,
    mode: MapMode,
}

impl Mapping {
    /// Maps the first `length` bytes, which the file is known to hold.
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
        Ok(Self { pages: Arc::new(Pages { map: map.checked()?, mode }), position: 0 })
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
}

impl Drop for Pages {
    fn drop(&mut self) {
        if self.mode == MapMode::Writable {
            // There is nobody to tell of a failure, and the system still writes the pages later.
            let _ = self.map.flush();
        }
    }
}

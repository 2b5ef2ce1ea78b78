//! Windows refuses to truncate a mapped file, so there is nothing to notice.

use std::fs::File;
use std::ops::Range;

use memmap2::MmapRaw;
use tandem_base::Result;

pub struct Watch;

impl Watch {
    /// # Safety
    /// As on other systems.
    pub unsafe fn new(_: &File, _: &MmapRaw, _: bool) -> Result<Self> {
        Ok(Self)
    }

    pub fn id(&self) -> Option<(u64, u64)> {
        None
    }

    pub fn expose(&self) {}

    pub fn check(&self, _: Range<usize>, _: bool, _: impl FnOnce()) -> Result<()> {
        Ok(())
    }
}

pub struct ForeignWatch;

impl ForeignWatch {
    /// # Safety
    /// As on other systems.
    pub unsafe fn new(_: Range<usize>) -> Self {
        Self
    }

    pub fn check(&self) -> Result<()> {
        Ok(())
    }
}

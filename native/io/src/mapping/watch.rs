//! Notices that a file no longer backs its mapping.
//!
//! Faults do not tell all. The page with the file's new end reads as zeros and takes writes, and
//! a file that was truncated and written again, as `numpy.save` does, has all its pages back.

use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use memmap2::{MmapOptions, MmapRaw};
use tandem_base::{Error, Result, error};

use super::guard::Guard;
use super::pages::page_size;
use crate::fault::Checked;

/// Watches a mapping of ours, which begins at the start of its file.
pub struct Watch {
    guard: Guard,
    canary: Option<Canary>,
    addresses: Range<usize>,
    last_page: usize,
    /// A cut within the last page clears its rest, so while this byte is not 0 there was none.
    witness: usize,
    /// A descriptor would serve better, but a process may have far fewer of those than of maps.
    path: PathBuf,
    id: (u64, u64),
    failure: OnceLock<Error>,
}

impl Watch {
    /// # Safety
    /// `map` is of `file`, is not empty, and outlives the result.
    pub unsafe fn new(file: &File, map: &MmapRaw, writable: bool) -> Result<Self> {
        let (start, metadata) = (map.as_ptr().addr(), file.metadata().checked()?);
        let (addresses, last) = (start..start + map.len(), (map.len() - 1) & !(page_size() - 1));
        let canary =
            cfg!(target_os = "linux").then(|| Canary::new(file, last..map.len())).transpose()?;
        // A small integer ends in zeros. Unless they are written, their loss changes no value.
        let zeros = canary.as_ref().filter(|_| !writable).map_or(0, Canary::closing_zeros);
        Ok(Self {
            // SAFETY: the caller's promise.
            guard: unsafe { Guard::new(addresses.clone()) },
            canary,
            witness: addresses.end - 1 - zeros,
            addresses,
            last_page: start + last,
            path: path_of(file).unwrap_or_default(),
            id: (metadata.dev(), metadata.ino()),
            failure: OnceLock::new(),
        })
    }

    pub fn id(&self) -> Option<(u64, u64)> {
        Some(self.id)
    }

    pub fn expose(&self) {
        self.guard.expose();
    }

    /// Fails, for good, unless a use of `addresses` reaches the file. `save` is called before the
    /// pages are given up.
    pub fn check(&self, addresses: Range<usize>, written: bool, save: impl FnOnce()) -> Result<()> {
        let is_sound = self.failure.get().is_none()
            && !self.is_truncated(addresses.end, written)
            && !self.guard.has_faulted();
        if is_sound {
            return Ok(());
        }
        let failure = self.failure.get_or_init(|| {
            let failure = self.explain();
            save();
            failure
        });
        self.guard.lose_all();
        self.guard.revoke();
        Err(failure.clone())
    }

    /// Whether it was cut anywhere that matters to a use of the addresses below `end`.
    fn is_truncated(&self, end: usize, written: bool) -> bool {
        match &self.canary {
            Some(canary) if !canary.is_alive() => true,
            Some(_) if end <= self.last_page => false,
            // This spares most uses a system call. One that wrote the witness cannot rely on it.
            // SAFETY: the byte is mapped and guarded.
            Some(_) if (!written || end <= self.witness) && unsafe { byte(self.witness) } != 0 => {
                false
            }
            _ => self.path.metadata().is_ok_and(|now| {
                (now.dev(), now.ino()) == self.id && now.len() < self.addresses.len() as u64
            }),
        }
    }

    fn explain(&self) -> Error {
        let path = self.path.display();
        if self.is_truncated(self.addresses.end, true) {
            error!(State, "the file {path} was truncated after it was mapped; map it again")
        } else {
            error!(State, "the mapped file {path} lost a page: its disk is full or has failed")
        }
    }
}

/// # Safety
/// `address` is mapped and guarded.
unsafe fn byte(address: usize) -> u8 {
    // SAFETY: the caller's promise.
    unsafe { (address as *const u8).read_volatile() }
}

/// Watches part of somebody else's mapping, whose file is not known.
pub struct ForeignWatch {
    guard: Guard,
    addresses: Range<usize>,
}

impl ForeignWatch {
    /// # Safety
    /// `addresses` are not empty, lie in a mapping, and stay mapped until the result drops.
    pub unsafe fn new(addresses: Range<usize>) -> Self {
        // SAFETY: the caller's promise.
        let guard = unsafe { Guard::new(addresses.clone()) };
        guard.expose();
        Self { guard, addresses }
    }

    /// Fails, for good, once the file has ended before the last page, or has lost another.
    pub fn check(&self) -> Result<()> {
        // SAFETY: the byte is mapped and guarded.
        unsafe { byte(self.addresses.end - 1) };
        if !self.guard.has_faulted() {
            return Ok(());
        }
        self.guard.revoke();
        Err(error!(
            State,
            "the wrapped buffer's file was truncated, or its disk is full or has failed"
        ))
    }
}

/// A private copy of a file's page, with a mark in it. Linux discards such a copy when the file is
/// cut below it, and nothing brings the mark back.
struct Canary {
    guard: Guard,
    page: MmapRaw,
}

impl Canary {
    const MARK: u64 = u64::from_le_bytes(*b"\x93Tandem\xa5");

    /// `bytes` of the file begin a page, and do not go past it.
    fn new(file: &File, bytes: Range<usize>) -> Result<Self> {
        let mut options = MmapOptions::new();
        options.offset(bytes.start as u64).len(bytes.len());
        // SAFETY: only a raw pointer is kept, so a change to the file breaks no reference.
        let page = MmapRaw::from(unsafe { options.map_copy(file) }.checked()?);
        let start = page.as_ptr().addr();
        // SAFETY: the guard is the first field, and so drops before the page.
        let canary = Self { guard: unsafe { Guard::new(start..start + page.len()) }, page };
        // SAFETY: the page is aligned, guarded, and this process's own copy.
        unsafe { canary.page.as_mut_ptr().cast::<u64>().write_volatile(Self::MARK) };
        Ok(canary)
    }

    /// How many zeros the bytes end in, if that is less than a word and the mark hides none of it.
    fn closing_zeros(&self) -> usize {
        let start = self.page.as_ptr().addr();
        let mut last =
            (start + size_of::<u64>()..start + self.page.len()).rev().take(size_of::<u64>());
        // SAFETY: the page is guarded.
        last.position(|address| unsafe { byte(address) } != 0).unwrap_or(0)
    }

    fn is_alive(&self) -> bool {
        // SAFETY: the page is aligned and guarded.
        let mark = unsafe { self.page.as_ptr().cast::<u64>().read_volatile() };
        mark == Self::MARK && !self.guard.has_faulted()
    }
}

#[cfg(target_os = "linux")]
fn path_of(file: &File) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).ok()
}

#[cfg(not(target_os = "linux"))]
fn path_of(file: &File) -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    let mut name = [0u8; libc::PATH_MAX as usize];
    // SAFETY: the descriptor is open, and the array is as long as the call asks.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GETPATH, name.as_mut_ptr()) };
    Some(OsStr::from_bytes(CStr::from_bytes_until_nul(&name).ok()?.to_bytes()).into())
}

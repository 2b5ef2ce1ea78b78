//! Puts other pages in the place of a file's. All of it may run in a signal handler.

use std::ffi::{c_int, c_void};
use std::ops::Range;

use libc::{MAP_ANON, MAP_FAILED, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, PROT_READ, PROT_WRITE};

const ANONYMOUS: c_int = MAP_ANON | MAP_NORESERVE;

pub fn page_size() -> usize {
    // SAFETY: it only reads a constant.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// # Safety
/// With `MAP_FIXED`, nothing may rely on what the pages hold.
unsafe fn map(pages: &Range<usize>, access: c_int, flags: c_int, file: c_int) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe { libc::mmap(pages.start as *mut c_void, pages.len(), access, flags, file, 0) }
}

/// Makes the pages zeros. Says whether it could.
///
/// # Safety
/// They are mapped, and nothing relies on what they hold.
pub unsafe fn clear(pages: &Range<usize>) -> bool {
    let flags = ANONYMOUS | MAP_PRIVATE | MAP_FIXED;
    // SAFETY: the caller's promise.
    unsafe { map(pages, PROT_READ | PROT_WRITE, flags, -1) != MAP_FAILED }
}

/// Makes each access to the pages raise SIGBUS.
///
/// # Safety
/// As for [`clear`].
pub unsafe fn revoke(pages: &Range<usize>) {
    // SAFETY: the caller's promise. The descriptor is a new one, of an empty file.
    #[cfg(target_os = "linux")]
    unsafe {
        let empty = libc::syscall(libc::SYS_memfd_create, c"lost".as_ptr(), libc::MFD_CLOEXEC);
        if empty >= 0 {
            map(pages, PROT_READ | PROT_WRITE, libc::MAP_SHARED | MAP_FIXED, empty as c_int);
            libc::close(empty as c_int);
        }
    }
    // SAFETY: the caller's promise.
    #[cfg(not(target_os = "linux"))]
    unsafe {
        map(pages, libc::PROT_NONE, ANONYMOUS | MAP_PRIVATE | MAP_FIXED, -1);
    }
}

/// Memory that can stand in for many ranges at once. A kernel that goes on writing to a file larger
/// than memory, after the disk has filled, then takes no more than this.
pub struct Sink(Range<usize>);

impl Sink {
    pub fn new(bytes: usize) -> Option<Self> {
        let flags = ANONYMOUS | libc::MAP_SHARED;
        // SAFETY: the system chooses an unused address.
        let start = unsafe { map(&(0..bytes), PROT_READ | PROT_WRITE, flags, -1) };
        (start != MAP_FAILED).then(|| Self(start.addr()..start.addr() + bytes))
    }

    /// Puts its last pages in the place of `pages`. Says whether it could, which only Linux can.
    ///
    /// # Safety
    /// As for [`clear`], and they are no more than it has.
    #[cfg(target_os = "linux")]
    pub unsafe fn cover(&self, pages: &Range<usize>) -> bool {
        let (from, to) = ((self.0.end - pages.len()) as *mut c_void, pages.start as *mut c_void);
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: the caller's promise. With an old size of 0 the sink itself stays where it is.
        unsafe { libc::mremap(from, 0, pages.len(), flags, to) != MAP_FAILED }
    }

    /// # Safety
    /// As on Linux.
    #[cfg(not(target_os = "linux"))]
    pub unsafe fn cover(&self, _: &Range<usize>) -> bool {
        false
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing points into it.
        unsafe { libc::munmap(self.0.start as *mut c_void, self.0.len()) };
    }
}

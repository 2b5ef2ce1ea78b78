//! Host memory past the process limit, in mapped temporary files that the system can page out.
//!
//! It is off unless a framework turns it on. Spark holds as many tensors as it would hold arrays on
//! its heap, in tables that nothing else can empty, so a refusal there would fail a sound job.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use memmap2::MmapRaw;
use parking_lot::Mutex;
use tandem_base::{ErrorKind, Result, error};

use super::Backing;
use crate::{ALIGNMENT, Pool, Space, host, limit};

/// Blocks share a file where files of their own could be more than this many mappings.
const MOST_FILES: usize = 16 << 10;
const SMALLEST_FILE: usize = 64 << 10;
/// A shared file holds at least this many blocks.
const SHARERS: usize = 16;
/// More than the pool adds to a request of the default step.
const SLACK: usize = 8 << 10;

/// The most bytes in all files, which is 0 while overflow is off.
static CAPACITY: AtomicUsize = AtomicUsize::new(0);
static USED: AtomicUsize = AtomicUsize::new(0);
/// The bytes that may still overflow before the garbage collector is asked again.
static CREDIT: AtomicUsize = AtomicUsize::new(0);
static FILES: Mutex<Files> =
    Mutex::new(Files { folder: None, made: 0, shared: Weak::new(), filled: 0 });

struct Files {
    folder: Option<PathBuf>,
    made: u64,
    /// The file that small blocks go to, and how much of it they have taken.
    shared: Weak<Mapped>,
    filled: usize,
}

/// A file without a name, so that its space is freed even if the process is killed.
struct Mapped(MmapRaw);

impl Drop for Mapped {
    fn drop(&mut self) {
        USED.fetch_sub(self.0.len(), Relaxed);
    }
}

/// Lets up to `capacity` bytes overflow into `folder`, which no other process may use for this.
pub fn enable(folder: PathBuf, capacity: usize) {
    FILES.lock().folder = Some(folder);
    CAPACITY.store(capacity, Relaxed);
}

#[inline]
pub(super) fn serves(space: Space) -> bool {
    CAPACITY.load(Relaxed) > 0 && space == Space::Host
}

/// Memory from the pool if the limit has room, and otherwise from a file.
#[inline(never)]
pub(super) fn take(pool: &'static Pool, bytes: usize) -> Result<(NonNull<u8>, Backing)> {
    // While what fills the limit is in use, a collection for each block would free nothing.
    if is_full(bytes)
        && CREDIT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes + SLACK)).is_ok()
        && let Ok(part) = carve(bytes)
    {
        return Ok(part);
    }
    match pool.take(bytes) {
        Ok(region) => Ok((region.address, Backing::Cached(region, pool))),
        Err(refusal) if refusal.kind() == ErrorKind::Memory && bytes <= limit::get() => {
            CREDIT.store(limit::get() / 2, Relaxed);
            host::insist_on_system(|| carve(bytes)).map_err(|cause| cause.within(refusal))
        }
        Err(failure) => Err(failure),
    }
}

fn is_full(bytes: usize) -> bool {
    let Some(room) = limit::get().checked_sub(bytes) else { return false };
    let taken = limit::taken() + SLACK;
    taken > room && taken.saturating_sub(Pool::cached_bytes()) > room
}

fn carve(bytes: usize) -> Result<(NonNull<u8>, Backing)> {
    let size = bytes.next_multiple_of(ALIGNMENT);
    let smallest = (CAPACITY.load(Relaxed) / MOST_FILES).max(SMALLEST_FILE);
    let (file, offset) = {
        let mut files = FILES.lock();
        if size >= smallest {
            (files.create(size)?, 0)
        } else {
            files.share(size, SHARERS * smallest)?
        }
    };
    let address = NonNull::new(file.0.as_mut_ptr().wrapping_add(offset));
    Ok((address.expect("a mapping is not at address 0"), Backing::Kept(Box::new(file))))
}

impl Files {
    fn share(&mut self, size: usize, file_size: usize) -> Result<(Arc<Mapped>, usize)> {
        let file = match self.shared.upgrade() {
            Some(file) if self.filled + size <= file.0.len() => file,
            _ => {
                let file = self.create(file_size)?;
                (self.shared, self.filled) = (Arc::downgrade(&file), 0);
                file
            }
        };
        self.filled += size;
        Ok((file, self.filled - size))
    }

    fn create(&mut self, size: usize) -> Result<Arc<Mapped>> {
        let (used, capacity) = (USED.load(Relaxed), CAPACITY.load(Relaxed));
        let Some(folder) = self.folder.as_ref().filter(|_| used + size <= capacity) else {
            return Err(error!(Memory, "temporary files hold {used} more, of {capacity} allowed"));
        };
        self.made += 1;
        let map = map_new(folder.join(format!("tandem-overflow-{}", self.made)), size)
            .map_err(|cause| error!(Memory, "no file in {} took it: {cause}", folder.display()))?;
        USED.fetch_add(size, Relaxed);
        Ok(Arc::new(Mapped(map)))
    }
}

fn map_new(path: PathBuf, size: usize) -> io::Result<MmapRaw> {
    static ZEROS: [u8; SMALLEST_FILE] = [0; SMALLEST_FILE];
    let mut file = File::options().read(true).write(true).create_new(true).open(&path)?;
    fs::remove_file(path)?;
    #[cfg(target_os = "linux")]
    check_writes_in_place(&file)?;
    // A full disk then refuses a write here, and not a store to a page of the mapping.
    for start in (0..size).step_by(ZEROS.len()) {
        file.write_all(&ZEROS[..ZEROS.len().min(size - start)])?;
    }
    MmapRaw::map_raw(&file)
}

/// A file system that copies on write takes new space for each store, and without any raises `SIGBUS`.
#[cfg(target_os = "linux")]
fn check_writes_in_place(file: &File) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    // SAFETY: zeros are valid for its fields.
    let mut facts: libc::statfs = unsafe { std::mem::zeroed() };
    // SAFETY: the descriptor is open, and the structure is writable.
    if unsafe { libc::fstatfs(file.as_raw_fd(), &raw mut facts) } != 0 {
        return Err(io::Error::last_os_error());
    }
    let name = match facts.f_type as u32 {
        0x9123_683e => "Btrfs",
        0x2fc1_2fc1 => "ZFS",
        0xca45_1a4e => "bcachefs",
        _ => return Ok(()),
    };
    Err(io::Error::other(format!("{name} cannot reserve space for a mapped file")))
}

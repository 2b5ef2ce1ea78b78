//! How many more mappings and file descriptors the process may have.
//!
//! Linux caps a process's mappings at `vm.max_map_count`, and the JVM aborts when it is refused one.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use tandem_base::{Result, ensure};

/// Of all mappings, one in this many is never taken. Files leave twice that, so blocks outlast them.
const JVM_SHARE: usize = 32;
/// Counting reads a line for each mapping, so one count serves for at least this many new ones.
const FEWEST_BETWEEN_COUNTS: usize = 64;

static CENSUS: Mutex<Census> = Mutex::new(Census::UNLIMITED);
static ANONYMOUS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
struct Census {
    most: usize,
    /// As counted, less what was claimed since.
    free: usize,
    claims_until_count: usize,
}

impl Census {
    const UNLIMITED: Self =
        Self { most: usize::MAX, free: usize::MAX, claims_until_count: FEWEST_BETWEEN_COUNTS };

    /// Where the system does not say, the last figures stand.
    fn count(&mut self) {
        let most = fs::read_to_string("/proc/sys/vm/max_map_count").ok();
        let most = most.and_then(|text| text.trim().parse::<usize>().ok());
        if let Some((most, maps)) = most.zip(File::open("/proc/self/maps").ok()) {
            let mut maps = BufReader::new(maps);
            let lines = std::iter::from_fn(|| maps.skip_until(b'\n').ok().filter(|&n| n > 0));
            // The kernel lists anonymous neighbours as one, and parts them when one is unmapped.
            let used = lines.count() + ANONYMOUS.load(Relaxed);
            (self.most, self.free) = (most, most.saturating_sub(used));
        }
        self.claims_until_count = (self.free / 8).clamp(FEWEST_BETWEEN_COUNTS, 8192);
    }

    fn spend(&mut self) {
        match self.claims_until_count.checked_sub(1) {
            Some(left) => self.claims_until_count = left,
            None => self.count(),
        }
        self.free = self.free.saturating_sub(1);
    }
}

/// The right to one anonymous mapping.
pub(crate) struct Permit(());

impl Permit {
    /// For memory that could also share a mapping: granted while half of all are free.
    pub fn if_plentiful() -> Option<Self> {
        let mut census = CENSUS.lock();
        census.spend();
        (census.free > census.most / 2).then(Self::new)
    }

    pub fn demand() -> Result<Self> {
        let mut census = CENSUS.lock();
        census.spend();
        if census.free <= census.most / JVM_SHARE {
            census.count();
        }
        ensure!(
            census.free > census.most / JVM_SHARE,
            Memory,
            "the process is near its limit of {} mappings, which vm.max_map_count sets",
            census.most
        );
        Ok(Self::new())
    }

    fn new() -> Self {
        ANONYMOUS.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        ANONYMOUS.fetch_sub(1, Relaxed);
    }
}

/// How many more files may be mapped, by a new count.
pub fn file_mappings() -> usize {
    let mut census = CENSUS.lock();
    census.count();
    census.free.saturating_sub(2 * (census.most / JVM_SHARE))
}

/// How many more files may be opened, by a new count.
#[cfg(unix)]
pub fn descriptors() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it only fills its second argument.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    let most = limit.rlim_cur as usize;
    match fs::read_dir("/dev/fd") {
        Ok(open) => most.saturating_sub(open.count()),
        Err(cause) if cause.raw_os_error() == Some(libc::EMFILE) => 0,
        Err(_) => most,
    }
}

/// Windows allows millions.
#[cfg(not(unix))]
pub fn descriptors() -> usize {
    usize::MAX
}

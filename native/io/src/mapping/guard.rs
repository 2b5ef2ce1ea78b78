//! Lets native code survive a page that its file has lost.
//!
//! A kernel cannot be unwound from a fault, so the page is replaced and the kernel runs to its end.
//! Its caller then asks the guard, throws, and makes the pages fault again, so that Java code with
//! a `ByteBuffer` over them gets the JVM's own error and not the replacement.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::pages::{self, Sink, page_size};
use super::signal;

/// One fault replaces the rest of a window, which bounds both the faults and the process's maps.
const MOST_WINDOWS: usize = 1024;
const SMALLEST_WINDOW: usize = 4 << 20;

const INTACT: usize = usize::MAX;

struct Region {
    pages: Range<usize>,
    /// The first page that is not the file's any more.
    lost_from: AtomicUsize,
    /// Whether Java code can reach the pages.
    exposed: AtomicBool,
    sink: OnceLock<Option<Sink>>,
}

impl Region {
    fn lose(&self, lost: &Range<usize>) {
        let start = lost.start.max(self.pages.start);
        if start < lost.end.min(self.pages.end) {
            self.lost_from.fetch_min(start, SeqCst);
        }
    }

    fn lost(&self) -> Range<usize> {
        self.lost_from.load(SeqCst)..self.pages.end
    }
}

struct Registry {
    /// By their own addresses. Their pages may overlap, as one buffer can be wrapped twice.
    regions: BTreeMap<usize, Arc<Region>>,
    has_faulted: bool,
}

/// The handler may wait for this lock, because no guarded page is touched under it. The standard
/// mutex allocates nothing to wait.
static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { regions: BTreeMap::new(), has_faulted: false });

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A fault in its pages is survived while it lives.
pub struct Guard(Arc<Region>);

impl Guard {
    /// # Safety
    /// The pages of `addresses` are a file's, and stay mapped until the guard drops.
    pub unsafe fn new(addresses: Range<usize>) -> Self {
        let page = page_size();
        let region = Arc::new(Region {
            pages: addresses.start / page * page..addresses.end.next_multiple_of(page),
            lost_from: INTACT.into(),
            exposed: false.into(),
            sink: OnceLock::new(),
        });
        signal::install();
        let mut registry = registry();
        if registry.has_faulted {
            registry.regions.values().for_each(|other| region.lose(&other.lost()));
        }
        registry.regions.insert(Arc::as_ptr(&region).addr(), region.clone());
        Self(region)
    }

    /// Has the JVM look at each fault first, so that it can throw if Java code caused it.
    pub fn expose(&self) {
        self.0.exposed.store(true, SeqCst);
    }

    /// Whether any access so far may have missed the file.
    pub fn has_faulted(&self) -> bool {
        // The accesses in question are plain ones, which must not move past the flag.
        fence(AcqRel);
        !self.0.lost().is_empty()
    }

    /// Counts every page as lost.
    pub fn lose_all(&self) {
        self.0.lose(&self.0.pages);
    }

    /// Makes the lost pages fault again. A kernel that still runs has them replaced once more.
    pub fn revoke(&self) {
        let lost = self.0.lost();
        if !lost.is_empty() {
            // SAFETY: the pages are mapped while the guard lives, and no use of them counts any more.
            unsafe { pages::revoke(&lost) };
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.revoke();
        let mut registry = registry();
        registry.regions.remove(&Arc::as_ptr(&self.0).addr());
        if registry.regions.is_empty() {
            (registry.regions, registry.has_faulted) = (BTreeMap::new(), false);
        }
    }
}

/// Called by the handler. Says whether the thread that faulted at `address` can go on.
pub(super) fn recover(address: usize, java_throws: impl FnOnce() -> bool) -> bool {
    let holds = |region: &&Arc<Region>| region.pages.contains(&address);
    let exposed = registry().regions.values().filter(holds).any(|r| r.exposed.load(SeqCst));
    if exposed && java_throws() {
        return true;
    }
    let registry = &mut *registry();
    let Some(region) = registry.regions.values().find(holds) else { return false };
    let window = (region.pages.len() / MOST_WINDOWS).next_power_of_two().max(SMALLEST_WINDOW);
    let end = (address + 1).next_multiple_of(window).min(region.pages.end);
    let lost = address / page_size() * page_size()..end;
    // First, so that whoever sees the new pages also sees that they are not the file's.
    registry.has_faulted = true;
    registry.regions.values().for_each(|other| other.lose(&lost));
    let sink = region.sink.get_or_init(|| Sink::new(window));
    // SAFETY: a guard keeps the pages mapped, and has them as lost. They are part of one window.
    unsafe { sink.as_ref().is_some_and(|sink| sink.cover(&lost)) || pages::clear(&lost) }
}

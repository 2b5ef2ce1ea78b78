//! What Java must hear of. Events wait until the native call that caused them is about to return,
//! so no Java code runs under a lock or inside a destructor.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
pub use tandem_base::abi::EventKind as Kind;

use crate::Space;

/// A kind, a space's id, and a size in bytes, a receipt's token or an op's id.
pub type Event = [i64; 3];

/// Beside work on this many bytes, a call into Java costs nothing.
const LARGE: usize = 1 << 20;

static SMALLEST_REPORTED: AtomicUsize = AtomicUsize::new(LARGE);
static REPORTS_COPIES: AtomicBool = AtomicBool::new(false);
/// Events waiting on any thread. While it is 0, a call need not look at its own queue.
static WAITING: AtomicUsize = AtomicUsize::new(0);
static UNDELIVERED: Mutex<Vec<Event>> = Mutex::new(Vec::new());

thread_local! {
    static QUEUE: RefCell<Vec<Event>> = const { RefCell::new(Vec::new()) };
}

/// Reports every allocation, release and transfer, not only the large ones.
pub fn set_verbose(verbose: bool) {
    SMALLEST_REPORTED.store(if verbose { 0 } else { LARGE }, Relaxed);
}

/// Reports every transfer, and leaves the allocator's quick paths as they are.
pub fn set_reports_copies(reports: bool) {
    REPORTS_COPIES.store(reports, Relaxed);
}

#[inline]
pub(crate) fn is_reported(bytes: usize) -> bool {
    bytes >= SMALLEST_REPORTED.load(Relaxed)
}

#[inline]
pub(crate) fn report(kind: Kind, space: Space, bytes: usize) {
    let is_wanted = matches!(kind, Kind::ToDevice | Kind::ToHost) && REPORTS_COPIES.load(Relaxed);
    if is_reported(bytes) || is_wanted || kind == Kind::Pressure {
        push([kind as i64, space.id().into(), bytes as i64]);
    }
}

/// Says that a kernel of the op with this id gave a wrong result in `space`.
pub fn report_wrong_kernel(space: Space, op: usize) {
    push([Kind::WrongKernel as i64, space.id().into(), op as i64]);
}

#[cold]
fn push(event: Event) {
    // Without a JVM nobody would take the events.
    if crate::host::get().is_some() {
        // Another library may end a loan while its thread exits, when the queue is gone.
        match QUEUE.try_with(|queue| queue.borrow_mut().push(event)) {
            Ok(()) => _ = WAITING.fetch_add(1, Relaxed),
            Err(_) => postpone(vec![event]),
        }
    }
}

/// Whether [`take`] may find something.
#[inline]
pub fn may_be_waiting() -> bool {
    WAITING.load(Relaxed) != 0
}

/// This thread's events, oldest first.
pub fn take() -> Vec<Event> {
    let events = QUEUE.try_with(RefCell::take).unwrap_or_default();
    if !events.is_empty() {
        WAITING.fetch_sub(events.len(), Relaxed);
    }
    events
}

/// Keeps events that Java could not take, as on a full stack or a foreign thread, for [`requeue_undelivered`].
pub fn postpone(events: Vec<Event>) {
    UNDELIVERED.lock().extend(events);
}

pub fn requeue_undelivered() {
    let events = std::mem::take(&mut *UNDELIVERED.lock());
    events.into_iter().for_each(push);
}

/// Forgets events that nobody is left to hear of.
pub(crate) fn reset() {
    UNDELIVERED.lock().clear();
    take();
    set_verbose(false);
    set_reports_copies(false);
}

/// Stands for memory that Java lent. Its drop tells Java that the memory is free again.
pub struct Receipt(pub i64);

impl Drop for Receipt {
    fn drop(&mut self) {
        push([Kind::Returned as i64, 0, self.0]);
    }
}

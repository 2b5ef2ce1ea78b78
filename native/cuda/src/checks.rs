//! Errors that a kernel finds and the host hears of later, so that the stream never stalls for them.
//!
//! A kernel reports to a status on the device, and to its mirror in pinned memory. So a check that
//! passes costs one event, and no copy.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys;
use parking_lot::Mutex;
use tandem_base::{Error, Result};
use tandem_memory::gpu::Gpu;
use tandem_memory::{Check, Checks};

use crate::CudaDevice;
use crate::device::{Handle, call};

/// The prelude's `report` takes: the cause of a failure or 0, about which value, and the mirror's address.
pub const STATUS_WORDS: usize = 4;
const STATUS_BYTES: usize = 8 * STATUS_WORDS;

/// With more checks queued than this, the host waits for the oldest.
const BATCH: usize = 64;

/// The error for the cause and the value that a kernel reported.
pub type Explain = Arc<dyn Fn(usize, i64) -> Error + Send + Sync>;

/// A status that is not in use says that nothing has failed.
struct Status {
    address: usize,
    mirror: Handle<*mut [i64; STATUS_WORDS]>,
    event: Handle<sys::CUevent>,
}

#[derive(Default)]
pub(crate) struct Statuses {
    free: Vec<Status>,
    queued: VecDeque<Arc<Queued>>,
}

struct Queued {
    device: &'static CudaDevice,
    /// Until the outcome is known.
    status: Mutex<Option<Status>>,
    explain: Explain,
    outcome: OnceLock<Result<()>>,
    was_thrown: AtomicBool,
}

/// The statuses that one run has given to its kernels.
#[derive(Default)]
pub struct Deferred(Vec<(Status, Explain)>);

impl Deferred {
    /// Gives the address of one more.
    pub fn add(&mut self, device: &CudaDevice, explain: &Explain) -> Result<usize> {
        let status = device.status()?;
        let address = status.address;
        self.0.push((status, Arc::clone(explain)));
        Ok(address)
    }

    /// To be called when the run has queued all that it will, even if it failed.
    pub fn finish(self, device: &'static CudaDevice) -> Result<Checks> {
        let mut checks = Checks::default();
        for (status, explain) in self.0 {
            checks.add(device.defer(status, explain)?);
        }
        Ok(checks)
    }
}

thread_local! {
    /// The checks of this thread's ops that have neither passed nor been thrown.
    static UNHEARD: RefCell<Vec<Arc<Queued>>> = const { RefCell::new(Vec::new()) };
}

impl CudaDevice {
    fn status(&self) -> Result<Status> {
        loop {
            let mut statuses = self.statuses.lock();
            if let Some(status) = statuses.free.pop() {
                return Ok(status);
            }
            statuses.queued.retain(|check| check.outcome.get().is_none());
            if statuses.queued.len() < BATCH {
                self.add_statuses(&mut statuses.free)?;
            } else if let Some(oldest) = statuses.queued.pop_front() {
                drop(statuses);
                oldest.outcome();
            }
        }
    }

    /// They are never freed.
    fn add_statuses(&self, free: &mut Vec<Status>) -> Result<()> {
        let (current, mut device, mut host) = (self.enter()?, 0, null_mut());
        // SAFETY: the first two only fill their first argument, with room for a batch.
        unsafe {
            call!(current, cuMemAlloc_v2(&mut device, BATCH * STATUS_BYTES))?;
            call!(current, cuMemHostAlloc(&mut host, BATCH * STATUS_BYTES, 0))
                .or_else(|cause| call!(current, cuMemFree_v2(device)).and(Err(cause)))?;
        }
        for number in 0..BATCH {
            let status = Status {
                address: device as usize + number * STATUS_BYTES,
                mirror: Handle(host.wrapping_byte_add(number * STATUS_BYTES).cast()),
                event: Handle(current.event()?),
            };
            self.reset(&status)?;
            free.push(status);
        }
        Ok(())
    }

    fn reset(&self, status: &Status) -> Result<()> {
        let words = [0, 0, status.mirror.0.addr() as i64, 0];
        // SAFETY: both sides hold a status, and no queued kernel uses this one.
        unsafe {
            status.mirror.0.write_volatile(words);
            self.upload(status.address, words.as_ptr().cast(), STATUS_BYTES, false)
        }
    }

    /// The check of what the kernels that are queued so far report to `status`.
    fn defer(&'static self, status: Status, explain: Explain) -> Result<Arc<Queued>> {
        let current = self.enter()?;
        // SAFETY: the event and the stream are of this context.
        unsafe { call!(current, cuEventRecord(status.event.0, current.stream)) }?;
        let check = Arc::new(Queued {
            device: self,
            status: Mutex::new(Some(status)),
            explain,
            outcome: OnceLock::new(),
            was_thrown: false.into(),
        });
        let queued = &mut self.statuses.lock().queued;
        let settled = queued.iter().take_while(|check| check.outcome.get().is_some()).count();
        queued.drain(..settled);
        queued.push_back(check.clone());
        UNHEARD.with_borrow_mut(|unheard| {
            // A thread that never waits keeps its first failure, and little else.
            if unheard.len() >= 2 * BATCH {
                unheard.retain(|check| !check.is_heard());
                let mut failures = 0;
                unheard.retain(|check| {
                    failures += usize::from(check.outcome.get().is_some());
                    check.outcome.get().is_none() || failures == 1
                });
            }
            unheard.push(check.clone());
        });
        Ok(check)
    }

    /// Fails as the first of this thread's ops did. It is for waits that the user asks for: one
    /// inside an op or a drop would throw after a write, or lose the error.
    pub fn throw_deferred(&self) -> Result<()> {
        let own = |check: &mut Arc<Queued>| check.device.ordinal == self.ordinal;
        let unheard: Vec<_> = UNHEARD
            .try_with(|unheard| unheard.borrow_mut().extract_if(.., own).collect())
            .unwrap_or_default();
        unheard.iter().filter(|check| !check.is_heard()).try_for_each(|check| check.wait())
    }
}

impl Queued {
    fn outcome(&self) -> &Result<()> {
        self.outcome.get_or_init(|| {
            let status = self.status.lock().take().expect("it is read once");
            let current = self.device.enter()?;
            // SAFETY: the event is this context's. After it, no kernel writes the mirror.
            let [cause, value, ..] = unsafe {
                call!(current, cuEventSynchronize(status.event.0))?;
                status.mirror.0.read_volatile()
            };
            if cause == 0 || self.device.reset(&status).is_ok() {
                self.device.statuses.lock().free.push(status);
            }
            if cause == 0 { Ok(()) } else { Err((self.explain)(cause as usize, value)) }
        })
    }

    fn is_heard(&self) -> bool {
        self.has_passed() || self.was_thrown.load(Relaxed)
    }
}

impl Check for Queued {
    fn wait(&self) -> Result<()> {
        self.outcome().clone().inspect_err(|_| self.was_thrown.store(true, Relaxed))
    }

    fn has_passed(&self) -> bool {
        matches!(self.outcome.get(), Some(Ok(())))
    }
}

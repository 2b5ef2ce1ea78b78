//! Times on a GPU's own clock, taken without waiting for its queue.

use std::ptr::null_mut;
use std::time::Instant;

use cudarc::driver::sys;
use tandem_base::Result;

use crate::CudaDevice;
use crate::device::{Current, Handle, call};
use crate::foreign::Declared;

/// Its events are never destroyed, but are used again.
#[derive(Default)]
pub(crate) struct Marks {
    events: Vec<Handle<sys::CUevent>>,
    used: usize,
    /// How many marks came before the first of those.
    taken: i64,
}

impl Marks {
    fn add(&mut self, current: &Current<'_>) -> Result<sys::CUevent> {
        // SAFETY: the first call only fills its argument, and the event is this context's.
        unsafe {
            if self.used == self.events.len() {
                let (mut event, flags) = (null_mut(), sys::CUevent_flags::CU_EVENT_DEFAULT as u32);
                call!(current, cuEventCreate(&mut event, flags))?;
                self.events.push(Handle(event));
            }
            call!(current, cuEventRecord(self.events[self.used].0, current.stream))?;
        }
        self.used += 1;
        Ok(self.events[self.used - 1].0)
    }
}

impl CudaDevice {
    /// Notes the time at which all that is queued so far will have run. Marks are numbered from 0.
    pub fn mark(&self) -> Result<i64> {
        let marks = &mut *self.marks.lock();
        marks.add(&self.enter()?).map(|_| marks.taken + marks.used as i64 - 1)
    }

    /// Waits, and gives the number of the first mark since the last call, and then the age of each
    /// in nanoseconds. Even if it fails, they are forgotten. An op's late error is left for the
    /// user's own wait.
    pub fn take_marks(&self) -> Result<Vec<i64>> {
        let marks = &mut *self.marks.lock();
        let (first, count) = (marks.taken, marks.used + 1);
        let now = self.enter().and_then(|current| Ok((marks.add(&current)?, current)));
        (marks.taken, marks.used) = (first + count as i64 - 1, 0);
        let (now, current) = now?;
        // SAFETY: the event is this context's.
        unsafe { call!(current, cuEventSynchronize(now)) }?;
        let (seen, mut ages, mut age) = (Instant::now(), vec![0; count - 1], 0.0);
        // The driver's milliseconds are float32, so only short gaps keep their digits.
        for (index, pair) in marks.events[..count].windows(2).enumerate().rev() {
            age += f64::from(milliseconds(&current, pair[0].0, pair[1].0)?) * 1e6;
            ages[index] = age as i64;
        }
        let since = seen.elapsed().as_nanos() as i64;
        Ok([first].into_iter().chain(ages.into_iter().map(|age| age + since)).collect())
    }
}

fn milliseconds(current: &Current<'_>, from: sys::CUevent, to: sys::CUevent) -> Result<f32> {
    // Drivers before CUDA 12.8 lack the second version, which takes the same arguments.
    let address = crate::system::driver_library().function("cuEventElapsedTime");
    let (declared, mut gap): (unsafe fn(_, _, _) -> _, _) = (sys::cuEventElapsedTime_v2, 0.0);
    // SAFETY: both events have happened, and it only fills its first argument.
    let code = unsafe { declared.at(address)(&raw mut gap, from, to) };
    current.device.check("cuEventElapsedTime", code).map(|()| gap)
}

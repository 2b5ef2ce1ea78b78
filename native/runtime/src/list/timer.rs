//! Times the steps of a list, for a profile.

use std::time::Instant;

use tandem_base::Result;
use tandem_cuda::System;
use tandem_memory::Device;

pub struct Timer {
    origin: Instant,
    /// For each step that has run: its start and its end in nanoseconds from the run's start, and
    /// on a GPU the numbers of its two marks.
    pub steps: Vec<[i64; 4]>,
}

impl Timer {
    pub fn start() -> Self {
        Self { origin: Instant::now(), steps: Vec::new() }
    }

    /// Runs a step, and times it if there is a timer.
    #[inline]
    pub(super) fn time<R>(
        timer: Option<&mut Self>,
        device: Device,
        step: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let Some(timer) = timer else { return step() };
        // A GPU that has failed gives no mark, and its next step says why.
        let mark = || match device {
            Device::Cuda(gpu) => {
                System::device(gpu.into()).and_then(|gpu| gpu.mark()).unwrap_or(-1)
            }
            _ => -1,
        };
        let now = || timer.origin.elapsed().as_nanos() as i64;
        let (first, start) = (mark(), now());
        let result = step()?;
        timer.steps.push([start, now(), first, mark()]);
        Ok(result)
    }
}

//! cuFFT's functions, and a device's plans.

use std::ffi::c_int;
use std::mem::transmute;
use std::ptr::null_mut;
use std::sync::Arc;

use parking_lot::Mutex;
use tandem_base::{DType, Error, ErrorKind, Result, Shape};
use tandem_memory::gpu::Gpu;

use crate::libraries::Loaded;
use crate::solver::{Address, Pointer, functions};
use crate::{CudaDevice, System};

/// A plan holds tables in the device's memory, which no limit counts.
const MOST_PLANS: usize = 16;
/// The axes of one plan.
pub const MOST_AXES: usize = 3;

functions! {
    Functions:
    create = "cufftCreate"(*mut c_int);
    destroy = "cufftDestroy"(c_int);
    set_auto_allocation = "cufftSetAutoAllocation"(c_int, c_int);
    make_plan = "cufftMakePlanMany64"(
        c_int, c_int, *mut i64, *mut i64, i64, i64, *mut i64, i64, i64, c_int, i64, *mut usize);
    set_stream = "cufftSetStream"(c_int, Pointer);
    set_work_area = "cufftSetWorkArea"(c_int, Address);
    execute = "cufftXtExec"(c_int, Address, Address, c_int);
}

/// Transforms of the last axes of dense tensors.
#[derive(Clone, PartialEq, Eq)]
pub struct Problem {
    /// Of the input and of the output.
    pub dtypes: [DType; 2],
    /// Of one signal, on the side that is not a half spectrum.
    pub sizes: Shape,
    pub batch: usize,
}

pub struct Plan {
    device: &'static CudaDevice,
    functions: &'static Functions,
    /// Locked from the choice of a work area until the transform is queued.
    handle: Mutex<c_int>,
    pub work_bytes: usize,
}

/// The most recently used comes last.
#[derive(Default)]
pub struct Plans(Mutex<Vec<(Problem, Arc<Plan>)>>);

/// Loads it on the first call.
pub fn is_present() -> bool {
    System::get().is_ok_and(|system| system.fft().is_ok())
}

impl CudaDevice {
    pub(crate) fn fft_plan(&'static self, problem: Problem) -> Result<Arc<Plan>> {
        let mut plans = self.fft_plans.0.lock();
        if let Some(at) = plans.iter().rposition(|entry| entry.0 == problem) {
            plans[at..].rotate_left(1);
            return Ok(Arc::clone(&plans[plans.len() - 1].1));
        }
        drop(plans);
        let plan = Arc::new(self.with_room(|| {
            Plan::new(self, &problem).inspect_err(|_| drop(self.take_fft_plans(0)))
        })?);
        self.fft_plans.0.lock().push((problem, Arc::clone(&plan)));
        drop(self.take_fft_plans(MOST_PLANS));
        Ok(plan)
    }

    /// All but the newest few. Dropping one waits for the device, so it is not done under the lock.
    fn take_fft_plans(&self, kept: usize) -> Vec<(Problem, Arc<Plan>)> {
        let mut plans = self.fft_plans.0.lock();
        let excess = plans.len().saturating_sub(kept);
        plans.drain(..excess).collect()
    }
}

impl Plan {
    fn new(device: &'static CudaDevice, problem: &Problem) -> Result<Self> {
        let functions = &System::get()?.fft().map_err(|cause| cause.within("cuFFT"))?.1;
        let (current, mut handle) = (device.enter()?, 0);
        let kind = match problem.dtypes {
            [DType::C64, DType::C64] => 0x29,
            [DType::F32, _] => 0x2a,
            [DType::C64, _] => 0x2c,
            [DType::C128, DType::C128] => 0x69,
            [DType::F64, _] => 0x6a,
            _ => 0x6c,
        };
        let mut sizes: Vec<_> = problem.sizes.iter().map(|&size| size as i64).collect();
        let (rank, dense, batch) = (sizes.len() as c_int, null_mut(), problem.batch as i64);
        // SAFETY: the stream's context is current, and nothing else has the handle yet.
        unsafe {
            check(device, "Create", (functions.create)(&mut handle))?;
            let mut plan = Self { device, functions, handle: Mutex::new(handle), work_bytes: 0 };
            check(device, "SetAutoAllocation", (functions.set_auto_allocation)(handle, 0))?;
            let (sizes, bytes) = (sizes.as_mut_ptr(), &mut plan.work_bytes);
            let made = (functions.make_plan)(
                handle, rank, sizes, dense, 1, 0, dense, 1, 0, kind, batch, bytes,
            );
            check(device, "MakePlanMany64", made)?;
            check(device, "SetStream", (functions.set_stream)(handle, current.stream.cast()))?;
            Ok(plan)
        }
    }

    /// Queues it. A transform to real numbers spoils its input.
    ///
    /// # Safety
    /// The input and the output are the problem's, aligned for complex numbers, and are apart
    /// unless both are complex. The work area has [`Self::work_bytes`].
    pub unsafe fn run(&self, [input, output, work]: [Address; 3], inverse: bool) -> Result<()> {
        let (handle, _current) = (self.handle.lock(), self.device.enter()?);
        let (functions, direction) = (self.functions, if inverse { 1 } else { -1 });
        // SAFETY: the caller's promise.
        unsafe {
            check(self.device, "SetWorkArea", (functions.set_work_area)(*handle, work))?;
            check(self.device, "XtExec", (functions.execute)(*handle, input, output, direction))
        }
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // Queued transforms still read its tables.
        if let Ok(current) = self.device.enter()
            && current.synchronize().is_ok()
        {
            // SAFETY: nothing uses the handle any more.
            unsafe { (self.functions.destroy)(*self.handle.get_mut()) };
        }
    }
}

/// Turns the status of a call into an error that names it.
fn check(device: &CudaDevice, call: &str, status: c_int) -> Result<()> {
    let (kind, name) = match status {
        0 => return Ok(()),
        1 => (ErrorKind::Device, "INVALID_PLAN"),
        2 => (ErrorKind::Memory, "ALLOC_FAILED"),
        4 => (ErrorKind::Device, "INVALID_VALUE"),
        5 => (ErrorKind::Device, "INTERNAL_ERROR"),
        6 => (ErrorKind::Device, "EXEC_FAILED"),
        7 => (ErrorKind::Device, "SETUP_FAILED"),
        8 => (ErrorKind::Argument, "INVALID_SIZE"),
        16 => (ErrorKind::Device, "NOT_SUPPORTED"),
        _ => (ErrorKind::Device, "an error"),
    };
    // cuFFT hides the driver's code, and only that tells whether the context has ended.
    device.synchronize()?;
    Err(Error::new(kind, format_args!("cuFFT's {call} gave {name} ({status})")))
}

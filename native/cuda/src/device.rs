//! One GPU, its context and its stream.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
use parking_lot::Mutex;
use tandem_base::{Error, ErrorKind, Result, ensure, error};
use tandem_memory::gpu::{self, MemoryType, Provider};

use crate::blas::Blas;
use crate::checks::Statuses;
use crate::functions::Functions;
use crate::libraries::spelled;
use crate::transfer::Staging;
use crate::uploads::Uploads;

/// One of the driver's handles, which any thread may use.
#[derive(Clone, Copy)]
pub(crate) struct Handle<T>(pub T);

// SAFETY: the driver's objects are not tied to a thread, and Rust never follows the pointer.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<*mut T> {}

/// Nothing in it is ever destroyed, because at exit the driver may be gone first.
pub struct CudaDevice {
    pub ordinal: u8,
    pub name: String,
    /// Ten times the major compute capability, plus the minor.
    pub capability: i32,
    pub memory: usize,
    pub(crate) processors: usize,
    /// The most shared memory of a block, static and dynamic together, in bytes.
    pub shared_limit: usize,
    handle: sys::CUdevice,
    /// Whether the host may touch managed memory while a kernel runs.
    shares_memory: bool,
    /// Made on first use: a context takes time and memory, and listing devices should not.
    queue: OnceLock<Queue>,
    starting: Mutex<()>,
    failure: OnceLock<Error>,
    pub(crate) staging: Mutex<Staging>,
    pub(crate) marks: Mutex<crate::marks::Marks>,
    pub(crate) uploads: Mutex<Uploads>,
    /// The stream that graphs are captured on, once there has been one.
    pub(crate) capturing: Mutex<Option<Handle<sys::CUstream>>>,
    pub(crate) solver: crate::solver::Handles,
    pub(crate) fft_plans: crate::fft::Plans,
    pub(crate) statuses: Mutex<Statuses>,
    pub(crate) functions: Functions,
    pub(crate) blas: Blas,
}

#[derive(Clone, Copy)]
struct Queue {
    context: Handle<sys::CUcontext>,
    stream: Handle<sys::CUstream>,
}

/// The device's context is current on this thread until the drop, which restores the caller's.
pub(crate) struct Current<'a> {
    pub device: &'a CudaDevice,
    pub context: sys::CUcontext,
    pub stream: sys::CUstream,
    _pushed: Option<Pushed>,
}

struct Pushed(PhantomData<*mut ()>);

impl Pushed {
    /// `None` if the context is current already.
    ///
    /// # Safety
    /// `context` is live.
    unsafe fn new(context: sys::CUcontext) -> Result<Option<Self>> {
        let mut found = null_mut();
        // SAFETY: the first only fills its argument, and the second has the caller's promise.
        unsafe {
            checked("cuCtxGetCurrent", driver!(cuCtxGetCurrent(&mut found)))?;
            if found == context {
                return Ok(None);
            }
            checked("cuCtxPushCurrent", driver!(cuCtxPushCurrent_v2(context)))?;
        }
        Ok(Some(Self(PhantomData)))
    }
}

impl Drop for Pushed {
    fn drop(&mut self) {
        // SAFETY: it pops what `new` pushed on this thread.
        unsafe { driver!(cuCtxPopCurrent_v2(&mut null_mut())) };
    }
}

/// Turns a code of the driver into an error that names the call.
pub(crate) fn checked(call: &str, code: CUresult) -> Result<()> {
    let kind = match code {
        CUresult::CUDA_SUCCESS => return Ok(()),
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => ErrorKind::Memory,
        _ => ErrorKind::Device,
    };
    let is_known = |number| {
        matches!(number, 0..=8 | 34 | 36 | 46 | 100..=102 | 200..=202 | 205..=226 | 300..=304)
            || matches!(number, 400..=402 | 500 | 700..=705 | 708..=721 | 800..=812 | 900..=916 | 999)
    };
    Err(Error::new(kind, format_args!("{call} gave {}", spelled(code, code as u32, is_known))))
}

/// Calls the driver, once it is loaded.
macro_rules! driver {
    ($function:ident($($argument:expr),*)) => {
        $crate::foreign::foreign!($crate::system::driver_library(), cudarc::driver::sys, $function($($argument),*))
    };
}
pub(crate) use driver;

/// Calls the driver for a [`Current`] device.
macro_rules! call {
    ($current:expr, $function:ident($($argument:expr),*)) => {
        $current.device.check(stringify!($function), $crate::device::driver!($function($($argument),*)))
    };
}
pub(crate) use call;

impl CudaDevice {
    pub(crate) fn describe(ordinal: u8) -> Result<Self> {
        let (mut handle, mut memory, mut name) = (0, 0, [0u8; 256]);
        // SAFETY: each call only fills its first argument, and the name's last byte stays 0.
        unsafe {
            checked("cuDeviceGet", driver!(cuDeviceGet(&mut handle, ordinal.into())))?;
            checked("cuDeviceTotalMem", driver!(cuDeviceTotalMem_v2(&mut memory, handle)))?;
            checked(
                "cuDeviceGetName",
                driver!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, handle)),
            )?;
        }
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: it only fills its first argument.
            let code = unsafe { driver!(cuDeviceGetAttribute(&mut value, which, handle)) };
            checked("cuDeviceGetAttribute", code).map(|()| value)
        };
        Ok(Self {
            ordinal,
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            capability: 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            memory,
            processors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?.max(1) as usize,
            shared_limit: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                as usize,
            handle,
            shares_memory: attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0,
            queue: OnceLock::new(),
            starting: Mutex::new(()),
            failure: OnceLock::new(),
            staging: Mutex::default(),
            marks: Mutex::default(),
            uploads: Mutex::default(),
            capturing: Mutex::default(),
            solver: Default::default(),
            fft_plans: Default::default(),
            statuses: Mutex::default(),
            functions: Functions::new(),
            blas: Blas::default(),
        })
    }

    /// Fails once a sticky error has ended the context.
    pub fn ensure_alive(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(failure.clone()))
    }

    pub(crate) fn enter(&self) -> Result<Current<'_>> {
        self.ensure_alive()?;
        // SAFETY: without a lent context there is nothing to promise.
        let Queue { context: Handle(context), stream: Handle(stream) } =
            unsafe { self.queue(None) }?;
        // SAFETY: the context is never released.
        Ok(Current { device: self, context, stream, _pushed: unsafe { Pushed::new(context) }? })
    }

    /// Starts the device on the first call, in the `lent` context or else in the primary one.
    ///
    /// # Safety
    /// A lent context stays live.
    unsafe fn queue(&self, lent: Option<sys::CUcontext>) -> Result<Queue> {
        if let Some(queue) = self.queue.get() {
            return Ok(*queue);
        }
        let _alone = self.starting.lock();
        if let Some(queue) = self.queue.get() {
            return Ok(*queue);
        }
        let (mut context, mut stream, mut owner) = (lent.unwrap_or(null_mut()), null_mut(), 0);
        // SAFETY: the context is the caller's promise or retained here, and is current for the rest.
        unsafe {
            if lent.is_none() {
                let code = driver!(cuDevicePrimaryCtxRetain(&mut context, self.handle));
                self.check("cuDevicePrimaryCtxRetain", code)?;
            }
            let _pushed = Pushed::new(context)?;
            self.check("cuCtxGetDevice", driver!(cuCtxGetDevice(&mut owner)))?;
            ensure!(
                owner == self.handle,
                Argument,
                "the context is not one of cuda:{}",
                self.ordinal
            );
            let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
            self.check("cuStreamCreate", driver!(cuStreamCreate(&mut stream, flags)))?;
        }
        Ok(*self.queue.get_or_init(|| Queue { context: Handle(context), stream: Handle(stream) }))
    }

    /// As [`checked`], and remembers an error that ends the context.
    pub(crate) fn check(&self, call: &str, code: CUresult) -> Result<()> {
        let Err(cause) = checked(call, code) else { return Ok(()) };
        let ordinal = self.ordinal;
        if matches!(code as u32, 214 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 721 | 810 | 911) {
            self.failure.get_or_init(|| {
                error!(Device, "cuda:{ordinal} has failed until the process restarts: {cause}")
            });
            return self.ensure_alive();
        }
        Err(cause.within(format_args!("cuda:{ordinal}")))
    }

    /// Waits for every stream of its context, those of other libraries too.
    pub fn synchronize_context(&self) -> Result<()> {
        // Such a wait would spoil a capture.
        let (current, _no_capture) = (self.enter()?, self.capturing.lock());
        // SAFETY: the context is current.
        unsafe { call!(current, cuCtxSynchronize()) }
    }

    /// The `CUcontext` and the `CUstream`.
    pub fn handles(&self) -> Result<[usize; 2]> {
        self.enter().map(|current| [current.context.addr(), current.stream.addr()])
    }

    /// Has `provider` make its space's new blocks. A `context` other than 0 becomes the device's,
    /// since its kernels can only count on memory of their own context.
    ///
    /// # Safety
    /// `context` is 0, or a `CUcontext` that stays live.
    pub unsafe fn set_provider(&self, context: usize, provider: Provider) -> Result<()> {
        let ordinal = self.ordinal;
        ensure!(
            provider.memory != MemoryType::Shared || self.shares_memory,
            Device,
            "cuda:{ordinal} cannot share memory with the host while it runs"
        );
        if context != 0 {
            // SAFETY: the caller's promise.
            let queue = unsafe { self.queue(Some(context as sys::CUcontext)) }?;
            ensure!(
                queue.context.0.addr() == context,
                State,
                "cuda:{ordinal} runs in another context already; lend one before its first use"
            );
        }
        gpu::set_provider(ordinal, provider);
        Ok(())
    }
}

impl Current<'_> {
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is this context's.
        unsafe { call!(self, cuStreamSynchronize(self.stream)) }
    }
}

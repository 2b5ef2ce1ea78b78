//! The handles of cuBLAS and cuBLASLt, and their statuses.

use std::ptr::null_mut;
use std::sync::OnceLock;

use cudarc::cublas::sys;
use cudarc::cublaslt::sys as lt;
use parking_lot::Mutex;
use tandem_base::{Error, ErrorKind, Result};

use crate::device::Handle;
use crate::gemm::Plans;
use crate::libraries::spelled;
use crate::{CudaDevice, System};

/// Calls cuBLAS or cuBLASLt, once they are loaded, as that module of `cudarc` declares it.
macro_rules! blas {
    ($module:ident, $($call:tt)*) => {
        $crate::foreign::foreign!($crate::System::get().and_then($crate::System::blas).expect("cuBLAS was found"), $module, $($call)*)
    };
}
pub(crate) use blas;

/// What a device keeps of the two libraries. A handle that could not be made is tried again, since
/// the usual cause is a full device.
#[derive(Default)]
pub struct Blas {
    /// For users' own calls.
    lent: OnceLock<Handle<sys::cublasHandle_t>>,
    light: OnceLock<Handle<lt::cublasLtHandle_t>>,
    creating: Mutex<()>,
    pub plans: Plans,
}

/// The libraries share their statuses, but `cudarc` gives each a type of its own.
pub trait Status: std::fmt::Debug + Copy {
    fn number(self) -> u32;

    /// Whether the library has no kernel for a problem.
    fn is_unsupported(self) -> bool {
        const ARCH_MISMATCH: u32 = 8;
        const NOT_SUPPORTED: u32 = 15;
        matches!(self.number(), ARCH_MISMATCH | NOT_SUPPORTED)
    }

    fn checked(self, call: &str) -> Result<()> {
        const ALLOC_FAILED: u32 = 3;
        let kind = match self.number() {
            0 => return Ok(()),
            ALLOC_FAILED => ErrorKind::Memory,
            _ => ErrorKind::Device,
        };
        let is_known = |number| matches!(number, 1 | 3 | 7 | 8 | 11 | 13..=16);
        Err(Error::new(
            kind,
            format_args!("{call} gave {}", spelled(self, self.number(), is_known)),
        ))
    }
}

impl Status for sys::cublasStatus_t {
    fn number(self) -> u32 {
        self as u32
    }
}

impl Status for lt::cublasStatus_t {
    fn number(self) -> u32 {
        self as u32
    }
}

impl CudaDevice {
    fn kept<T: Copy>(
        &self,
        place: &OnceLock<Handle<T>>,
        create: impl Fn() -> Result<T>,
    ) -> Result<T> {
        if let Some(handle) = place.get() {
            return Ok(handle.0);
        }
        System::get()?.blas().map_err(|cause| cause.within("cuBLAS"))?;
        let _alone = self.blas.creating.lock();
        if let Some(handle) = place.get() {
            return Ok(handle.0);
        }
        let handle = self.with_room(create)?;
        Ok(place.get_or_init(|| Handle(handle)).0)
    }

    /// The `cublasHandle_t`, on the device's stream.
    pub fn blas_handle(&self) -> Result<usize> {
        self.ensure_alive()?;
        let create = || {
            let (current, mut handle) = (self.enter()?, null_mut());
            // The default math mode has no TF32. This one also keeps sums of halves in float32.
            let mode = sys::cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
            // SAFETY: the library is loaded, and the stream's context is current.
            unsafe {
                blas!(sys, cublasCreate_v2(&mut handle)).checked("cublasCreate")?;
                blas!(sys, cublasSetStream_v2(handle, current.stream.cast()))
                    .checked("cublasSetStream")?;
                blas!(sys, cublasSetMathMode(handle, mode)).checked("cublasSetMathMode")?;
            }
            Ok(handle)
        };
        self.kept(&self.blas.lent, create).map(|handle| handle.addr())
    }

    /// Any thread may use it at any time.
    pub(crate) fn light_handle(&self) -> Result<lt::cublasLtHandle_t> {
        self.kept(&self.blas.light, || {
            let (_current, mut handle) = (self.enter()?, null_mut());
            // SAFETY: cuBLAS has loaded it, and it is called only if so, in the device's context.
            unsafe {
                System::get()?.blas()?.find("cublasLtCreate")?;
                blas!(lt, cublasLtCreate(&mut handle)).checked("cublasLtCreate")?;
            }
            Ok(handle)
        })
    }
}

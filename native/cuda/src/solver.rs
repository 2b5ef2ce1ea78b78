//! cuSOLVER's functions, and a device's handle of it.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr::null_mut;

use parking_lot::{Mutex, MutexGuard};
use tandem_base::{Error, ErrorKind, Result};
use tandem_memory::gpu::Gpu;

use crate::device::{Current, Handle};
use crate::libraries::Loaded;
use crate::{CudaDevice, System};

pub type Pointer = *mut c_void;
/// Of device memory, or 0.
pub type Address = usize;
/// A `cudaDataType`.
pub type Type = c_int;

macro_rules! functions {
    ($table:ident: $($name:ident = $symbol:literal ($($argument:ty),*);)*) => {
        /// Each gives a status. One whose name ends in `_size` sizes its partner's workspace.
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> c_int,)*
        }

        impl $table {
            pub fn of(library: &Loaded) -> Result<Self> {
                Ok(Self {$(
                    // SAFETY: the types are those of the header, and the library stays loaded.
                    $name: unsafe {
                        transmute::<*mut (), unsafe extern "C" fn($($argument),*) -> c_int>(library.find($symbol)?)
                    },
                )*})
            }
        }
    };
}
pub(crate) use functions;

functions! {
    Functions:
    create = "cusolverDnCreate"(*mut Pointer);
    destroy = "cusolverDnDestroy"(Pointer);
    set_stream = "cusolverDnSetStream"(Pointer, Pointer);
    create_parameters = "cusolverDnCreateParams"(*mut Pointer);
    getrf_size = "cusolverDnXgetrf_bufferSize"(
        Pointer, Pointer, i64, i64, Type, Address, i64, Type, *mut usize, *mut usize);
    getrf = "cusolverDnXgetrf"(
        Pointer, Pointer, i64, i64, Type, Address, i64, Address, Type,
        Address, usize, Pointer, usize, Address);
    getrs = "cusolverDnXgetrs"(
        Pointer, Pointer, c_int, i64, i64, Type, Address, i64, Address, Type, Address, i64, Address);
    potrf_size = "cusolverDnXpotrf_bufferSize"(
        Pointer, Pointer, c_int, i64, Type, Address, i64, Type, *mut usize, *mut usize);
    potrf = "cusolverDnXpotrf"(
        Pointer, Pointer, c_int, i64, Type, Address, i64, Type,
        Address, usize, Pointer, usize, Address);
    geqrf_size = "cusolverDnXgeqrf_bufferSize"(
        Pointer, Pointer, i64, i64, Type, Address, i64, Type, Address, Type, *mut usize, *mut usize);
    geqrf = "cusolverDnXgeqrf"(
        Pointer, Pointer, i64, i64, Type, Address, i64, Type, Address, Type,
        Address, usize, Pointer, usize, Address);
    sorgqr_size = "cusolverDnSorgqr_bufferSize"(
        Pointer, c_int, c_int, c_int, Address, c_int, Address, *mut c_int);
    dorgqr_size = "cusolverDnDorgqr_bufferSize"(
        Pointer, c_int, c_int, c_int, Address, c_int, Address, *mut c_int);
    sorgqr = "cusolverDnSorgqr"(
        Pointer, c_int, c_int, c_int, Address, c_int, Address, Address, c_int, Address);
    dorgqr = "cusolverDnDorgqr"(
        Pointer, c_int, c_int, c_int, Address, c_int, Address, Address, c_int, Address);
    cungqr_size = "cusolverDnCungqr_bufferSize"(
        Pointer, c_int, c_int, c_int, Address, c_int, Address, *mut c_int);
    zungqr_size = "cusolverDnZungqr_bufferSize"(
        Pointer, c_int, c_int, c_int, Address, c_int, Address, *mut c_int);
    cungqr = "cusolverDnCungqr"(
        Pointer, c_int, c_int, c_int, Address, c_int, Address, Address, c_int, Address);
    zungqr = "cusolverDnZungqr"(
        Pointer, c_int, c_int, c_int, Address, c_int, Address, Address, c_int, Address);
    syevd_size = "cusolverDnXsyevd_bufferSize"(
        Pointer, Pointer, c_int, c_int, i64, Type, Address, i64, Type, Address, Type,
        *mut usize, *mut usize);
    syevd = "cusolverDnXsyevd"(
        Pointer, Pointer, c_int, c_int, i64, Type, Address, i64, Type, Address, Type,
        Address, usize, Pointer, usize, Address);
    gesvd_size = "cusolverDnXgesvd_bufferSize"(
        Pointer, Pointer, i8, i8, i64, i64, Type, Address, i64, Type, Address,
        Type, Address, i64, Type, Address, i64, Type, *mut usize, *mut usize);
    gesvd = "cusolverDnXgesvd"(
        Pointer, Pointer, i8, i8, i64, i64, Type, Address, i64, Type, Address,
        Type, Address, i64, Type, Address, i64, Type, Address, usize, Pointer, usize, Address);
}

functions! {
    General:
    geev_size = "cusolverDnXgeev_bufferSize"(
        Pointer, Pointer, c_int, c_int, i64, Type, Address, i64, Type, Address,
        Type, Address, i64, Type, Address, i64, Type, *mut usize, *mut usize);
    geev = "cusolverDnXgeev"(
        Pointer, Pointer, c_int, c_int, i64, Type, Address, i64, Type, Address,
        Type, Address, i64, Type, Address, i64, Type, Address, usize, Pointer, usize, Address);
}

/// The eigenvalues of general matrices, which older versions of the library lack.
pub fn general() -> Option<General> {
    General::of(&System::get().ok()?.solver().ok()?.0).ok()
}

/// A handle on the device's stream, and its parameters. A failure to make them is not kept, since it
/// is usually a full device.
#[derive(Default)]
pub struct Handles(Mutex<Option<[Handle<Pointer>; 2]>>);

/// One thread's turn with a device's handle, in that device's context.
pub struct Solver<'a> {
    pub functions: &'static Functions,
    pub handle: Pointer,
    pub parameters: Pointer,
    current: Current<'a>,
    turn: MutexGuard<'a, Option<[Handle<Pointer>; 2]>>,
}

/// Loads it on the first call.
pub fn is_present() -> bool {
    System::get().is_ok_and(|system| system.solver().is_ok())
}

impl CudaDevice {
    pub(crate) fn solver(&self) -> Result<Solver<'_>> {
        let functions = &System::get()?.solver().map_err(|cause| cause.within("cuSOLVER"))?.1;
        let (turn, current) = (self.solver.0.lock(), self.enter()?);
        let is_new = turn.is_none();
        let [Handle(handle), Handle(parameters)] = turn.unwrap_or([Handle(null_mut()); 2]);
        let mut solver = Solver { functions, handle, parameters, current, turn };
        if is_new {
            solver.create()?;
        }
        Ok(solver)
    }
}

impl Solver<'_> {
    fn create(&mut self) -> Result<()> {
        let (functions, mut handle, mut parameters) = (self.functions, null_mut(), null_mut());
        // SAFETY: the stream's context is current, and nothing else has the handle yet.
        unsafe {
            self.check("Create", (functions.create)(&mut handle))?;
            self.check("SetStream", (functions.set_stream)(handle, self.current.stream.cast()))
                .and_then(|()| {
                    self.check("CreateParams", (functions.create_parameters)(&mut parameters))
                })
                .inspect_err(|_| _ = (functions.destroy)(handle))?;
        }
        (self.handle, self.parameters) = (handle, parameters);
        *self.turn = Some([Handle(handle), Handle(parameters)]);
        Ok(())
    }

    /// Turns the status of a call into an error that names it.
    pub fn check(&self, call: &str, status: c_int) -> Result<()> {
        let (kind, name) = match status {
            0 => return Ok(()),
            1 => (ErrorKind::Device, "NOT_INITIALIZED"),
            2 => (ErrorKind::Memory, "ALLOC_FAILED"),
            3 => (ErrorKind::Device, "INVALID_VALUE"),
            4 => (ErrorKind::Device, "ARCH_MISMATCH"),
            6 => (ErrorKind::Device, "EXECUTION_FAILED"),
            7 => (ErrorKind::Device, "INTERNAL_ERROR"),
            9 => (ErrorKind::Device, "NOT_SUPPORTED"),
            _ => (ErrorKind::Device, "an error"),
        };
        // cuSOLVER hides the driver's code, and only that tells whether the context has ended.
        self.current.device.synchronize()?;
        Err(Error::new(kind, format_args!("cuSOLVER's {call} gave {name} ({status})")))
    }
}

//! Finds the driver and its devices, once.

use std::path::PathBuf;
use std::sync::OnceLock;

use cudarc::driver::sys;
use tandem_base::{Result, ensure, error};
use tandem_memory::gpu::{self, MOST_GPUS};

use crate::compiler::Compiler;
use crate::device::{checked, driver};
use crate::libraries::{CUBLAS, CUFFT, CUSOLVER, Library, Loaded, NVRTC, OLDEST_MAJOR};
use crate::{CudaDevice, fft, solver};

/// What the user chose.
pub struct Settings {
    /// Searched first for NVRTC, cuBLAS, cuSOLVER and cuFFT.
    pub library_folders: Vec<PathBuf>,
    /// Where compiled kernels are kept. Only this account may be able to write there.
    pub cache_folder: Option<PathBuf>,
    /// Whether a kernel's first result on this machine is compared with the CPU's.
    pub verifies: bool,
}

/// A driver that works, and has a device at least.
pub struct System {
    /// 1000 times the major version of CUDA that it supports, plus 10 times the minor.
    version: i32,
    pub(crate) settings: Settings,
    devices: Vec<CudaDevice>,
    compiler: OnceLock<Result<Compiler>>,
    blas: OnceLock<Result<Loaded>>,
    solver: OnceLock<Result<(Loaded, solver::Functions)>>,
    fft: OnceLock<Result<(Loaded, fft::Functions)>>,
}

static SYSTEM: OnceLock<Result<System>> = OnceLock::new();
static DRIVER: OnceLock<Loaded> = OnceLock::new();

/// CUDA 13 has nothing for a GPU below this compute capability, such as Pascal and Volta.
const OLDEST_IN_CUDA_13: i32 = 75;

pub(crate) fn driver_library() -> &'static Loaded {
    DRIVER.get().expect("nothing calls the driver before it is found")
}

impl System {
    /// Looks for the driver on the first call. The error says what is missing.
    pub fn discover(settings: Settings) -> Result<&'static Self> {
        let system = SYSTEM.get_or_init(|| Self::load(settings)).as_ref().map_err(Clone::clone)?;
        for device in &system.devices {
            gpu::install(device.ordinal, device, device.memory);
        }
        Ok(system)
    }

    pub fn get() -> Result<&'static Self> {
        let system = SYSTEM.get().ok_or_else(|| error!(State, "CUDA was not looked for yet"))?;
        system.as_ref().map_err(Clone::clone)
    }

    fn load(settings: Settings) -> Result<Self> {
        let library = Loaded::driver()?;
        DRIVER.get_or_init(|| library);
        let (mut version, mut count) = (0, 0);
        // SAFETY: the library is there before it is called, and each call only fills its argument.
        unsafe {
            checked("cuDriverGetVersion", driver!(cuDriverGetVersion(&mut version)))?;
            ensure!(
                version / 1000 >= OLDEST_MAJOR,
                Device,
                "the NVIDIA driver is too old: it supports CUDA {}, and {OLDEST_MAJOR}.0 is needed",
                dotted(version)
            );
            match driver!(cuInit(0)) {
                sys::CUresult::CUDA_ERROR_NO_DEVICE => {}
                code => {
                    checked("cuInit", code)
                        .map_err(|cause| cause.within("the NVIDIA driver did not start"))?;
                    checked("cuDeviceGetCount", driver!(cuDeviceGetCount(&mut count)))?;
                }
            }
        }
        ensure!(count > 0, Device, "the NVIDIA driver sees no GPU; check CUDA_VISIBLE_DEVICES");
        let ordinals = 0..count.min(MOST_GPUS as i32) as u8;
        let devices = ordinals.map(CudaDevice::describe).collect::<Result<_>>()?;
        Ok(Self {
            version,
            settings,
            devices,
            compiler: OnceLock::new(),
            blas: OnceLock::new(),
            solver: OnceLock::new(),
            fft: OnceLock::new(),
        })
    }

    pub fn devices(&self) -> &[CudaDevice] {
        &self.devices
    }

    pub fn device(ordinal: i32) -> Result<&'static CudaDevice> {
        let device = Self::get()?.devices.get(ordinal as usize);
        device.ok_or_else(|| error!(Device, "there is no GPU with id {ordinal}"))
    }

    /// Loads a version that the driver can use, and if it can one that every GPU can.
    fn find(&self, library: &Library) -> Result<Loaded> {
        let load = |newest| library.load(&self.settings.library_folders, newest);
        let old = self.devices.iter().filter(|device| device.capability < OLDEST_IN_CUDA_13);
        match old.count() {
            0 => load(self.version / 1000),
            old if old == self.devices.len() => load(OLDEST_MAJOR),
            _ => load(OLDEST_MAJOR).or_else(|_| load(self.version / 1000)),
        }
    }

    pub(crate) fn compiler(&self) -> Result<&Compiler> {
        let load = || Compiler::new(self.find(&NVRTC)?, self.settings.cache_folder.clone());
        self.compiler.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    /// cuBLAS, with cuBLASLt.
    pub(crate) fn blas(&self) -> Result<&Loaded> {
        self.blas.get_or_init(|| self.find(&CUBLAS)).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn solver(&self) -> Result<&(Loaded, solver::Functions)> {
        let load = || {
            let library = self.find(&CUSOLVER)?;
            solver::Functions::of(&library).map(|functions| (library, functions))
        };
        self.solver.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn fft(&self) -> Result<&(Loaded, fft::Functions)> {
        let load = || {
            let library = self.find(&CUFFT)?;
            fft::Functions::of(&library).map(|functions| (library, functions))
        };
        self.fft.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    /// A line for each library, for people.
    pub fn report(&self) -> String {
        let compiler = match self.compiler() {
            Ok(compiler) => compiler.to_string(),
            Err(cause) => format!("{cause}. Without it every op runs on the host"),
        };
        let blas = match self.blas() {
            Ok(library) => format!("from {}", library.place),
            Err(cause) => format!("{cause}. Without it mmul uses Tandem's own kernel"),
        };
        let solver = match self.solver() {
            Ok((library, _)) => format!("from {}", library.place),
            Err(cause) => format!("{cause}. Without it large matrices are factored on the host"),
        };
        let fft = match self.fft() {
            Ok((library, _)) => format!("from {}", library.place),
            Err(cause) => format!("{cause}. Without it Fourier transforms run on the host"),
        };
        format!(
            "CUDA driver: {}\nNVRTC: {compiler}\ncuBLAS: {blas}\ncuSOLVER: {solver}\ncuFFT: {fft}",
            dotted(self.version)
        )
    }
}

fn dotted(version: i32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

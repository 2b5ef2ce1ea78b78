//! NVRTC.

use std::ffi::CString;
use std::fmt;
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::thread::Builder;

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};
use tandem_base::{Result, ensure, error};

use crate::disk;
use crate::foreign::foreign;
use crate::libraries::{Loaded, spelled};

/// Without contraction, arithmetic gives the CPU's bits. Kernels call `fma` where they want it.
const OPTIONS: [&str; 3] = ["--std=c++17", "--fmad=false", "--device-as-default-execution-space"];

/// NVRTC recurses deeply, so it gets a thread of its own: a Java thread's stack may be small.
const STACK_BYTES: usize = 64 << 20;

static LIBRARY: OnceLock<Loaded> = OnceLock::new();

macro_rules! nvrtc {
    ($function:ident($($argument:expr),*)) => {
        foreign!(LIBRARY.get().expect("a compiler was made"), sys, $function($($argument),*))
    };
}

/// What a program gives through a pair of functions.
macro_rules! read {
    ($program:expr, $size:ident, $contents:ident) => {{
        let mut length = 0;
        // SAFETY: the two are a pair, so the second writes as many bytes as the first said.
        unsafe {
            checked(nvrtc!($size($program.0, &mut length)))?;
            let mut bytes = vec![0u8; length];
            checked(nvrtc!($contents($program.0, bytes.as_mut_ptr().cast()))).map(|()| bytes)
        }
    }};
}

pub struct Compiler {
    place: &'static str,
    version: [i32; 2],
    /// The compute capabilities that it has code generators for.
    targets: Vec<i32>,
    cache: Option<PathBuf>,
}

struct Program(nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program was created, and is not used again.
        unsafe { nvrtc!(nvrtcDestroyProgram(&mut self.0)) };
    }
}

fn checked(code: nvrtcResult) -> Result<()> {
    let name = || spelled(code, code as u32, |number| number <= 18);
    ensure!(code == nvrtcResult::NVRTC_SUCCESS, Device, "NVRTC gave {}", name());
    Ok(())
}

impl Compiler {
    /// A process makes only one.
    pub fn new(library: Loaded, cache: Option<PathBuf>) -> Result<Self> {
        let place = &LIBRARY.get_or_init(|| library).place;
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: each call only fills its arguments, and the list has the room that was asked for.
        unsafe {
            checked(nvrtc!(nvrtcVersion(&mut major, &mut minor)))?;
            checked(nvrtc!(nvrtcGetNumSupportedArchs(&mut count)))?;
            let mut targets = vec![0; count as usize];
            checked(nvrtc!(nvrtcGetSupportedArchs(targets.as_mut_ptr())))?;
            Ok(Self { place, version: [major, minor], targets, cache })
        }
    }

    /// The newest target that a device of `capability` can run.
    pub fn target(&self, capability: i32) -> Result<i32> {
        let target = self.targets.iter().copied().filter(|&target| target <= capability).max();
        target.ok_or_else(|| error!(Device, "NVRTC {self} cannot compile for sm_{capability}"))
    }

    /// Machine code, because a driver that is older than NVRTC refuses its PTX. Only a device that
    /// is newer than NVRTC gets PTX, and its driver is newer too.
    pub fn compile(&self, source: &str, capability: i32) -> Result<Vec<u8>> {
        let target = self.target(capability)?;
        let kind = if target == capability { "sm" } else { "compute" };
        // Hopper's fastest products on tensor cores are in code that no other GPU can run.
        let own = if [target, capability] == [90; 2] { "a" } else { "" };
        let architecture = format!("--gpu-architecture={kind}_{target}{own}");
        let key = format!("{:?} {OPTIONS:?} {architecture}\n{source}", self.version);
        if let Some(image) = self.cache.as_ref().and_then(|folder| disk::read(folder, &key)) {
            return Ok(image);
        }
        let image = std::thread::scope(|scope| {
            let thread = Builder::new().name("tandem-nvrtc".into()).stack_size(STACK_BYTES);
            let started = thread
                .spawn_scoped(scope, || Self::run(source, &architecture, target == capability));
            let thread = started.map_err(|cause| error!(Memory, "no thread for NVRTC: {cause}"))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        if let Some(folder) = &self.cache {
            disk::write(folder, &key, &image);
        }
        Ok(image)
    }

    fn run(source: &str, architecture: &str, machine_code: bool) -> Result<Vec<u8>> {
        let text = |text: &str| CString::new(text).expect("generated text has no zero byte");
        let options: Vec<_> = OPTIONS.into_iter().chain([architecture]).map(text).collect();
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (source, name, mut created) = (text(source), c"tandem.cu".as_ptr(), null_mut());
        // SAFETY: the strings end in zero and outlive the call, and there are no headers.
        checked(unsafe {
            nvrtc!(nvrtcCreateProgram(&mut created, source.as_ptr(), name, 0, null(), null()))
        })?;
        let program = Program(created);
        // SAFETY: the options are as many as is said.
        let code = unsafe {
            nvrtc!(nvrtcCompileProgram(created, pointers.len() as i32, pointers.as_ptr()))
        };
        if let Err(cause) = checked(code) {
            let log = read!(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog)?;
            let log = String::from_utf8_lossy(&log);
            return Err(error!(Device, "{cause}: {}", log.trim_end_matches('\0')));
        }
        if machine_code {
            read!(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
        } else {
            read!(program, nvrtcGetPTXSize, nvrtcGetPTX)
        }
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{} from {}", self.version[0], self.version[1], self.place)
    }
}

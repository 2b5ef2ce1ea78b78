//! Finds NVRTC and cuBLAS. `cudarc` asks the loader by name only, and the loader answers with a
//! library that is loaded already. So one that lies elsewhere is loaded by its path first.

use std::env;
use std::ffi::CStr;
use std::fmt::Debug;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use tandem_base::{Result, error};

pub const OLDEST_MAJOR: i32 = 12;
const LIBRARY_PATH: &str = "the library path";

pub struct Library {
    name: &'static str,
    /// It lies in the same folder, where the loader would not look for it.
    companion: &'static str,
    wheel: &'static str,
    is_present: unsafe fn() -> bool,
    /// The one that `cudarc` calls. It panics unless one is present.
    in_use: unsafe fn() -> &'static libloading::Library,
    /// Any function of it.
    function: &'static CStr,
}

pub const NVRTC: Library = Library {
    name: "nvrtc",
    companion: "nvrtc-builtins",
    wheel: "nvidia-cuda-nvrtc",
    is_present: cudarc::nvrtc::sys::is_culib_present,
    in_use: cudarc::nvrtc::sys::culib,
    function: c"nvrtcVersion",
};

pub const CUBLAS: Library = Library {
    name: "cublas",
    companion: "cublasLt",
    wheel: "nvidia-cublas",
    is_present: cudarc::cublas::sys::is_culib_present,
    in_use: cudarc::cublas::sys::culib,
    function: c"cublasCreate_v2",
};

impl Library {
    /// Loads a version that a driver for CUDA `major` can use, and says where it was.
    pub fn load(&self, chosen: &[PathBuf], major: i32) -> Result<String> {
        let mut failures = String::new();
        let mut search = |folders: &[PathBuf]| {
            let versions = (OLDEST_MAJOR..=major).rev();
            let mut places = versions.flat_map(|v| folders.iter().map(move |folder| (folder, v)));
            places.find_map(|(folder, version)| {
                let outcome = self.load_from(folder, version)?;
                outcome.map_err(|cause| failures += &format!(" ({cause})")).ok()
            })
        };
        let found = search(chosen)
            .or_else(|| self.is_present().then(|| LIBRARY_PATH.to_owned()))
            .or_else(|| search(&usual_folders()));
        let suffix = if major == OLDEST_MAJOR { "-cu12" } else { "" };
        found.ok_or_else(|| {
            error!(
                Device,
                "not found in -Dtandem.cuda.path, the library path, CUDA_HOME or a Python \
                 environment{failures}; `pip install {}{suffix}` provides it",
                self.wheel
            )
        })
    }

    fn is_present(&self) -> bool {
        // SAFETY: it loads NVIDIA's library, whose initialisers have no preconditions.
        unsafe { (self.is_present)() }
    }

    /// `None` if the folder has no such file.
    fn load_from(&self, folder: &Path, major: i32) -> Option<Result<String>> {
        let file = versioned(folder, self.name, major)?;
        let failed = |cause: &dyn Debug| error!(Device, "{}: {cause:?}", file.display());
        let mut address = None;
        for path in versioned(folder, self.companion, major).iter().chain([&file]) {
            // SAFETY: as in `is_present`.
            match unsafe { libloading::Library::new(path) } {
                Ok(library) => address = self.address_in(&ManuallyDrop::new(library)),
                Err(cause) => return Some(Err(failed(&cause))),
            }
        }
        if !self.is_present() {
            return Some(Err(failed(&"its name is not one that can be looked up")));
        }
        // `cudarc` tries the name without a version first, and then the newest version.
        // SAFETY: as in `is_present`, and one is present.
        Some(Ok(match self.address_in(unsafe { (self.in_use)() }) == address {
            true => folder.display().to_string(),
            false => format!("{LIBRARY_PATH}, which wins over {}", folder.display()),
        }))
    }

    fn address_in(&self, library: &libloading::Library) -> Option<*const ()> {
        // SAFETY: the address is never followed.
        unsafe { library.get(self.function.to_bytes_with_nul()) }.ok().map(|symbol| *symbol)
    }
}

/// Loads a cuSOLVER that a driver for CUDA `major` can use, and says where it was. Its own major
/// version is one less than CUDA's.
pub fn cusolver(chosen: &[PathBuf], major: i32) -> Result<(String, &'static libloading::Library)> {
    // SAFETY: it loads NVIDIA's libraries, whose initialisers have no preconditions.
    let open =
        |path: &Path| unsafe { libloading::Library::new(path) }.map(|it| &*Box::leak(it.into()));
    let (versions, mut failures) = ((OLDEST_MAJOR..=major).rev(), String::new());
    let mut search = |folders: &[PathBuf]| {
        let mut places =
            versions.clone().flat_map(|v| folders.iter().map(move |folder| (folder, v)));
        places.find_map(|(folder, version)| {
            let file = versioned(folder, "cusolver", version - 1)?;
            // The loader would not look for these beside it. It names any that it still lacks.
            let companions = [
                ("nvJitLink", version),
                ("cublasLt", version),
                ("cublas", version),
                ("cusparse", 12),
            ];
            let companions =
                companions.into_iter().filter_map(|(name, v)| versioned(folder, name, v));
            companions.for_each(|path| _ = open(&path));
            let outcome = open(&file)
                .map_err(|cause| failures += &format!(" ({}: {cause:?})", file.display()));
            Some((folder.display().to_string(), outcome.ok()?))
        })
    };
    let by_name = |version: i32| {
        let own = version - 1;
        let name = if cfg!(windows) {
            format!("cusolver64_{own}.dll")
        } else {
            format!("libcusolver.so.{own}")
        };
        Some((LIBRARY_PATH.to_owned(), open(Path::new(&name)).ok()?))
    };
    let found = search(chosen)
        .or_else(|| versions.clone().find_map(by_name))
        .or_else(|| search(&usual_folders()));
    let suffix = if major == OLDEST_MAJOR { "-cu12" } else { "" };
    found.ok_or_else(|| {
        error!(
            Device,
            "not found in -Dtandem.cuda.path, the library path, CUDA_HOME or a Python \
             environment{failures}; `pip install nvidia-cusolver{suffix}` provides it"
        )
    })
}

/// A status for people. `cudarc` passes it on as an enum, whose `Debug` would read outside its
/// table of names if a newer library gave a code that it lacks.
pub fn spelled(status: impl Debug, number: u32, is_known: impl Fn(u32) -> bool) -> String {
    // The compiler must not take it for granted that the number is a variant's.
    let number = std::hint::black_box(number);
    if is_known(number) { format!("{status:?} ({number})") } else { format!("error {number}") }
}

fn versioned(folder: &Path, name: &str, major: i32) -> Option<PathBuf> {
    let prefix =
        if cfg!(windows) { format!("{name}64_{major}") } else { format!("lib{name}.so.{major}") };
    children(folder, &prefix).into_iter().next()
}

/// Those of a toolkit, then those of NVIDIA's wheels.
fn usual_folders() -> Vec<PathBuf> {
    let roots =
        |variables: [&str; 2]| variables.map(env::var_os).into_iter().flatten().map(PathBuf::from);
    let toolkits = roots(["CUDA_HOME", "CUDA_PATH"]).chain(["/usr/local/cuda".into()]);
    let user = env::var_os("HOME").map(|home| Path::new(&home).join(".local"));
    let pythons = roots(["VIRTUAL_ENV", "CONDA_PREFIX"]).chain(user).chain(["/usr/local".into()]);
    let wheels = pythons
        .flat_map(|root| {
            children(&root.join("lib"), "python3").into_iter().chain([root.join("Lib")])
        })
        .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)))
        .flat_map(|packages| children(&packages.join("nvidia"), ""));
    // An empty variable would mean the working folder, which may be anybody's.
    let homes = toolkits.chain(wheels).filter(|home| home.is_absolute());
    homes.flat_map(|home| ["lib64", "lib", "bin", "bin/x64"].map(|name| home.join(name))).collect()
}

/// The entries whose names start with `prefix`, in order.
fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    let mut paths: Vec<_> = named.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

//! Finds NVIDIA's libraries. Each is known by a file name with a version, so the one that is loaded
//! is never one that the driver is too old for, nor a toolkit's stub.

use std::env;
use std::fmt::Debug;
use std::path::{Path, PathBuf};

use tandem_base::{Result, error};

pub const OLDEST_MAJOR: i32 = 12;
const LIBRARY_PATH: &str = "the library path";

/// A library's name, and its own major version in a major version of CUDA.
type File = (&'static str, fn(i32) -> i32);

pub struct Library {
    file: File,
    /// It needs these, and the loader would not look for them in its folder.
    companions: &'static [File],
    wheel: &'static str,
}

const SAME: fn(i32) -> i32 = |major| major;

pub const NVRTC: Library = Library {
    file: ("nvrtc", SAME),
    companions: &[("nvrtc-builtins", SAME)],
    wheel: "nvidia-cuda-nvrtc",
};

pub const CUBLAS: Library =
    Library { file: ("cublas", SAME), companions: &[("cublasLt", SAME)], wheel: "nvidia-cublas" };

pub const CUSOLVER: Library = Library {
    file: ("cusolver", |major| major - 1),
    companions: &[("nvJitLink", SAME), ("cublasLt", SAME), ("cublas", SAME), ("cusparse", |_| 12)],
    wheel: "nvidia-cusolver",
};

pub const CUFFT: Library = Library {
    file: ("cufft", |major| major - 1),
    companions: &[("nvJitLink", SAME)],
    wheel: "nvidia-cufft",
};

/// A library and its companions. They are never unloaded.
pub struct Loaded {
    /// Where it was, for people.
    pub place: String,
    /// The library comes last.
    libraries: Vec<libloading::Library>,
}

impl Loaded {
    pub fn driver() -> Result<Self> {
        let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
        let library = open(Path::new(name)).map_err(|_| {
            error!(Device, "no NVIDIA driver was found: {name} is not on the library path")
        })?;
        Ok(Self { place: LIBRARY_PATH.into(), libraries: vec![library] })
    }

    pub fn find(&self, function: &str) -> Result<*mut ()> {
        // SAFETY: the address is not followed here.
        let symbols = self.libraries.iter().rev().map(|library| unsafe { library.get(function) });
        let found = symbols.flatten().next().map(|symbol| *symbol);
        found.ok_or_else(|| error!(Device, "the library from {} has no {function}", self.place))
    }

    /// One that every version has.
    pub fn function(&self, name: &str) -> *mut () {
        self.find(name).unwrap_or_else(|cause| panic!("{cause}"))
    }
}

fn open(path: &Path) -> Result<libloading::Library> {
    // SAFETY: it is NVIDIA's library, whose initialisers have no preconditions.
    unsafe { libloading::Library::new(path) }
        .map_err(|cause| error!(Device, "{}: {cause:?}", path.display()))
}

impl Library {
    /// Loads the first that it finds of CUDA 12 to `newest`.
    pub fn load(&self, chosen: &[PathBuf], newest: i32) -> Result<Loaded> {
        let (majors, mut failures) = ((OLDEST_MAJOR..=newest).rev(), String::new());
        let mut search = |folders: &[PathBuf]| {
            let mut places = majors.clone().flat_map(|v| folders.iter().map(move |at| (at, v)));
            places.find_map(|(folder, major)| {
                let outcome = self.load_from(folder, major)?;
                outcome.map_err(|cause| failures += &format!(" ({cause})")).ok()
            })
        };
        let found = search(chosen)
            .or_else(|| majors.clone().find_map(|major| self.load_by_name(major)))
            .or_else(|| search(&usual_folders()));
        let (only, suffix) =
            if newest == OLDEST_MAJOR { (" for CUDA 12", "-cu12") } else { ("", "") };
        found.ok_or_else(|| {
            error!(
                Device,
                "not found{only} in -Dtandem.cuda.path, the library path, CUDA_HOME or a Python \
                 environment{failures}; `pip install {}{suffix}` provides it",
                self.wheel
            )
        })
    }

    fn load_by_name(&self, major: i32) -> Option<Loaded> {
        let by_name = |&file| open(Path::new(&name_of(file, major, cfg!(windows)))).ok();
        let library = by_name(&self.file)?;
        let libraries = self.companions.iter().filter_map(by_name).chain([library]).collect();
        Some(Loaded { place: LIBRARY_PATH.into(), libraries })
    }

    /// `None` if the folder has no such file. The loader names any companion that is still missing.
    fn load_from(&self, folder: &Path, major: i32) -> Option<Result<Loaded>> {
        let path_of = |&file| versioned(folder, file, major, cfg!(windows));
        let path = path_of(&self.file)?;
        let companions = self.companions.iter().filter_map(path_of).flat_map(|path| open(&path));
        let mut libraries: Vec<_> = companions.collect();
        Some(open(&path).map(|library| {
            libraries.push(library);
            Loaded { place: folder.display().to_string(), libraries }
        }))
    }
}

/// A status for people. `cudarc` declares it as an enum, whose `Debug` would read outside its
/// table of names if a newer library gave a code that it lacks.
pub fn spelled(status: impl Debug, number: u32, is_known: impl Fn(u32) -> bool) -> String {
    // The compiler must not take it for granted that the number is a variant's.
    let number = std::hint::black_box(number);
    if is_known(number) { format!("{status:?} ({number})") } else { format!("error {number}") }
}

/// The name that the loader knows it by.
fn name_of((name, version): File, major: i32, windows: bool) -> String {
    match (windows, name) {
        (false, _) => format!("lib{name}.so.{}", version(major)),
        (true, "nvrtc") => format!("nvrtc64_{major}0_0.dll"),
        (true, "nvJitLink") => format!("nvJitLink_{major}0_0.dll"),
        (true, _) => format!("{name}64_{}.dll", version(major)),
    }
}

/// Its file in a folder, whose name may go on with a minor version. The `.alt` files of NVRTC are
/// another build, which is not for applications to load.
fn versioned(folder: &Path, file: File, major: i32, windows: bool) -> Option<PathBuf> {
    let name = name_of(file, major, windows);
    let mut paths = children(folder, name.trim_end_matches(".dll")).into_iter();
    paths.find(|path| !path.to_string_lossy().ends_with(".alt.dll"))
}

/// Those of a toolkit, then those of NVIDIA's wheels.
fn usual_folders() -> Vec<PathBuf> {
    let roots =
        |variables: [&str; 2]| variables.map(env::var_os).into_iter().flatten().map(PathBuf::from);
    let toolkits = roots(["CUDA_HOME", "CUDA_PATH"]).chain(["/usr/local/cuda".into()]);
    let user = env::var_os("HOME").map(|home| Path::new(&home).join(".local"));
    let pythons = roots(["VIRTUAL_ENV", "CONDA_PREFIX"]).chain(user).chain(["/usr/local".into()]);
    // An empty variable would mean the working folder, which may be anybody's.
    let homes = toolkits.chain(pythons.flat_map(|root| wheels_in(&root)));
    homes.filter(|home| home.is_absolute()).flat_map(|home| folders_in(&home)).collect()
}

fn wheels_in(root: &Path) -> Vec<PathBuf> {
    let pythons = children(&root.join("lib"), "python3").into_iter().chain([root.join("Lib")]);
    pythons
        .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)))
        .flat_map(|packages| children(&packages.join("nvidia"), ""))
        .collect()
}

fn folders_in(home: &Path) -> [PathBuf; 5] {
    ["lib64", "lib", "bin", "bin/x64", "bin/x86_64"].map(|name| home.join(name))
}

/// The entries whose names start with `prefix`, in order.
fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    let mut paths: Vec<_> = named.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The files are those of NVIDIA's wheels for Windows, of versions 12.9 and 13.0.
    #[test]
    fn finds_nvrtc_in_the_wheels_for_windows() {
        let root = env::temp_dir().join(format!("tandem-wheels-{}", std::process::id()));
        for (major, folder, files) in [
            (12, "cuda_nvrtc/bin", ["nvrtc64_120_0", "nvrtc-builtins64_129"]),
            (13, "cu13/bin/x86_64", ["nvrtc64_130_0", "nvrtc-builtins64_130"]),
        ] {
            let folder = root.join("Lib/site-packages/nvidia").join(folder);
            fs::create_dir_all(&folder).unwrap();
            for (file, name) in [NVRTC.file, NVRTC.companions[0]].into_iter().zip(files) {
                let [wanted, other] =
                    ["dll", "alt.dll"].map(|end| folder.join(format!("{name}.{end}")));
                fs::write(&wanted, []).and(fs::write(other, [])).unwrap();
                let mut folders = wheels_in(&root).into_iter().flat_map(|home| folders_in(&home));
                assert_eq!(folders.find_map(|at| versioned(&at, file, major, true)), Some(wanted));
            }
            assert_eq!(name_of(NVRTC.file, major, true), format!("{}.dll", files[0]));
        }
        fs::remove_dir_all(root).unwrap();
    }
}

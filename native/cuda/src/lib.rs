//! NVIDIA GPUs. The driver, NVRTC and cuBLAS are loaded when they are first asked for.

mod baseline;
mod blas;
mod checks;
mod compiler;
mod device;
mod disk;
mod fft;
mod foreign;
mod functions;
mod gemm;
mod kernels;
mod launch;
mod libraries;
mod marks;
mod solver;
mod system;
mod transfer;
mod uploads;
mod verification;

pub use baseline::Baseline;
pub use device::CudaDevice;
pub use gemm::{allow_tf32, allows_tf32};
pub use kernels::{Capture, Graph, Kernel, WIDEST_PACK, copy, fall_back, host_fallbacks, prepare};
pub use system::{Settings, System};
pub use verification::Unverified;

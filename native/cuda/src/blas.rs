//! cuBLAS.

use std::ptr::null_mut;

use cudarc::cublas::sys::cudaDataType_t::*;
use cudarc::cublas::sys::{self, cublasComputeType_t::*, cublasOperation_t::*, cublasStatus_t};
use parking_lot::Mutex;
use tandem_base::{DType, Error, ErrorKind, Result};
use tandem_memory::gpu::Gpu;

use crate::device::Handle;
use crate::libraries::spelled;
use crate::{CudaDevice, System};

/// A handle on the device's stream. One thread uses it at a time.
pub struct Blas(Mutex<Handle<sys::cublasHandle_t>>);

/// A stack of matrices whose rows, or if `transposed` whose columns, are adjacent elements.
#[derive(Clone, Copy)]
pub struct Matrices {
    pub address: usize,
    pub transposed: bool,
    /// The stride of the other axis.
    pub leading: i32,
    /// From one matrix to the next.
    pub step: i64,
}

/// `out = a × b` for each matrix of a stack, into dense rows. No size is 0.
pub struct Gemm {
    pub dtype: DType,
    pub a: Matrices,
    pub b: Matrices,
    pub out: usize,
    /// How many products, then rows, columns and terms.
    pub sizes: [i32; 4],
}

fn checked(call: &str, status: cublasStatus_t) -> Result<()> {
    let kind = match status {
        cublasStatus_t::CUBLAS_STATUS_SUCCESS => return Ok(()),
        cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED => ErrorKind::Memory,
        _ => ErrorKind::Device,
    };
    let is_known = |number| matches!(number, 1 | 3 | 7 | 8 | 11 | 13..=16);
    Err(Error::new(kind, format_args!("{call} gave {}", spelled(status, status as u32, is_known))))
}

impl CudaDevice {
    fn blas(&self) -> Result<&Blas> {
        let create = || {
            System::get()?.blas().map_err(|cause| cause.within("cuBLAS"))?;
            let (current, mut handle) = (self.enter()?, null_mut());
            // The default math mode has no TF32. This one also keeps sums of halves in float32.
            let mode = sys::cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
            // SAFETY: the library is loaded, and the stream's context is current.
            unsafe {
                checked("cublasCreate", sys::cublasCreate_v2(&mut handle))?;
                checked("cublasSetStream", sys::cublasSetStream_v2(handle, current.stream.cast()))?;
                checked("cublasSetMathMode", sys::cublasSetMathMode(handle, mode))?;
            }
            Ok(Blas(Mutex::new(Handle(handle))))
        };
        self.blas.get_or_init(create).as_ref().map_err(Clone::clone)
    }

    /// The `cublasHandle_t`.
    pub fn blas_handle(&self) -> Result<usize> {
        self.ensure_alive()?;
        self.blas().map(|blas| blas.0.lock().0.addr())
    }

    pub(crate) fn has_blas_for(&self, dtype: DType) -> bool {
        dtype.is_float() && (dtype != DType::BF16 || self.capability >= 80) && self.blas().is_ok()
    }

    /// # Safety
    /// The addresses hold such matrices, and the output is apart from the others.
    pub(crate) unsafe fn gemm(&self, gemm: &Gemm) -> Result<()> {
        let &Gemm { dtype, a, b, out, sizes: [count, rows, columns, terms] } = gemm;
        let (singles, doubles) = ([1f32, 0.0], [1f64, 0.0]);
        let (compute, [one, zero]) = match dtype {
            DType::F64 => (CUBLAS_COMPUTE_64F, doubles.each_ref().map(|x| (&raw const *x).cast())),
            _ => (CUBLAS_COMPUTE_32F, singles.each_ref().map(|x| (&raw const *x).cast())),
        };
        let data = match dtype {
            DType::F16 => CUDA_R_16F,
            DType::BF16 => CUDA_R_16BF,
            DType::F32 => CUDA_R_32F,
            DType::F64 => CUDA_R_64F,
            _ => unreachable!("`has_blas_for` refuses {dtype}"),
        };
        let operation = |m: Matrices| if m.transposed { CUBLAS_OP_T } else { CUBLAS_OP_N };
        let (handle, _current) = (self.blas()?.0.lock(), self.enter()?);
        // SAFETY: the caller's promise. cuBLAS is column-major, so it is asked for outᵀ = bᵀ × aᵀ.
        let status = unsafe {
            sys::cublasGemmStridedBatchedEx(
                handle.0,
                operation(b),
                operation(a),
                columns,
                rows,
                terms,
                one,
                b.address as *const _,
                data,
                b.leading,
                b.step,
                a.address as *const _,
                data,
                a.leading,
                a.step,
                zero,
                out as *mut _,
                data,
                columns,
                i64::from(rows) * i64::from(columns),
                count,
                compute,
                sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
            )
        };
        // cuBLAS hides the driver's code, and only that tells whether the context has ended.
        checked("cublasGemmStridedBatchedEx", status)
            .or_else(|cause| self.synchronize().and(Err(cause)))
    }
}

//! Matrix products by cuBLASLt. It is column-major, so it is asked for outᵀ = bᵀ × aᵀ.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use cudarc::cublaslt::sys::cublasLtEpilogue_t::*;
use cudarc::cublaslt::sys::cublasLtMatmulDescAttributes_t::{self, *};
use cudarc::cublaslt::sys::cublasLtMatmulPreferenceAttributes_t::*;
use cudarc::cublaslt::sys::cublasLtMatrixLayoutAttribute_t::*;
use cudarc::cublaslt::sys::{self, cublasComputeType_t::*, cublasStatus_t, cudaDataType_t::*};
use parking_lot::Mutex;
use tandem_base::{DType, Result};
use tandem_memory::gpu::Gpu;

use crate::CudaDevice;
use crate::blas::{Status, blas};
use crate::device::Handle;

/// What NVIDIA recommends for Hopper. A plan takes only what its kernel needs.
const MOST_WORKSPACE: u64 = 32 << 20;
const WORKSPACE_ALIGNMENT: usize = 256;
const BIAS_ALIGNMENT: usize = 16;
const MOST_PLANS: usize = 4096;

static TF32: AtomicBool = AtomicBool::new(false);

/// Whether float32 products on a GPU may round their factors to TF32.
pub fn allows_tf32() -> bool {
    TF32.load(Relaxed)
}

pub fn allow_tf32(allowed: bool) {
    TF32.store(allowed, Relaxed);
}

/// A stack of matrices whose rows, or if `transposed` whose columns, are adjacent elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Matrices {
    pub dtype: DType,
    pub transposed: bool,
    /// The stride of the other axis.
    pub leading: i32,
    /// From one matrix to the next.
    pub step: i64,
    /// A power of two that divides the address of every matrix.
    pub alignment: u32,
}

/// `out = a × b` for each matrix of a stack. No size is 0, and `out` is not transposed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Gemm {
    pub a: Matrices,
    pub b: Matrices,
    pub out: Matrices,
    /// How many products, then rows, columns and terms.
    pub sizes: [i32; 4],
    /// A dense row of the result's dtype, at a multiple of 16 bytes, is added to every row.
    pub has_bias: bool,
    /// What `out` holds is added too.
    pub accumulates: bool,
    /// Last, what is negative becomes 0. It does not go with `accumulates`.
    pub rectifies: bool,
    pub tf32: bool,
}

/// Those of the two factors, the result, the bias and the workspace. The last two may be 0.
pub type Addresses = [usize; 5];

/// One of the library's descriptors, and what destroys it.
struct Owned<T>(Handle<*mut T>, unsafe fn(*mut T) -> cublasStatus_t);

impl<T> Owned<T> {
    fn new(
        call: &str,
        create: impl FnOnce(*mut *mut T) -> cublasStatus_t,
        destroy: unsafe fn(*mut T) -> cublasStatus_t,
    ) -> Result<Self> {
        let mut made = null_mut();
        create(&mut made).checked(call).map(|()| Self(Handle(made), destroy))
    }

    fn get(&self) -> *mut T {
        self.0.0
    }

    /// # Safety
    /// `V` is the attribute's type.
    unsafe fn set<A, V>(
        &self,
        setter: unsafe fn(*mut T, A, *const c_void, usize) -> cublasStatus_t,
        attribute: A,
        value: V,
    ) -> Result<()> {
        // SAFETY: the descriptor is live, and the library copies the value.
        unsafe { setter(self.get(), attribute, (&raw const value).cast(), size_of::<V>()) }
            .checked("setting an attribute in cuBLASLt")
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: it was created, and queued work does not read it.
        unsafe { (self.1)(self.get()) };
    }
}

type Operation = Owned<sys::cublasLtMatmulDescOpaque_t>;

impl Operation {
    fn of(gemm: &Gemm) -> Result<Self> {
        let (compute, scale) = match gemm.a.dtype {
            DType::F64 => (CUBLAS_COMPUTE_64F, CUDA_R_64F),
            DType::I8 => (CUBLAS_COMPUTE_32I, CUDA_R_32I),
            DType::F32 if gemm.tf32 => (CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F),
            _ => (CUBLAS_COMPUTE_32F, CUDA_R_32F),
        };
        // SAFETY: the library is loaded, and these attributes have 32 bits, but for the pointer.
        unsafe {
            let create = |made| blas!(sys, cublasLtMatmulDescCreate(made, compute, scale));
            let this = Self::new("cublasLtMatmulDescCreate", create, |it| {
                blas!(sys, cublasLtMatmulDescDestroy(it))
            })?;
            this.choose(CUBLASLT_MATMUL_DESC_TRANSA, i32::from(gemm.b.transposed))?;
            this.choose(CUBLASLT_MATMUL_DESC_TRANSB, i32::from(gemm.a.transposed))?;
            let epilogue = match (gemm.rectifies, gemm.has_bias) {
                (false, false) => CUBLASLT_EPILOGUE_DEFAULT,
                (false, true) => CUBLASLT_EPILOGUE_BIAS,
                (true, false) => CUBLASLT_EPILOGUE_RELU,
                (true, true) => CUBLASLT_EPILOGUE_RELU_BIAS,
            };
            this.choose(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue as u32)?;
            if gemm.has_bias {
                // The choice of a kernel may look at this address, so it has the least alignment
                // of those that runs will set.
                this.choose(CUBLASLT_MATMUL_DESC_BIAS_POINTER, BIAS_ALIGNMENT)?;
            }
            Ok(this)
        }
    }

    /// # Safety
    /// As [`Owned::set`].
    unsafe fn choose<V>(&self, attribute: cublasLtMatmulDescAttributes_t, value: V) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.set(
                |it, attribute, value, bytes| {
                    blas!(sys, cublasLtMatmulDescSetAttribute(it, attribute, value, bytes))
                },
                attribute,
                value,
            )
        }
    }
}

type MatrixLayout = Owned<sys::cublasLtMatrixLayoutOpaque_t>;

impl MatrixLayout {
    fn of(stack: Matrices, count: i32, rows: i32, columns: i32) -> Result<Self> {
        let data = match stack.dtype {
            DType::F16 => CUDA_R_16F,
            DType::BF16 => CUDA_R_16BF,
            DType::F32 => CUDA_R_32F,
            DType::F64 => CUDA_R_64F,
            DType::I8 => CUDA_R_8I,
            DType::I32 => CUDA_R_32I,
            other => unreachable!("{other} does not go to cuBLASLt"),
        };
        let (inner, outer) = if stack.transposed { (rows, columns) } else { (columns, rows) };
        let (inner, outer, leading) = (inner as u64, outer as u64, stack.leading.into());
        // SAFETY: the library is loaded. The count has 32 bits, and the offset 64.
        unsafe {
            let create =
                |made| blas!(sys, cublasLtMatrixLayoutCreate(made, data, inner, outer, leading));
            let this = Self::new("cublasLtMatrixLayoutCreate", create, |it| {
                blas!(sys, cublasLtMatrixLayoutDestroy(it))
            })?;
            if count > 1 {
                let setter = |it, attribute, value, bytes| {
                    blas!(sys, cublasLtMatrixLayoutSetAttribute(it, attribute, value, bytes))
                };
                this.set(setter, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, count)?;
                this.set(setter, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, stack.step)?;
            }
            Ok(this)
        }
    }
}

/// A product with its kernel chosen. The choice depends on the [`Gemm`] alone, so runs agree to the
/// bit.
pub struct Plan {
    gemm: Gemm,
    /// It holds the address of the bias, which each run sets.
    operation: Mutex<Operation>,
    layouts: [MatrixLayout; 3],
    algorithm: sys::cublasLtMatmulAlgo_t,
    workspace: usize,
    keeps_nans: OnceLock<bool>,
}

/// A device's plans. `None` is a product that cuBLASLt has no kernel for.
#[derive(Default)]
pub struct Plans(Mutex<HashMap<Gemm, Option<Arc<Plan>>>>);

impl Plan {
    fn new(device: &CudaDevice, gemm: &Gemm) -> Result<Option<Self>> {
        let (handle, _current) = (device.light_handle()?, device.enter()?);
        let &Gemm { a, b, out, sizes: [count, rows, columns, terms], .. } = gemm;
        let operation = Operation::of(gemm)?;
        let layouts = [
            MatrixLayout::of(b, count, terms, columns)?,
            MatrixLayout::of(a, count, rows, terms)?,
            MatrixLayout::of(out, count, rows, columns)?,
        ];
        // The other schemes would round partial sums to the result's dtype.
        let scheme = sys::cublasLtReductionScheme_t::CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE as u32;
        let [left, right, result] = layouts.each_ref().map(Owned::get);
        let mut found = 0;
        // SAFETY: the workspace's size has 64 bits, and the other wishes 32. Zeros are a valid
        // choice, and the library fills at most the one that is asked for.
        let (status, choice) = unsafe {
            let create = |made| blas!(sys, cublasLtMatmulPreferenceCreate(made));
            let destroy = |it| blas!(sys, cublasLtMatmulPreferenceDestroy(it));
            let wishes = Owned::new("cublasLtMatmulPreferenceCreate", create, destroy)?;
            let setter = |it, attribute, value, bytes| {
                blas!(sys, cublasLtMatmulPreferenceSetAttribute(it, attribute, value, bytes))
            };
            wishes.set(setter, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, MOST_WORKSPACE)?;
            for (attribute, value) in [
                (CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, scheme),
                (CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, b.alignment),
                (CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, a.alignment),
                (CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, out.alignment),
                (CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, out.alignment),
            ] {
                wishes.set(setter, attribute, value)?;
            }
            let mut choice: sys::cublasLtMatmulHeuristicResult_t = std::mem::zeroed();
            let status = blas!(
                sys,
                cublasLtMatmulAlgoGetHeuristic(
                    handle,
                    operation.get(),
                    left,
                    right,
                    result,
                    result,
                    wishes.get(),
                    1,
                    &mut choice,
                    &mut found,
                )
            );
            (status, choice)
        };
        if status.is_unsupported() {
            return Ok(None);
        }
        status.checked("cublasLtMatmulAlgoGetHeuristic")?;
        let (operation, algorithm, workspace) =
            (operation.into(), choice.algo, choice.workspaceSize);
        let (gemm, keeps_nans) = (*gemm, OnceLock::new());
        Ok((found > 0).then_some(Self {
            gemm,
            operation,
            layouts,
            algorithm,
            workspace,
            keeps_nans,
        }))
    }

    /// Whether a NaN passes its ReLU, as it does ours. NVIDIA says only `max(x, 0)`, so the first call
    /// tries the kernel with a scale of NaN, and waits.
    ///
    /// # Safety
    /// As [`Self::run`].
    pub unsafe fn keeps_nans(&self, device: &CudaDevice, addresses: Addresses) -> Result<bool> {
        if !self.gemm.rectifies {
            return Ok(true);
        }
        if let Some(&known) = self.keeps_nans.get() {
            return Ok(known);
        }
        let (mut first, size) = (0u64, self.gemm.out.dtype.size());
        // SAFETY: the caller's promise. The result has an element, and a word holds it.
        unsafe {
            if !self.run(device, f64::NAN, addresses)? {
                return Ok(false);
            }
            device.download((&raw mut first).cast(), addresses[2], size, false)?;
        }
        let value = tandem_copy::cast_word(first, self.gemm.out.dtype, DType::F64);
        Ok(*self.keeps_nans.get_or_init(|| f64::from_bits(value).is_nan()))
    }

    /// The bytes that a run needs, at any address.
    pub fn workspace(&self) -> usize {
        if self.workspace == 0 { 0 } else { self.workspace + WORKSPACE_ALIGNMENT }
    }

    /// Queues the product times `scale`. It gives false, and queues nothing, if the library turns
    /// out to have no kernel for it.
    ///
    /// # Safety
    /// The plan is this device's. The addresses hold what it says, and the result and the workspace
    /// are apart from the others.
    pub unsafe fn run(
        &self,
        device: &CudaDevice,
        scale: f64,
        addresses: Addresses,
    ) -> Result<bool> {
        // SAFETY: the caller's promise.
        unsafe { self.run_on(&device.enter()?, scale, addresses) }
    }

    /// As [`Self::run`], on the stream of `current`.
    ///
    /// # Safety
    /// As for that.
    pub(crate) unsafe fn run_on(
        &self,
        current: &crate::device::Current<'_>,
        scale: f64,
        addresses: Addresses,
    ) -> Result<bool> {
        let [a, b, out, bias, workspace] = addresses;
        let doubles = [scale, f64::from(u8::from(self.gemm.accumulates))];
        let singles = doubles.map(|factor| factor as f32);
        let integers = doubles.map(|factor| factor as i32);
        let [alpha, beta] = match self.gemm.a.dtype {
            DType::F64 => doubles.each_ref().map(|factor| (&raw const *factor).cast()),
            DType::I8 => integers.each_ref().map(|factor| (&raw const *factor).cast()),
            _ => singles.each_ref().map(|factor| (&raw const *factor).cast()),
        };
        let [left, right, result] = self.layouts.each_ref().map(Owned::get);
        let (device, handle) = (current.device, current.device.light_handle()?);
        let operation = self.operation.lock();
        // SAFETY: the caller's promise. The bias is a pointer, and the factors have the scale type.
        let status = unsafe {
            if self.gemm.has_bias {
                operation.choose(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias)?;
            }
            blas!(
                sys,
                cublasLtMatmul(
                    handle,
                    operation.get(),
                    alpha,
                    b as *const _,
                    left,
                    a as *const _,
                    right,
                    beta,
                    out as *const _,
                    result,
                    out as *mut _,
                    result,
                    &self.algorithm,
                    workspace.next_multiple_of(WORKSPACE_ALIGNMENT) as *mut _,
                    self.workspace,
                    current.stream.cast(),
                )
            )
        };
        if status.is_unsupported() {
            return Ok(false);
        }
        // The library hides the driver's code, and only that tells whether the context has ended.
        status.checked("cublasLtMatmul").or_else(|cause| device.synchronize().and(Err(cause)))?;
        Ok(true)
    }
}

impl CudaDevice {
    /// `None` if cuBLASLt has no kernel for it.
    pub(crate) fn plan(&self, gemm: &Gemm) -> Result<Option<Arc<Plan>>> {
        if let Some(plan) = self.blas.plans.0.lock().get(gemm) {
            return Ok(plan.clone());
        }
        let plan = Plan::new(self, gemm)?.map(Arc::new);
        let mut plans = self.blas.plans.0.lock();
        if plans.len() >= MOST_PLANS {
            plans.clear();
        }
        plans.insert(*gemm, plan.clone());
        Ok(plan)
    }
}

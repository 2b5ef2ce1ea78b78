//! Bare calls of the driver and of cuBLAS, which the benchmark holds the ops against.

use std::sync::Arc;
use std::time::Instant;

use tandem_base::{DType, Result, ensure, error};
use tandem_memory::{Block, Device, Space};

use crate::CudaDevice;
use crate::device::call;
use crate::gemm::{Gemm, Matrices, Plan};
use crate::launch::{BLOCK, Template};

const IDLE: Template =
    Template { name: "idle", source: "struct Arguments { i64 unused; };\nKERNEL {}" };

/// The values are the ordinals of `GpuBenchmark.Baseline` in Java.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Baseline {
    /// Of that many bytes on the device.
    Copy,
    /// Of that many pinned bytes.
    Upload,
    /// Of two float32 matrices with that side.
    Product,
    /// Of a kernel that does nothing.
    Launch,
}

impl Baseline {
    pub fn from_code(code: i32) -> Result<Self> {
        let all = [Self::Copy, Self::Upload, Self::Product, Self::Launch];
        all.get(code as usize).copied().ok_or_else(|| error!(Argument, "no baseline {code}"))
    }

    /// The seconds that `times` calls take in all.
    pub fn time(self, device: &'static CudaDevice, size: i32, times: i32) -> Result<f64> {
        ensure!(size > 0, Argument, "the size must be positive, not {size}");
        let bytes = match self {
            Self::Product => DType::F32.bytes(size as usize * size as usize)?,
            _ => size as usize,
        };
        let own = Device::Cuda(device.ordinal);
        let source = if self == Self::Upload { Space::Pinned(own) } else { own.space() };
        let blocks =
            [Block::allocate(source, bytes, None)?, Block::allocate(own.space(), bytes, None)?];
        let [from, to] = blocks.each_ref().map(|block| block.address().addr().get());
        let idle = (self == Self::Launch)
            .then(|| device.function(IDLE, BLOCK, format_args!("")))
            .transpose()?;
        let product = (self == Self::Product).then(|| square_product(device, size)).transpose()?;
        let workspace = product.as_ref().map_or(0, |plan| plan.workspace());
        let workspace = Block::allocate(own.space(), workspace.max(1), None)?;
        let addresses = [from, from, to, 0, workspace.address().addr().get()];
        let current = device.enter()?;
        current.synchronize()?;
        let (start, stream) = (Instant::now(), current.stream);
        // SAFETY: the blocks are large enough, and live until the wait below is over.
        let outcome = (0..times).try_for_each(|_| unsafe {
            match (self, &idle, &product) {
                (_, Some(idle), _) => current.launch(idle, device.grid_for(1), &[0]),
                (.., Some(plan)) => plan.run(device, 1.0, addresses).map(drop),
                (Self::Upload, ..) => {
                    call!(current, cuMemcpyHtoDAsync_v2(to as u64, from as *const _, bytes, stream))
                }
                _ => call!(current, cuMemcpyDtoDAsync_v2(to as u64, from as u64, bytes, stream)),
            }
        });
        current.synchronize().and(outcome).map(|()| start.elapsed().as_secs_f64())
    }
}

fn square_product(device: &CudaDevice, side: i32) -> Result<Arc<Plan>> {
    let a =
        Matrices { dtype: DType::F32, transposed: false, leading: side, step: 0, alignment: 16 };
    let sizes = [1, side, side, side];
    let gemm = Gemm {
        a,
        b: a,
        out: a,
        sizes,
        has_bias: false,
        accumulates: false,
        rectifies: false,
        tf32: false,
    };
    device.plan(&gemm)?.ok_or_else(|| error!(Device, "cuBLASLt has no kernel for a side of {side}"))
}

//! DLPack's structs, laid out as in `dlpack.h`.

use std::ffi::c_void;

use tandem_base::abi::limit::MAX_RANK;
use tandem_base::{Result, ensure};

/// Tandem uses nothing that a later minor version added.
pub const VERSION: [u32; 2] = [1, 0];
pub const READ_ONLY: u64 = 1;

#[repr(C)]
pub struct DLTensor {
    pub data: *mut c_void,
    pub device_type: i32,
    pub device_id: i32,
    pub ndim: i32,
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
    pub shape: *const i64,
    /// In elements. Null means C order.
    pub strides: *const i64,
    pub byte_offset: u64,
}

#[repr(C)]
pub struct DLManagedTensorVersioned {
    pub version: [u32; 2],
    pub manager_ctx: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub tensor: DLTensor,
}

#[repr(C)]
pub struct DLManagedTensor {
    pub tensor: DLTensor,
    pub manager_ctx: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

const _: () = assert!(size_of::<DLTensor>() == 48);
const _: () = assert!(size_of::<DLManagedTensorVersioned>() == 80);
const _: () = assert!(size_of::<DLManagedTensor>() == 64);

/// Some library's struct, of either kind.
#[derive(Clone, Copy)]
pub enum Managed {
    Versioned(*mut DLManagedTensorVersioned),
    Legacy(*mut DLManagedTensor),
}

impl Managed {
    pub fn at(address: i64, legacy: bool) -> Result<Self> {
        let is_possible = address != 0 && address % 8 == 0;
        ensure!(is_possible, Argument, "no DLPack tensor can be at address {address:#x}");
        Ok(if legacy {
            Self::Legacy(address as *mut _)
        } else {
            Self::Versioned(address as *mut _)
        })
    }

    /// Its fields in the order that Java's `DlPackTensor` reads them.
    ///
    /// # Safety
    /// It is a struct of its kind whose deleter has not run.
    pub unsafe fn to_words(self) -> Result<Vec<i64>> {
        // SAFETY: the caller's promise. Only the version is read until that is known to be ours.
        let (tensor, flags) = unsafe {
            match self {
                Self::Legacy(managed) => (&(*managed).tensor, 0),
                Self::Versioned(managed) => {
                    let [major, minor] = (*managed).version;
                    ensure!(
                        major == VERSION[0],
                        Argument,
                        "adopt: DLPack {major}.{minor} is not 1.x; a struct without a version needs adoptLegacy"
                    );
                    (&(*managed).tensor, (*managed).flags)
                }
            }
        };
        let rank = tensor.ndim as usize;
        ensure!(rank <= MAX_RANK, Shape, "adopt: rank {} is not from 0 to {MAX_RANK}", tensor.ndim);
        ensure!(rank == 0 || !tensor.shape.is_null(), Argument, "adopt: the shape is null");
        let mut words = vec![
            (tensor.data as u64).wrapping_add(tensor.byte_offset) as i64,
            (flags & READ_ONLY) as i64,
            tensor.device_type.into(),
            tensor.device_id.into(),
            tensor.code.into(),
            tensor.bits.into(),
            tensor.lanes.into(),
            rank as i64,
        ];
        for numbers in [tensor.shape, tensor.strides] {
            if rank > 0 && !numbers.is_null() {
                // SAFETY: DLPack has each of the two point to a number for each axis.
                words.extend(unsafe { std::slice::from_raw_parts(numbers, rank) });
            }
        }
        Ok(words)
    }

    /// Calls its deleter, if it has one. That field is at one place in every version.
    ///
    /// # Safety
    /// As for [`Self::to_words`], and nothing uses it afterwards.
    pub unsafe fn delete(self) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Versioned(managed) => (*managed).deleter.map(|deleter| deleter(managed)),
                Self::Legacy(managed) => (*managed).deleter.map(|deleter| deleter(managed)),
            }
        };
    }
}

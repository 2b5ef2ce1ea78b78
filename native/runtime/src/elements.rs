//! One element at a time, converted to and from Java's numbers. The elements of a complex buffer
//! are its parts here.

use bytemuck::pod_read_unaligned as read;
use tandem_base::{DType, Kind, Result, Scalar, bf16, ensure, f16};
use tandem_slots::{Mark, ThreadLock};

use crate::borrows::Borrows;
use crate::buffers;

/// The element, exactly, or the first part of a complex one. A uint64 comes as its bits.
#[inline(always)]
pub(crate) fn decode(dtype: DType, bytes: &[u8]) -> Scalar {
    match dtype {
        DType::F32 => Scalar::Float(read::<f32>(bytes).into()),
        DType::F64 => Scalar::Float(read(bytes)),
        DType::F16 => Scalar::Float(read::<f16>(bytes).into()),
        DType::BF16 => Scalar::Float(read::<bf16>(bytes).into()),
        DType::C64 => Scalar::Float(read::<f32>(&bytes[..4]).into()),
        DType::C128 => Scalar::Float(read(&bytes[..8])),
        DType::Bool => Scalar::Int((bytes[0] != 0).into()),
        DType::I8 => Scalar::Int(read::<i8>(bytes).into()),
        DType::I16 => Scalar::Int(read::<i16>(bytes).into()),
        DType::I32 => Scalar::Int(read::<i32>(bytes).into()),
        DType::U8 => Scalar::Int(bytes[0].into()),
        DType::U16 => Scalar::Int(read::<u16>(bytes).into()),
        DType::U32 => Scalar::Int(read::<u32>(bytes).into()),
        DType::I64 | DType::U64 => Scalar::Int(read(bytes)),
    }
}

#[inline(always)]
fn get(handle: i64, offset: usize) -> Result<(DType, Scalar)> {
    let lock = ThreadLock::watching(Mark::NONE, [Mark::of(handle), Mark::NONE]);
    let element = Borrows::during(
        &lock,
        #[inline(always)]
        |borrows| {
            let (dtype, bytes) = borrows.read((handle, offset), 1)?;
            (!dtype.is_complex()).then(|| (dtype, decode(dtype, bytes)))
        },
    );
    if let Some(element) = element {
        return Ok(element);
    }
    drop(lock);
    buffers::read_run(handle, offset, 1, |dtype, bytes| Ok((dtype, decode(dtype, bytes))))
}

#[inline]
pub fn get_double(handle: i64, offset: usize) -> Result<f64> {
    Ok(match get(handle, offset)? {
        (_, Scalar::Float(value)) => value,
        (DType::U64, Scalar::Int(bits)) => bits as u64 as f64,
        (_, Scalar::Int(value)) => value as f64,
    })
}

#[inline]
pub fn get_long(handle: i64, offset: usize) -> Result<i64> {
    Ok(as_long(get(handle, offset)?.1))
}

#[inline(always)]
pub(crate) fn as_long(element: Scalar) -> i64 {
    match element {
        Scalar::Float(value) => value as i64,
        Scalar::Int(value) => value,
    }
}

/// As NumPy's `a[i] = value`: a fraction is dropped, and what does not fit is an error.
pub fn set(handle: i64, offset: usize, value: Scalar) -> Result<()> {
    let write = |dtype: DType, bytes: &mut [u8]| {
        if dtype.is_integer() {
            check_fits(value, dtype)?;
        }
        let word = tandem_copy::cast_word(value.bits(), value.dtype(), dtype);
        bytes.copy_from_slice(&word.to_le_bytes()[..bytes.len()]);
        Ok(())
    };
    let lock = ThreadLock::watching(Mark::of(handle), [Mark::NONE; 2]);
    let outcome = Borrows::during(&lock, |borrows| {
        let (dtype, element) = borrows.write((handle, offset), 1)?;
        (!dtype.is_complex()).then(|| write(dtype, element.into_bytes()))
    });
    if let Some(outcome) = outcome {
        return outcome;
    }
    drop(lock);
    buffers::write_run(handle, offset, 1, write)
}

fn check_fits(value: Scalar, dtype: DType) -> Result<()> {
    let span = 1i128 << (8 * dtype.size());
    let range = if dtype.kind() == Kind::Signed { -span / 2..span / 2 } else { 0..span };
    match value {
        // Java has no unsigned long, so a uint64 takes the bits, as `get_long` gives them.
        Scalar::Int(value) => {
            ensure_fits(dtype == DType::U64 || range.contains(&value.into()), value, dtype)
        }
        Scalar::Float(value) => {
            ensure_fits(!value.is_nan() && range.contains(&(value as i128)), value, dtype)
        }
    }
}

fn ensure_fits(fits: bool, value: impl std::fmt::Debug, dtype: DType) -> Result<()> {
    ensure!(fits, DType, "{value:?} does not fit {dtype}");
    Ok(())
}

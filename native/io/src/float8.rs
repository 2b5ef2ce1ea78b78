//! The 8-bit floats of safetensors. They are read as bfloat16, which holds each of them exactly.

use std::io::Read;

use parking_lot::Mutex;
use safetensors::Dtype;
use tandem_base::{Result, bf16};

use crate::Section;
use crate::fault::Checked;

/// The elements of a task, and of one read.
const TASK: usize = 1 << 18;
const PIECE: usize = 1 << 14;

/// The value of a byte, if the dtype is an 8-bit float.
pub(crate) fn decoder(dtype: Dtype) -> Option<fn(u8) -> f64> {
    Some(match dtype {
        Dtype::F8_E4M3 => |byte| if byte & 0x7f == 0x7f { f64::NAN } else { finite(byte, 3, 7) },
        Dtype::F8_E5M2 => |byte| match byte & 0x7f {
            0x7c => finite(byte, 2, 15) * f64::INFINITY,
            0x7d.. => f64::NAN,
            _ => finite(byte, 2, 15),
        },
        Dtype::F8_E4M3FNUZ => |byte| if byte == 0x80 { f64::NAN } else { finite(byte, 3, 8) },
        Dtype::F8_E5M2FNUZ => |byte| if byte == 0x80 { f64::NAN } else { finite(byte, 2, 16) },
        Dtype::F8_E8M0 => {
            |byte| if byte == 0xff { f64::NAN } else { 2f64.powi(i32::from(byte) - 127) }
        }
        _ => return None,
    })
}

/// A sign, an exponent with this bias, and `digits` bits after the point.
fn finite(byte: u8, digits: i32, bias: i32) -> f64 {
    let (exponent, fraction) = (i32::from(byte & 0x7f) >> digits, byte & ((1 << digits) - 1));
    let significand = fraction + if exponent == 0 { 0 } else { 1 << digits };
    let size = f64::from(significand) * 2f64.powi(exponent.max(1) - bias - digits);
    if byte < 0x80 { size } else { -size }
}

/// Fills `buffer` with a bfloat16 for each byte from the position of `file` on.
pub(crate) fn read(file: &Section, decode: fn(u8) -> f64, buffer: &mut [u8]) -> Result<()> {
    let table: [_; 256] = std::array::from_fn(|i| bf16::from_f64(decode(i as u8)).to_le_bytes());
    let failure = Mutex::new(Ok(()));
    tandem_copy::pool::run_chunks(buffer.as_chunks_mut().0, TASK, |start, values| {
        let (mut cursor, mut bytes) = (file.at(file.position() + start as u64), [0; PIECE]);
        for values in values.chunks_mut(PIECE) {
            if let Err(cause) = cursor.read_exact(&mut bytes[..values.len()]) {
                *failure.lock() = Err(cause);
                return;
            }
            values.iter_mut().zip(&bytes).for_each(|(value, &byte)| *value = table[byte as usize]);
        }
    });
    failure.into_inner().checked()
}

//! The types of tensors.

use tandem_base::{DType, Result, ensure, error};
use tandem_ops::quantized::Format;

/// By code. A type that was withdrawn has no name.
const NAMES: &str = "F32 F16 Q4_0 Q4_1 - - Q5_0 Q5_1 Q8_0 Q8_1 Q2_K Q3_K Q4_K Q5_K Q6_K Q8_K \
    IQ2_XXS IQ2_XS IQ3_XXS IQ1_S IQ4_NL IQ3_S IQ2_S IQ4_XS I8 I16 I32 I64 F64 IQ1_M BF16 - - - \
    TQ1_0 TQ2_0 - - - MXFP4 NVFP4 Q1_0 Q2_0 F8_E4M3";

pub fn name_of(code: u32) -> String {
    let name = NAMES.split(' ').nth(code as usize).filter(|&name| name != "-");
    name.map_or_else(|| format!("number {code}"), String::from)
}

/// A type that we read and write.
#[derive(Clone, Copy)]
pub struct Kind {
    pub code: u32,
    pub dtype: DType,
    /// The elements and the bytes in a block, if it is packed.
    block: Option<[usize; 2]>,
}

const fn plain(code: u32, dtype: DType) -> Kind {
    Kind { code, dtype, block: None }
}

const fn packed(format: Format) -> Kind {
    let (_, elements, bytes) = format.block();
    Kind { code: format as u32, dtype: DType::U8, block: Some([elements, bytes]) }
}

const KINDS: [Kind; 14] = [
    plain(28, DType::F64),
    plain(0, DType::F32),
    plain(1, DType::F16),
    plain(30, DType::BF16),
    plain(24, DType::I8),
    plain(25, DType::I16),
    plain(26, DType::I32),
    plain(27, DType::I64),
    packed(Format::Q8_0),
    packed(Format::Q4_0),
    packed(Format::Q5_0),
    packed(Format::Q4K),
    packed(Format::Q5K),
    packed(Format::Q6K),
];

impl Kind {
    pub fn of_code(code: u32) -> Option<Self> {
        KINDS.into_iter().find(|kind| kind.code == code)
    }

    /// That of a tensor to write, which may be the bytes of the `packed` type.
    pub fn of_view(dtype: DType, packed: Option<&str>) -> Result<Self> {
        let is_named = |kind: &Self| kind.block.map(|_| name_of(kind.code)).as_deref() == packed;
        (KINDS.into_iter().find(|kind| kind.dtype == dtype && is_named(kind)))
            .ok_or_else(|| error!(DType, "GGUF has no type for {dtype}"))
    }

    pub fn listing() -> String {
        KINDS.map(|kind| name_of(kind.code)).join(", ")
    }

    /// Turns a shape in elements into that of what is stored.
    pub fn to_stored(self, shape: &mut [usize]) -> Result<()> {
        let Some([elements, bytes]) = self.block else { return Ok(()) };
        let columns = shape.last().map_or(1, |&columns| columns);
        ensure!(
            columns.is_multiple_of(elements) && columns <= isize::MAX as usize,
            Format,
            "rows of {columns} elements are not whole blocks of {}",
            name_of(self.code)
        );
        let last = shape.len() - 1;
        shape[last] = columns / elements * bytes;
        Ok(())
    }

    /// The reverse of [`Self::to_stored`].
    pub fn to_elements(self, shape: &mut [usize]) -> Result<()> {
        let Some([elements, bytes]) = self.block else { return Ok(()) };
        let row = shape.last_mut().filter(|row| row.is_multiple_of(bytes));
        let row = row.ok_or_else(|| error!(Shape, "its rows are not whole blocks"))?;
        *row = *row / bytes * elements;
        Ok(())
    }
}

//! The order of elements, as the sorting kernels take it.

use tandem_base::{DType, Kind, Width};

/// Which values come first. Of those that tie, the lower index does.
#[derive(Clone, Copy)]
pub struct Ranking {
    pub descending: bool,
    /// Whether NaN comes after every number, or else before.
    pub nans_last: bool,
}

impl Ranking {
    pub const ASCENDING: Self = Self::of_sort(false);

    /// NaN is greater than any number.
    pub const fn of_sort(descending: bool) -> Self {
        Self { descending, nans_last: !descending }
    }

    /// As the template's `Ranking`.
    pub fn words(self, dtype: DType) -> [usize; 5] {
        let all = usize::MAX >> (usize::BITS as usize - 8 * dtype.size());
        let (sign, flip) = (all / 2 + 1, if self.descending { all } else { 0 });
        match (dtype.kind(), dtype.precision()) {
            (Kind::Float, Some(format)) => {
                let infinity = sign - (1 << (format.digits - 1));
                [sign - 1, infinity, if self.nans_last { all } else { 0 }, sign, flip ^ sign]
            }
            (Kind::Bool, _) => [all, 0, flip ^ 1, 0, flip],
            (Kind::Signed, _) => [all, all, 0, 0, flip ^ sign],
            _ => [all, all, 0, 0, flip],
        }
    }
}

/// Defines the types that `ranks.cu` takes.
pub fn types(dtype: DType) -> &'static str {
    match dtype.width() {
        Width::One => "typedef u8 S; typedef u32 K;",
        Width::Two => "typedef u16 S; typedef u32 K;",
        Width::Four => "typedef u32 S; typedef u32 K;",
        Width::Eight => "typedef u64 S; typedef u64 K;",
        Width::Sixteen => unreachable!("complex numbers have no order"),
    }
}

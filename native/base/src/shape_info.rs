//! ND4J's shape buffer: rank, shape, strides, extras, element-wise stride, order.

use crate::{DType, Kind, Layout, MAX_RANK, Order, Result, ensure, error, shape};

const EMPTY: i64 = 8;
const UNSIGNED: i64 = 1 << 23;
const ORDER_C: i64 = b'c' as i64;
const ORDER_F: i64 = b'f' as i64;

/// A layout at offset 0, with its dtype and nominal order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ShapeInfo {
    pub layout: Layout,
    pub dtype: DType,
    pub order: Order,
}

impl ShapeInfo {
    pub fn new(shape: &[i64], strides: &[i64], dtype: DType, order: Order) -> Result<Self> {
        ensure!(
            shape.len() == strides.len(),
            Shape,
            "shape {shape:?} and strides {strides:?} differ in rank"
        );
        let strides = strides.iter().map(|&stride| stride as isize).collect();
        Ok(Self {
            layout: Layout { shape: shape::parse(shape)?, strides, offset: 0 },
            dtype,
            order,
        })
    }

    pub fn parse(words: &[i64]) -> Result<Self> {
        Self::parse_as(words, None)
    }

    /// Like [`Self::parse`], but a given `dtype` overrides the extras, which old files leave at 0.
    pub fn parse_as(words: &[i64], dtype: Option<DType>) -> Result<Self> {
        ensure!(words.iter().any(|&word| word != 0), Shape, "the shape info is empty or all zeros");
        let rank = words[0];
        ensure!((0..=MAX_RANK as i64).contains(&rank), Shape, "shape info has rank {rank}");
        let rank = rank as usize;
        // ND4J's main branch pads rank 0 with a size and a stride.
        let padded = rank == 0 && words.len() == 6;
        ensure!(
            padded || words.len() == 2 * rank + 4,
            Shape,
            "shape info of rank {rank} has {} values, not {}",
            words.len(),
            2 * rank + 4
        );
        let extras = words[words.len() - 3];
        let order = match words[words.len() - 1] {
            ORDER_C => Order::C,
            ORDER_F => Order::F,
            other => return Err(error!(Shape, "shape info has order {other}, not 99 or 102")),
        };
        let dtype = dtype.map_or_else(|| dtype_in(extras), Ok)?;
        if rank == 0 && extras & EMPTY != 0 {
            // ND4J's empty array of rank 0 has no NumPy counterpart; the empty vector is nearest.
            return Self::new(&[0], &[1], dtype, order);
        }
        Self::new(&words[1..=rank], &words[rank + 1..=2 * rank], dtype, order)
    }

    pub fn to_words(&self) -> Vec<i64> {
        let layout = &self.layout;
        let mut words = vec![layout.rank() as i64];
        words.extend(layout.shape.iter().map(|&size| size as i64));
        words.extend(layout.strides.iter().map(|&stride| stride as i64));
        words.push(extras_of(self.dtype) | if layout.length() == 0 { EMPTY } else { 0 });
        words.push(self.element_wise_stride());
        words.push(if self.order == Order::C { ORDER_C } else { ORDER_F });
        words
    }

    /// The one step that visits every element in the nominal order, or 0 if there is none.
    fn element_wise_stride(&self) -> i64 {
        let mut axes: Vec<_> = self.layout.axes().filter(|&(size, _)| size != 1).collect();
        if self.order == Order::C {
            axes.reverse();
        }
        let even = axes.windows(2).all(|w| w[0].1.checked_mul(w[0].0 as isize) == Some(w[1].1));
        match axes.first() {
            None => 1,
            Some(&(_, step)) if even && step > 0 => step as i64,
            Some(_) => 0,
        }
    }
}

/// ND4J has no complex dtypes, and gives this bit no meaning.
const COMPLEX: i64 = 1 << 40;

fn extras_of(dtype: DType) -> i64 {
    let integer = 1 << (15 + dtype.size().ilog2());
    match (dtype, dtype.kind()) {
        (DType::BF16, _) => 1 << 11,
        (_, Kind::Float) => 1 << (11 + dtype.size().ilog2()),
        (_, Kind::Complex) => COMPLEX | extras_of(dtype.part()),
        (_, Kind::Signed) => integer,
        (_, Kind::Unsigned) => integer | UNSIGNED,
        (_, Kind::Bool) => 1 << 19,
    }
}

fn dtype_in(extras: i64) -> Result<DType> {
    let type_bits = DType::ALL.into_iter().fold(0, |bits, dtype| bits | extras_of(dtype));
    (DType::ALL.into_iter())
        .find(|&dtype| extras_of(dtype) == extras & type_bits)
        .ok_or_else(|| error!(DType, "shape info extras {extras} name no supported dtype"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_nd4j_extras() {
        use DType::*;
        let expected = [
            (Bool, 524288),
            (F16, 4096),
            (F32, 8192),
            (F64, 16384),
            (I8, 32768),
            (I16, 65536),
            (I32, 131072),
            (I64, 262144),
            (U16, 65536 + 8388608),
            (BF16, 2048),
        ];
        for (dtype, extras) in expected {
            let info = ShapeInfo::new(&[2, 3], &[3, 1], dtype, Order::C).unwrap();
            assert_eq!(info.to_words(), [2, 2, 3, 3, 1, extras, 1, 99]);
            assert_eq!(ShapeInfo::parse(&info.to_words()), Ok(info));
        }
    }

    #[test]
    fn reads_both_forms_of_rank_0_and_writes_the_first() {
        for words in [&[0, 8192, 1, 99][..], &[0, 0, 1, 8192, 1, 99]] {
            assert_eq!(ShapeInfo::parse(words).unwrap().to_words(), [0, 8192, 1, 99]);
        }
    }

    #[test]
    fn marks_empty_and_uneven_layouts() {
        let words = |shape, strides| ShapeInfo::new(shape, strides, DType::F32, Order::C).unwrap();
        assert_eq!(words(&[0], &[1]).to_words(), [1, 0, 1, 8200, 1, 99]);
        assert_eq!(words(&[2, 3], &[12, 4]).to_words()[6], 4);
        assert_eq!(words(&[2, 3], &[4, 1]).to_words()[6], 0);
    }

    #[test]
    fn refuses_malformed_words() {
        for words in [&[][..], &[0; 6], &[33], &[1, 2, 1, 8192, 1], &[1, -2, 1, 8192, 1, 99]] {
            assert!(ShapeInfo::parse(words).is_err(), "{words:?}");
        }
    }
}

use crate::{Layout, Result, shape};

/// A layout cut into tensors along dimensions (TADs).
#[derive(Clone, Debug)]
pub struct Tads {
    /// One sub-tensor: the kept axes, with the parent's strides.
    pub each: Layout,
    /// The other axes. Its offsets are where the sub-tensors start.
    pub starts: Layout,
}

impl Tads {
    /// `dims` are the axes that each sub-tensor keeps; none means all.
    pub fn new(parent: &Layout, dims: &[i64]) -> Result<Self> {
        Ok(Self::keeping(parent, &shape::axes(dims, parent.rank())?))
    }

    /// As [`Self::new`], for axes that are resolved already.
    pub fn keeping(parent: &Layout, kept: &[usize]) -> Self {
        Self {
            each: parent.select(kept.iter().copied()),
            starts: parent.select((0..parent.rank()).filter(|axis| !kept.contains(axis))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Order::{C, F};

    fn starts(parent: Layout, dims: &[i64]) -> Vec<isize> {
        Tads::new(&parent, dims).unwrap().starts.offsets().collect()
    }

    #[test]
    fn offsets_are_nd4js() {
        assert_eq!(starts(Layout::dense(&[2, 3, 4], C), &[0, 1]), [0, 1, 2, 3]);
        assert_eq!(starts(Layout::dense(&[2, 3, 4], C), &[0, 2]), [0, 4, 8]);
        assert_eq!(starts(Layout::dense(&[5, 10], C), &[-1]), [0, 10, 20, 30, 40]);
        assert_eq!(starts(Layout::dense(&[2, 3, 1], F), &[2]), [0, 2, 4, 1, 3, 5]);
        assert_eq!(starts(Layout::dense(&[2, 3], C), &[]), [0]);
    }
}

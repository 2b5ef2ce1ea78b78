use tandem_gemm::Matrix;

/// Rows that are needed soon, and arrive from memory while the tiles are busy.
pub struct Fetch<'a> {
    matrices: [Matrix<'a>; 3],
    /// The next matrix and row.
    next: [usize; 2],
}

impl<'a> Fetch<'a> {
    pub fn new(matrices: [Matrix<'a>; 3]) -> Self {
        Self { matrices, next: [0, 0] }
    }

    #[inline(always)]
    pub fn is_done(&self) -> bool {
        self.next[0] == self.matrices.len()
    }

    #[inline(never)]
    pub fn some_rows(&mut self) {
        let (matrix, first) = (&self.matrices[self.next[0]], self.next[1]);
        let end = matrix.rows().min(first + 3);
        (first..end).for_each(|row| matrix.prefetch_row(row));
        self.next = if end < matrix.rows() { [self.next[0], end] } else { [self.next[0] + 1, 0] };
    }
}

//! The rows that a search may find.

use std::ops::Range;

use tandem_base::view::View;

/// For all queries, or one row for each. Without a mask, every row is allowed.
#[derive(Clone, Copy)]
pub struct Mask<'a> {
    flags: Option<&'a [u8]>,
    offset: isize,
    /// From one query to the next, and from one row to the next.
    strides: [isize; 2],
}

impl<'a> Mask<'a> {
    pub fn of(allowed: Option<&View<'a>>) -> Self {
        let (offset, strides) = allowed.map_or((0, [0; 2]), |view| {
            let (layout, last) = (view.layout(), view.layout().rank() - 1);
            (
                layout.offset as isize,
                [if last > 0 { layout.strides[0] } else { 0 }, layout.strides[last]],
            )
        });
        Self { flags: allowed.map(View::bytes), offset, strides }
    }

    #[inline(always)]
    fn place(&self, query: usize, row: usize) -> usize {
        (self.offset + query as isize * self.strides[0] + row as isize * self.strides[1]) as usize
    }

    #[inline(always)]
    pub fn allows(&self, query: usize, row: usize) -> bool {
        self.flags.is_none_or(|flags| flags[self.place(query, row)] != 0)
    }

    /// The runs of `rows` that are worth scoring for these queries: no allowed row is outside them.
    /// They are cut only at multiples of `step` from the start, and have at most `most` rows.
    #[inline(always)]
    pub fn runs(
        self,
        queries: Range<usize>,
        rows: Range<usize>,
        [step, most]: [usize; 2],
    ) -> impl Iterator<Item = Range<usize>> {
        let queries = if self.strides[0] == 0 { 0..1 } else { queries };
        let is_wanted = move |start: usize| {
            let some = start..rows.end.min(start + step);
            queries.clone().any(|query| some.clone().any(|row| self.allows(query, row)))
        };
        let mut next = rows.start;
        std::iter::from_fn(move || {
            tandem_copy::pool::cancel::progress(tandem_gemm::TASK_WORK / 16);
            let start = (next..rows.end).step_by(step).find(|&start| is_wanted(start))?;
            let limit = rows.end.min(start + most);
            let gap = || (start..limit).step_by(step).find(|&start| !is_wanted(start));
            next = self.flags.and_then(|_| gap()).unwrap_or(limit).max(limit.min(start + step));
            Some(start..next)
        })
    }
}

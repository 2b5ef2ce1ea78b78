//! Cuts a kernel with odd sides into *pieces* of at most 3 × 3 taps, which start at even taps.
//!
//! Along an axis, 5 taps are 2 + 3, and 7 are 2 + 2 + 3. Each channel of each piece is one *term* of
//! the products. A side of 2 is a side of 3 that ends in a zero, so its last point is zero and is
//! skipped: a tile of a 5 × 5 kernel takes 49 multiplications in place of 100.

use std::ops::Range;

use crate::Geometry;

#[derive(Clone, Copy)]
pub struct Pieces {
    /// Down and across.
    pub counts: [usize; 2],
    channels: usize,
}

impl Pieces {
    pub fn of(of: &Geometry) -> Self {
        Self { counts: of.axes.map(|axis| axis.taps / 2), channels: of.channels }
    }

    pub fn is_single(self) -> bool {
        self.counts == [1, 1]
    }

    pub fn terms(self) -> usize {
        self.counts[0] * self.counts[1] * self.channels
    }

    /// The row and column of a piece. First come those of the last column, then the rest of the last
    /// row, and then the others. So the terms that any point needs are adjacent.
    fn place(self, piece: usize) -> [usize; 2] {
        let [down, across] = self.counts;
        match piece.checked_sub(down + across - 1) {
            Some(other) => [other / (across - 1), other % (across - 1)],
            None if piece < down => [piece, across - 1],
            None => [down - 1, piece - down],
        }
    }

    /// Whether the piece at a place has three rows, and three columns.
    #[inline(always)]
    pub fn is_whole(self, [y, x]: [usize; 2]) -> [bool; 2] {
        [y + 1 == self.counts[0], x + 1 == self.counts[1]]
    }

    /// The terms that are not zero at a point.
    pub fn terms_at(self, point: usize) -> Range<usize> {
        let [down, across] = self.counts;
        let pieces = match (point / 4, point % 4) {
            (3, 3) => down - 1..down,
            (3, _) => down - 1..down + across - 1,
            (_, 3) => 0..down,
            _ => 0..down * across,
        };
        pieces.start * self.channels..pieces.end * self.channels
    }

    /// The channel of each term, and the row and column of its piece.
    #[inline(always)]
    pub fn each(self, terms: Range<usize>) -> impl Iterator<Item = (usize, [usize; 2])> {
        let (mut piece, mut channel) = (terms.start / self.channels, terms.start % self.channels);
        let mut place = self.place(piece);
        terms.map(move |_| {
            if channel == self.channels {
                (piece, channel) = (piece + 1, 0);
                place = self.place(piece);
            }
            channel += 1;
            (channel - 1, place)
        })
    }

    /// Copies 3 × 3 taps for each of some terms of a filter.
    pub fn gather<T: Copy + Default>(self, filter: &[T], terms: Range<usize>, to: &mut [T]) {
        let [height, width] = self.counts.map(|count| 2 * count + 1);
        for ((channel, [y, x]), to) in self.each(terms).zip(to.as_chunks_mut::<9>().0) {
            let from = &filter[(channel * height + 2 * y) * width + 2 * x..];
            for (i, row) in to.as_chunks_mut::<3>().0.iter_mut().enumerate() {
                row.copy_from_slice(&from[i * width..][..3]);
            }
            let [is_tall, is_wide] = self.is_whole([y, x]);
            if !is_tall {
                to[6..].fill(T::default());
            }
            if !is_wide {
                [to[2], to[5], to[8]] = [T::default(); 3];
            }
        }
    }
}

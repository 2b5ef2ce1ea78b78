//! A set of ranks that finds a member's neighbours in a few steps, however far away they are.

/// Enough levels for any length.
const LEVELS: usize = 11;

/// A bit for each rank, then a bit for each word of those that is not zero, and so on.
pub(crate) struct Ranks<'a> {
    words: &'a mut [u64],
    /// Where each level starts.
    starts: [usize; LEVELS],
    levels: usize,
}

impl<'a> Ranks<'a> {
    /// The words that ranks below `length` need.
    pub fn words(length: usize) -> usize {
        length / 63 + 2 * LEVELS
    }

    pub fn empty(words: &'a mut [u64], mut length: usize) -> Self {
        let (mut starts, mut levels, mut used) = ([0; LEVELS], 0, 0);
        while levels == 0 || length > 1 {
            length = length / 64 + 1;
            (starts[levels], levels, used) = (used, levels + 1, used + length);
        }
        words[..used].fill(0);
        Self { words, starts, levels }
    }

    #[inline(always)]
    pub fn insert(&mut self, mut rank: usize) {
        for start in &self.starts[..self.levels] {
            self.words[start + rank / 64] |= 1 << (rank % 64);
            rank /= 64;
        }
    }

    #[inline(always)]
    pub fn remove(&mut self, mut rank: usize) {
        for start in &self.starts[..self.levels] {
            let word = &mut self.words[start + rank / 64];
            *word &= !(1 << (rank % 64));
            if *word != 0 {
                return;
            }
            rank /= 64;
        }
    }

    /// The least member from `rank` on, of which there is one.
    #[inline(always)]
    pub fn first_from(&self, mut rank: usize) -> usize {
        let mut level = 0;
        loop {
            let bits = self.words[self.starts[level] + rank / 64] >> (rank % 64);
            if bits != 0 {
                rank += bits.trailing_zeros() as usize;
                break;
            }
            (level, rank) = (level + 1, rank / 64 + 1);
        }
        let down = |rank: usize, start: &usize| {
            64 * rank + self.words[start + rank].trailing_zeros() as usize
        };
        self.starts[..level].iter().rfold(rank, down)
    }

    /// The greatest member below `rank`, of which there is one.
    #[inline(always)]
    pub fn last_before(&self, mut rank: usize) -> usize {
        let mut level = 0;
        loop {
            let bits = self.words[self.starts[level] + rank / 64] & ((1 << (rank % 64)) - 1);
            if bits != 0 {
                rank = rank / 64 * 64 + bits.ilog2() as usize;
                break;
            }
            (level, rank) = (level + 1, rank / 64);
        }
        let down =
            |rank: usize, start: &usize| 64 * rank + self.words[start + rank].ilog2() as usize;
        self.starts[..level].iter().rfold(rank, down)
    }
}

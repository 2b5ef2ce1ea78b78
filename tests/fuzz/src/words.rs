//! Integers as bytes. Small ones take one byte, so that most mutations give small ones too.

const SMALL: std::ops::Range<i64> = -15..240;
/// Eight bytes follow.
const WIDE: u8 = 255;

pub fn encode(words: &[i64]) -> Vec<u8> {
    let bytes = |word: &i64| match SMALL.contains(word) {
        true => vec![word.rem_euclid(WIDE.into()) as u8],
        false => [&[WIDE][..], &word.to_le_bytes()].concat(),
    };
    words.iter().flat_map(bytes).collect()
}

pub struct Words<'a>(pub &'a [u8]);

impl Words<'_> {
    /// The next word, or 0 at the end.
    pub fn any(&mut self) -> i64 {
        self.next().unwrap_or(0)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.any() as usize % bound
    }

    pub fn several(&mut self, count: usize) -> Vec<i64> {
        (0..count).map(|_| self.any()).collect()
    }
}

impl Iterator for Words<'_> {
    type Item = i64;

    fn next(&mut self) -> Option<i64> {
        Some(match *self.0.split_off_first()? {
            WIDE => i64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?),
            byte if SMALL.contains(&byte.into()) => byte.into(),
            byte => i64::from(byte) - i64::from(WIDE),
        })
    }
}

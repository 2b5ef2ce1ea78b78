use bytemuck::Pod;

use crate::Key;

/// What sorting needs of an instruction set. A value proves that the CPU has it.
///
/// Lane numbers are constants once inlined, so that the compiler can choose each shuffle.
pub trait Vectors<K: Key>: Copy {
    type Vector: Pod;
    const LANES: usize;

    fn splat(self, key: K) -> Self::Vector;
    /// The lesser and the greater of each pair of lanes.
    fn order(self, a: Self::Vector, b: Self::Vector) -> (Self::Vector, Self::Vector);
    /// Moves lane `i` to lane `i ^ mask`.
    fn swap(self, a: Self::Vector, mask: usize) -> Self::Vector;
    /// The lanes of `set` whose number has `bit`, and the others of `clear`.
    fn blend(self, clear: Self::Vector, set: Self::Vector, bit: usize) -> Self::Vector;
    /// The even lanes of `a` then `b`, and their odd lanes.
    fn unzip(self, a: Self::Vector, b: Self::Vector) -> (Self::Vector, Self::Vector);
    /// Moves the lanes above the pivot to the end, and counts them.
    fn split(self, a: Self::Vector, pivot: Self::Vector) -> (Self::Vector, usize);
}

pub const fn is_wide<K>() -> bool {
    size_of::<K>() == 8
}

/// The steps for keys `K`, compiled with the features that the token `$Set` proves.
macro_rules! steps {
    ($Set:ty, $features:literal) => {{
        #[target_feature(enable = $features)]
        fn finish<K: Key>(simd: $Set, keys: &mut [K]) {
            crate::network::sort(simd, keys);
        }

        #[target_feature(enable = $features)]
        fn split<K: Key>(simd: $Set, keys: &mut [K], pivot: K) -> usize {
            crate::partition::partition(simd, keys, pivot)
        }

        assert!(<$Set>::is_available());
        Steps {
            short: crate::network::REGISTERS * <$Set as Vectors<K>>::LANES,
            // SAFETY: the CPU has these features, as asserted above.
            finish: |keys| unsafe { finish(<$Set>::new_unchecked(), keys) },
            // SAFETY: the CPU has these features, as asserted above.
            partition: |keys, pivot| unsafe { split(<$Set>::new_unchecked(), keys, pivot) },
        }
    }};
}

/// For each set of eight lanes, the shuffle that moves them to the end and keeps their order.
macro_rules! to_end {
    ($Index:ty) => {{
        let mut table = [[0; 8]; 256];
        let mut entry = 0;
        while entry < 256 * 8 {
            let (set, lane) = (entry as u32 / 8, entry as u32 % 8);
            let earlier = (set & ((1 << lane) - 1)).count_ones();
            let moves = set >> lane & 1 == 1;
            let to = if moves { 8 - set.count_ones() + earlier } else { lane - earlier };
            table[set as usize][to as usize] = lane as $Index;
            entry += 1;
        }
        table
    }};
}

pub(crate) use {steps, to_end};

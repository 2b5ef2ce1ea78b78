//! The few instructions that the kernels are written in, so that every CPU runs the same source.

/// An array of the expression at each of four indices. A closure would not be compiled with the
/// instructions of the function that it is inlined into.
macro_rules! four {
    ($index:ident => $value:expr) => {
        four!(@ $index => $value; 0 1 2 3)
    };
    (@ $index:ident => $value:expr; $($each:literal)+) => {
        [$({ let $index: usize = $each; $value }),+]
    };
}

/// Runs the block for each index below a constant of at most 8, so that its shifts and offsets are
/// constants too.
macro_rules! unrolled {
    ($index:ident < $count:expr => $block:block) => {
        unrolled!(@ $index < $count => $block; 0 1 2 3 4 5 6 7)
    };
    (@ $index:ident < $count:expr => $block:block; $($each:literal)+) => {
        $(if const { $count > $each } {
            let $index: usize = $each;
            $block
        })+
    };
}

#[cfg(target_arch = "aarch64")]
pub mod neon;
pub mod plain;
#[cfg(target_arch = "x86_64")]
pub mod x86;

/// What [`Vector::multiply_add`] does.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "each architecture has some of them")]
pub enum Dot {
    /// Adds two products of codes below 128 to each 16-bit lane, which wraps.
    Pairs,
    /// Adds four products of unsigned codes to each 32-bit lane.
    Unsigned,
    /// Adds four products of signed codes to each 32-bit lane.
    Signed,
}

/// 32 bytes, as two halves of four 32-bit lanes. Lanes hold integers or floats.
///
/// A type is used only by kernels that are compiled for its instructions, and those are called only
/// once the CPU is known to have them.
pub trait Vector: Copy {
    const DOT: Dot;

    fn from_lanes(lanes: [u32; 8]) -> Self;
    fn lanes(self) -> [u32; 8];
    fn from_halves(low: [u8; 16], high: [u8; 16]) -> Self;
    /// Widens float16 values.
    fn from_float16(bits: [u16; 8]) -> Self;

    fn and(self, mask: u32) -> Self;
    fn or(self, other: Self) -> Self;
    fn add(self, other: Self) -> Self;
    /// Of integers that are not negative.
    fn max(self, other: Self) -> Self;
    /// The lanes of each half as signed bytes, which they fit.
    fn narrow(parts: [Self; 4]) -> Self;
    /// Wraps in each byte.
    fn add_to_bytes(self, term: u8) -> Self;
    /// Shifts the lanes of each half down by its count, or up if either count is negative.
    fn shift(self, counts: [i32; 2]) -> Self;
    /// Byte `i` of each half is 16 if that half has bit `i + 8 × first` set, or else 0.
    fn spread_bits(self, first: u8) -> Self;

    /// Copies one lane of each half to all of that half.
    fn spread_lane<const LANE: i32>(self) -> Self;
    /// Transposes the four low halves, and the four high ones.
    fn transpose(rows: [Self; 4]) -> [Self; 4];
    /// Lane `i` of each half is the sum of that half of `rows[i]`, by [`Self::add_in`].
    fn totals<const OF_DOTS: bool>(rows: [Self; 4]) -> Self;
    /// The two low halves, and the two high ones.
    fn regroup(self, other: Self) -> [Self; 2];

    fn to_float(self) -> Self;
    fn float_mul(self, other: Self) -> Self;
    fn float_div(self, other: Self) -> Self;
    /// Adds `a × b`.
    fn float_add_product(self, a: Self, b: Self) -> Self;

    /// Adds the products of `codes` with the signed bytes `x`, as [`Self::DOT`] says.
    fn multiply_add(self, codes: Self, x: Self) -> Self;
    /// The sum of the squares of the four signed bytes of each lane.
    fn squares(self) -> Self;

    /// Adds 32-bit lanes, or if `OF_DOTS` those of [`Self::multiply_add`].
    #[inline(always)]
    fn add_in<const OF_DOTS: bool>(self, other: Self) -> Self {
        self.add(other)
    }

    /// The sums of [`Self::multiply_add`] in 32-bit lanes. Only [`Dot::Pairs`] takes a factor.
    #[inline(always)]
    fn widen(self, _factor: i16) -> Self {
        self
    }

    /// The dot product of the four bytes of each lane, for codes that use all eight bits. They are
    /// signed unless the dot is [`Dot::Unsigned`]. No byte of `x` is -128.
    #[inline(always)]
    fn dot_of_bytes(self, x: Self) -> Self {
        Self::splat(0).multiply_add(self, x)
    }

    /// Keeps the compiler from reordering the sums around it, which would spill registers.
    #[inline(always)]
    fn pinned(self) -> Self {
        self
    }

    #[inline(always)]
    fn splat(lane: u32) -> Self {
        Self::from_lanes([lane; 8])
    }

    #[inline(always)]
    fn floats(self) -> [f32; 8] {
        bytemuck::cast(self.lanes())
    }

    /// # Safety
    /// 32 bytes are readable there.
    #[inline(always)]
    unsafe fn load<T>(address: *const T) -> Self {
        // SAFETY: the caller's promise.
        Self::from_lanes(unsafe { read(address) })
    }

    /// # Safety
    /// 16 bytes are readable at each.
    #[inline(always)]
    unsafe fn load_halves(low: *const u8, high: *const u8) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::from_halves(read(low), read(high)) }
    }
}

/// # Safety
/// The bytes of a `T` are readable there, at any alignment.
#[inline(always)]
pub unsafe fn read<T: bytemuck::Pod, A>(address: *const A) -> T {
    // SAFETY: the caller's promise, and any bits are a valid `T`.
    unsafe { address.cast::<T>().read_unaligned() }
}

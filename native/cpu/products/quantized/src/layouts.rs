//! Reads each format's blocks into vectors.
//!
//! A *group* is the weights that share a scale: each is `scale × (code − OFFSET) − minimum`. Kernels
//! take a *pair* of groups at a time, one in each half of a vector. A *span* is the fewest blocks
//! that hold whole pairs.

use crate::Format;
use crate::vector::{Dot, Vector, read};

const NIBBLES: u32 = 0x0f0f_0f0f;

/// What a format keeps of the scales of four rows' spans.
type Header<V> = [V; 6];

pub trait Layout {
    const FORMAT: Format;
    const OFFSET: u8;
    const GROUP: usize = 32;
    const HAS_MINIMUMS: bool = false;
    /// Whether the codes take all eight bits.
    const IS_WIDE: bool = false;

    const BLOCK_BYTES: usize = Self::FORMAT.block().1;
    const SPAN_BLOCKS: usize = if Self::FORMAT.block().0 == Self::GROUP { 2 } else { 1 };
    const SPAN_BYTES: usize = Self::SPAN_BLOCKS * Self::BLOCK_BYTES;
    const PAIRS: usize = Self::SPAN_BLOCKS * Self::FORMAT.block().0 / (2 * Self::GROUP);

    /// Codes `16 × part` to `16 × part + 15` of both groups of a pair.
    ///
    /// # Safety
    /// A span is readable there, and has that pair and part.
    unsafe fn codes<V: Vector>(span: *const u8, pair: usize, part: usize) -> V;

    /// # Safety
    /// A span is readable at each.
    #[inline(always)]
    unsafe fn header<V: Vector>(spans: [*const u8; 4]) -> Header<V> {
        // SAFETY: a span has two blocks that start with their scales, unless this is overridden.
        [unsafe { float16s(spans, [0, Self::BLOCK_BYTES]) }; 6]
    }

    /// The scales of a pair, and its minimums if it has any, with a row in each lane of a half.
    #[inline(always)]
    fn scales<V: Vector>(header: &Header<V>, _pair: usize) -> [V; 2] {
        [header[0]; 2]
    }
}

/// The offset of the codes that a format gives: wide ones are left signed where they can be.
pub const fn offset<L: Layout>(dot: Dot) -> u8 {
    if L::IS_WIDE && !matches!(dot, Dot::Unsigned) { 0 } else { L::OFFSET }
}

/// The float16 of each span at the offset for each half.
#[inline(always)]
unsafe fn float16s<V: Vector>(spans: [*const u8; 4], offsets: [usize; 2]) -> V {
    // SAFETY: the callers' offsets are inside a span.
    let bits = unsafe { four!(@ i => read(spans[i % 4].add(offsets[i / 4])); 0 1 2 3 4 5 6 7) };
    V::from_float16(bits)
}

/// The 16 bytes at the offset for each half.
#[inline(always)]
unsafe fn halves<V: Vector>(span: *const u8, low: usize, high: usize) -> V {
    // SAFETY: the callers' offsets are at least 16 bytes before a span's end.
    unsafe { V::load_halves(span.add(low), span.add(high)) }
}

/// Byte `2 × pair` of each lane in the low half, and the next in the high half. Pairs wrap around.
#[inline(always)]
fn bytes_of_pair<V: Vector>(words: V, pair: usize) -> V {
    let first = 16 * (pair % 2) as i32;
    words.shift([first, first + 8]).and(0xff)
}

pub struct Q8_0;

impl Layout for Q8_0 {
    const FORMAT: Format = Format::Q8_0;
    const OFFSET: u8 = 128;
    const IS_WIDE: bool = true;

    #[inline(always)]
    unsafe fn codes<V: Vector>(span: *const u8, _: usize, part: usize) -> V {
        // SAFETY: the caller's promise.
        let signed: V = unsafe { halves(span, 2 + 16 * part, 36 + 16 * part) };
        signed.add_to_bytes(const { offset::<Self>(V::DOT) })
    }
}

pub struct Q4_0;

impl Layout for Q4_0 {
    const FORMAT: Format = Format::Q4_0;
    const OFFSET: u8 = 8;

    #[inline(always)]
    unsafe fn codes<V: Vector>(span: *const u8, _: usize, part: usize) -> V {
        // SAFETY: the caller's promise.
        unsafe { halves::<V>(span, 2, 20) }.shift([4 * part as i32; 2]).and(NIBBLES)
    }
}

pub struct Q5_0;

impl Layout for Q5_0 {
    const FORMAT: Format = Format::Q5_0;
    const OFFSET: u8 = 16;

    #[inline(always)]
    unsafe fn codes<V: Vector>(span: *const u8, _: usize, part: usize) -> V {
        // SAFETY: the caller's promise.
        let (high, low): (V, V) = unsafe { (halves(span, 2, 24), halves(span, 6, 28)) };
        low.shift([4 * part as i32; 2]).and(NIBBLES).or(high.spread_bits(2 * part as u8))
    }
}

/// Q4_K, or with a fifth bit Q5_K.
pub struct Affine<const HAS_FIFTH_BIT: bool>;

impl<const HAS_FIFTH_BIT: bool> Layout for Affine<HAS_FIFTH_BIT> {
    const FORMAT: Format = if HAS_FIFTH_BIT { Format::Q5K } else { Format::Q4K };
    // The sums of five-bit codes fit 16 bits only if the codes are centred.
    const OFFSET: u8 = if HAS_FIFTH_BIT { 16 } else { 0 };
    const HAS_MINIMUMS: bool = true;

    #[inline(always)]
    unsafe fn codes<V: Vector>(span: *const u8, pair: usize, part: usize) -> V {
        let (at, bits) = (Self::BLOCK_BYTES - 128 + 32 * pair + 16 * part, 16 + 16 * part);
        // SAFETY: the caller's promise.
        let (low, high): (V, V) = unsafe { (halves(span, at, at), halves(span, bits, bits)) };
        let (low, bit) = (low.shift([0, 4]).and(NIBBLES), 2 * pair as i32 - 4);
        if HAS_FIFTH_BIT { low.or(high.shift([bit, bit + 1]).and(0x1010_1010)) } else { low }
    }

    #[inline(always)]
    unsafe fn header<V: Vector>(spans: [*const u8; 4]) -> Header<V> {
        // SAFETY: the caller's promise.
        let (units, rows) =
            unsafe { (float16s::<V>(spans, [0, 2]), four!(r => halves(spans[r], 0, 0))) };
        let ([scale, minimum], [_, scales, minimums, later]) =
            (units.regroup(units), V::transpose(rows));
        [
            scale,
            minimum,
            scales.and(0x3f3f_3f3f),
            later.and(NIBBLES).or(scales.shift([2; 2]).and(0x3030_3030)),
            minimums.and(0x3f3f_3f3f),
            later.shift([4; 2]).and(NIBBLES).or(minimums.shift([2; 2]).and(0x3030_3030)),
        ]
    }

    #[inline(always)]
    fn scales<V: Vector>(header: &Header<V>, pair: usize) -> [V; 2] {
        let scales = bytes_of_pair(header[2 + pair / 2], pair).to_float().float_mul(header[0]);
        let minimums = bytes_of_pair(header[4 + pair / 2], pair).to_float().float_mul(header[1]);
        let centre = V::splat((-f32::from(Self::OFFSET)).to_bits());
        [scales, if HAS_FIFTH_BIT { minimums.float_add_product(scales, centre) } else { minimums }]
    }
}

pub struct Q6K;

impl Layout for Q6K {
    const FORMAT: Format = Format::Q6K;
    const OFFSET: u8 = 32;
    const GROUP: usize = 16;

    #[inline(always)]
    unsafe fn codes<V: Vector>(span: *const u8, pair: usize, _: usize) -> V {
        let (half, quarter) = (pair / 4, pair % 4);
        let (low, high) = (64 * half + 32 * (quarter % 2), 128 + 32 * half);
        // SAFETY: the caller's promise.
        let (low, high) = unsafe { (V::load(span.add(low)), V::load(span.add(high))) };
        let low = low.shift([4 * (quarter / 2) as i32; 2]).and(NIBBLES);
        low.or(high.shift([2 * quarter as i32 - 4; 2]).and(0x3030_3030))
    }

    #[inline(always)]
    unsafe fn header<V: Vector>(spans: [*const u8; 4]) -> Header<V> {
        // SAFETY: the caller's promise.
        let (unit, rows) = unsafe {
            (
                float16s(spans, [208; 2]),
                four!(r => halves::<V>(spans[r], 192, 192).add_to_bytes(128)),
            )
        };
        let [a, b, c, d] = V::transpose(rows);
        [a, b, c, d, unit, unit]
    }

    #[inline(always)]
    fn scales<V: Vector>(header: &Header<V>, pair: usize) -> [V; 2] {
        let signed = bytes_of_pair(header[pair / 2], pair).add(V::splat(-128i32 as u32));
        [signed.to_float().float_mul(header[4]); 2]
    }
}

/// Rows of blocks, for a kernel.
#[derive(Clone, Copy)]
pub struct Rows {
    pub first: *const u8,
    pub stride: isize,
    /// At least 1.
    pub count: usize,
    /// In each row.
    pub blocks: usize,
}

/// Room for four spans of two blocks, which starts as zeros.
pub type Padding = [[u8; 2 * Q8_0::BLOCK_BYTES]; 4];
pub const PADDING: Padding = [[0; 2 * Q8_0::BLOCK_BYTES]; 4];

impl Rows {
    /// Four rows from `start` on. The last row stands in for any that are missing.
    #[inline(always)]
    pub fn four(&self, start: usize) -> [*const u8; 4] {
        four!(r => self.first.wrapping_offset((start + r).min(self.count - 1) as isize * self.stride))
    }
}

/// Copies of the blocks, each as a span whose other block is zero.
///
/// # Safety
/// A block is readable at each.
#[inline(always)]
pub unsafe fn padded<L: Layout>(blocks: [*const u8; 4], padding: &mut Padding) -> [*const u8; 4] {
    four!(r => {
        let span = &mut padding[r];
        // SAFETY: the caller's promise.
        span[..L::BLOCK_BYTES].copy_from_slice(unsafe { std::slice::from_raw_parts(blocks[r], L::BLOCK_BYTES) });
        span.as_ptr()
    })
}

//! The kernels of each instruction set, and the choice among them.

use std::sync::OnceLock;

use tandem_simd::Isa;

use crate::activations::{self, Rounding};
use crate::integers::{self, RUN, STRIP, Strip};
use crate::layouts::{self, Rows};
use crate::packed::{Packed, Rounded};
use crate::panel::{self, Lanes, Tiles};
use crate::vector::{self, Vector};
use crate::{Format, row};

/// The kernels for one format.
pub struct Kernels {
    pub format: Format,
    pub rounding: Rounding,
    /// Without and with the rows' squared lengths.
    pub dots: [unsafe fn(Rows, *const u32, *mut f32, *mut f32); 2],
    pub spread: unsafe fn(Rows, *mut Lanes),
    pub multiply: unsafe fn(&Tiles),
    /// The rows of a panel, and its vectors for each group.
    pub panel_rows: usize,
    pub group_vectors: usize,
}

/// The kernels of one instruction set, in the order of [`Format`].
pub struct Set {
    pub kernels: [Kernels; 6],
    is_sound: [OnceLock<bool>; 6],
    bytes: Bytes,
    are_bytes_sound: OnceLock<bool>,
}

/// The kernel for int8 matrices.
type Bytes = unsafe fn(&Strip<'_>, &mut [Lanes]);

macro_rules! set {
    ($name:ident, $vector:ty $(, $features:literal)?) => {
        static $name: Set = {
            $(#[target_feature(enable = $features)])?
            unsafe fn round<const GROUP: usize>(offsets: [i32; 2], row: &[f32], words: &mut [u32]) {
                activations::round::<$vector, GROUP>(offsets, row, words)
            }

            $(#[target_feature(enable = $features)])?
            unsafe fn dots<L: Layout, const SQUARES: bool>(
                rows: Rows,
                x: *const u32,
                dots: *mut f32,
                squares: *mut f32,
            ) {
                // SAFETY: the caller's promise.
                unsafe { row::dots::<$vector, L, SQUARES>(rows, x, dots, squares) }
            }

            $(#[target_feature(enable = $features)])?
            unsafe fn spread<L: Layout>(rows: Rows, to: *mut Lanes) {
                // SAFETY: the caller's promise.
                unsafe { panel::spread::<$vector, L>(rows, to) }
            }

            $(#[target_feature(enable = $features)])?
            unsafe fn multiply<const GROUP: usize, const MINIMUMS: bool, const WIDE: bool>(tiles: &Tiles) {
                // SAFETY: the caller's promise.
                unsafe { panel::multiply::<$vector, GROUP, MINIMUMS, WIDE>(tiles) }
            }

            $(#[target_feature(enable = $features)])?
            unsafe fn bytes(strip: &Strip<'_>, panel: &mut [Lanes]) {
                // SAFETY: the caller's promise.
                unsafe { integers::strip::<$vector>(strip, panel) }
            }

            use layouts::*;
            let kernels = set!(@ $vector; Q8_0, Q4_0, Q5_0, Affine<false>, Affine<true>, Q6K);
            Set { kernels, is_sound: [const { OnceLock::new() }; 6], bytes, are_bytes_sound: OnceLock::new() }
        };
    };
    (@ $vector:ty; $($layout:ty),+) => {
        [$({
            type L = $layout;
            let is_split = panel::splits(L::IS_WIDE, <$vector>::DOT);
            let short_offset = if is_split { L::OFFSET >> 4 } else { L::OFFSET };
            Kernels {
                format: L::FORMAT,
                rounding: Rounding {
                    group: L::GROUP,
                    offsets: [offset::<L>(<$vector>::DOT) as i32, short_offset as i32],
                    kernel: round::<{ L::GROUP }>,
                },
                dots: [dots::<L, false>, dots::<L, true>],
                spread: spread::<L>,
                multiply: multiply::<{ L::GROUP }, { L::HAS_MINIMUMS }, { L::IS_WIDE }>,
                panel_rows: if is_split { 8 } else { 16 },
                group_vectors: panel::group_vectors(L::GROUP, L::HAS_MINIMUMS),
            }
        }),+]
    };
}

set!(PLAIN, vector::plain::Plain);
#[cfg(target_arch = "x86_64")]
set!(AVX2, vector::x86::Ymm<{ vector::x86::AVX2 }>, "avx2,fma,f16c");
#[cfg(target_arch = "x86_64")]
set!(AVX_VNNI, vector::x86::Ymm<{ vector::x86::AVX_VNNI }>, "avx2,fma,f16c,avxvnni");
#[cfg(target_arch = "x86_64")]
set!(AVX512_VNNI, vector::x86::Ymm<{ vector::x86::AVX512_VNNI }>, "avx512vl,avx512bw,avx512vnni");
#[cfg(target_arch = "aarch64")]
set!(NEON, vector::neon::Neon<false>, "neon");
#[cfg(target_arch = "aarch64")]
set!(NEON_DOT, vector::neon::Neon<true>, "neon,dotprod");

/// The sets that this CPU has and the chosen instruction set allows, best first.
pub fn available() -> impl Iterator<Item = &'static Set> {
    let _isa = Isa::current();
    #[cfg(target_arch = "x86_64")]
    let sets = {
        use std::arch::is_x86_feature_detected as has;
        let has_avx2 = matches!(_isa, Isa::Avx2 | Isa::Avx512) && has!("f16c");
        [
            (&AVX512_VNNI, has_avx2 && _isa == Isa::Avx512 && has!("avx512vnni")),
            (&AVX_VNNI, has_avx2 && has!("avxvnni")),
            (&AVX2, has_avx2),
        ]
    };
    #[cfg(target_arch = "aarch64")]
    let sets = [
        (&NEON_DOT, _isa == Isa::Neon && std::arch::is_aarch64_feature_detected!("dotprod")),
        (&NEON, _isa == Isa::Neon),
    ];
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let sets: [(&Set, bool); 0] = [];
    sets.into_iter().filter_map(|(set, is_there)| is_there.then_some(set)).chain([&PLAIN])
}

impl Set {
    /// The best kernel for int8 that gives the right sums, which is checked at its first use.
    pub fn for_bytes(helpers: bool) -> Bytes {
        let is_sound =
            |set: &&Set| helpers && *set.are_bytes_sound.get_or_init(|| set.multiplies_bytes());
        available().find(is_sound).unwrap_or(&PLAIN).bytes
    }

    #[cold]
    pub fn multiplies_bytes(&self) -> bool {
        let (count, width, depth) = (panel::TILE + 1, STRIP - 3, 2 * RUN);
        // The first line has the largest products.
        let byte = |i: usize| if i < depth { -128 } else { (i * i / 7) as i8 };
        let columns: Vec<i8> = (0..width * depth).map(byte).collect();
        let (rows, mut out) = (&columns[..count * depth], vec![0; count * width]);
        let sums: Vec<i32> =
            rows.chunks(depth).map(|row| row.iter().map(|&x| i32::from(x)).sum()).collect();
        let strip =
            Strip { rows, sums: &sums, columns: &columns, depth, out: (out.as_mut_ptr(), width) };
        // SAFETY: the set suits the CPU, and the results have room.
        unsafe { (self.bytes)(&strip, &mut vec![[0; 8]; depth / 2]) };
        let term = |at: usize, i: usize| {
            i32::from(byte(at / width * depth + i)) * i32::from(byte(at % width * depth + i))
        };
        out.iter().enumerate().all(|(at, &sum)| sum == (0..depth).map(|i| term(at, i)).sum())
    }
}

impl Kernels {
    /// The best kernels that agree with the plain ones, which is checked at their first use.
    pub fn of(format: Format, helpers: bool) -> &'static Self {
        let (index, plain) = (format as usize, &PLAIN.kernels[format as usize]);
        let is_sound = |set: &&'static Set| {
            helpers && *set.is_sound[index].get_or_init(|| set.kernels[index].agrees_with(plain))
        };
        available().find(is_sound).map_or(plain, |set| &set.kernels[index])
    }

    pub fn agrees_with(&'static self, other: &'static Self) -> bool {
        let (ours, theirs) = (self.sample(), other.sample());
        ours.iter().zip(&theirs).all(|(ours, theirs)| {
            let bound = 1e-5 * theirs.iter().fold(0f32, |most, value| most.max(value.abs()));
            ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= bound)
        })
    }

    /// What each kernel gives for fixed data, with every kind of edge.
    #[cold]
    fn sample(&'static self) -> [Vec<f32>; 4] {
        let ((elements, bytes), rows, blocks) = (self.format.block(), 19, 3);
        let (columns, count) = (blocks * elements, panel::TILE + 1);
        // No element is near a tie, which a fused multiplication and addition would round otherwise.
        let code = |i: usize| if i % 16 == 9 { 127.0 } else { (i * i * 7 % 251) as f32 - 125.0 };
        let wave = |i: usize| code(i) * (1 + i / 32 % 3) as f32;
        let floats: Vec<f32> = (0..rows * columns).map(wave).collect();
        let mut weights = vec![0; rows * blocks * bytes];
        crate::pack::pack(self.format, &floats, &mut weights);
        let packed = Packed::over(self, &weights, rows, columns);
        let length = self.rounding.words(columns);
        let mut words = vec![0; count * length];
        for (row, words) in floats[32..].chunks(columns).zip(words.chunks_mut(length)) {
            self.rounding.round(row, words);
        }
        let x = Rounded::over(&packed, &words, count);
        let [mut one, mut dots, mut squares, mut all] =
            [1, 1, 1, count].map(|n| vec![0.0; n * rows]);
        packed.scores(0..rows, x.some_rows(0..1), &mut one, &mut []);
        packed.scores_and_squares(0..rows, x.some_rows(1..2), &mut dots, &mut squares);
        packed.scores(0..rows, x, &mut all, &mut vec![0.0; packed.scratch_length(count)]);
        [one, dots, squares, all]
    }
}

//! A gather of few elements along one axis, with every offset but that axis's listed beforehand.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use smallvec::SmallVec;
use tandem_base::view::StackBuffer;
use tandem_base::{DType, Layout, Order, Width};

/// In elements of the output, or in rows where those are copied whole.
const LARGEST: usize = 128;
/// The adjacent elements that are copied whole.
const SHORTEST_ROW: usize = 16;

type Offsets = SmallVec<[isize; 8]>;
type Run = fn(&Picks, &[u8], &[u8], &mut [u8]) -> Option<()>;

/// What the elements of an index mean.
#[derive(Clone, Copy)]
pub enum Reading {
    /// The flag says whether a negative one counts from the end.
    Positions { from_end: bool },
    /// How often each position repeats.
    Counts,
}

pub struct Picks {
    /// In the table, of the axes before the one that is picked from, and of those after it.
    outer: Offsets,
    inner: Offsets,
    /// How many adjacent elements each of `inner` stands for.
    row: usize,
    size: i64,
    stride: isize,
    /// Of each element of the index, in C order.
    entries: Offsets,
    reading: Reading,
    /// How many positions the output has room for.
    count: usize,
    run: Run,
}

impl Picks {
    /// For a C-ordered output of `length` elements, if they are few. No operand is empty.
    pub fn new(
        (dtype, table): (DType, &Layout),
        axis: usize,
        (index_type, index): (DType, &Layout),
        reading: Reading,
        length: usize,
    ) -> Option<Self> {
        fn by_width<I: Pod + Into<i64>>(width: Width) -> Run {
            match width {
                Width::One => Picks::run_as::<u8, I>,
                Width::Two => Picks::run_as::<u16, I>,
                Width::Four => Picks::run_as::<u32, I>,
                Width::Eight => Picks::run_as::<u64, I>,
                Width::Sixteen => Picks::run_as::<[u64; 2], I>,
            }
        }
        let mut inner = Layout { offset: 0, ..table.select(axis + 1..table.rank()) };
        let mut row = 1;
        if inner.length() >= SHORTEST_ROW && inner.is_dense(Order::C) {
            (row, inner) = (inner.length(), Layout::default());
        }
        let length = length / row;
        let run = match index_type {
            _ if length.max(index.length()) > LARGEST => return None,
            DType::I64 => by_width::<i64>(dtype.width()),
            DType::I32 => by_width::<i32>(dtype.width()),
            _ => return None,
        };
        let outer: Offsets = table.select(0..axis).offsets().collect();
        let (inner, entries): (Offsets, _) = (inner.offsets().collect(), index.offsets().collect());
        let (size, stride) = (table.shape[axis] as i64, table.strides[axis]);
        let count = length / (outer.len() * inner.len());
        Some(Self { outer, inner, row, size, stride, entries, reading, count, run })
    }

    /// Takes the memory that the layouts index. If the index is wrong, it writes nothing and says so.
    #[inline]
    pub fn run(&self, table: &[u8], index: &[u8], out: &mut [u8]) -> bool {
        (self.run)(self, table, index, out).is_some()
    }

    fn run_as<T: Pod, I: Pod + Into<i64>>(
        &self,
        table: &[u8],
        index: &[u8],
        out: &mut [u8],
    ) -> Option<()> {
        let mut buffer = StackBuffer::<isize, LARGEST>::new();
        let picks = buffer.filled(self.count, 0);
        self.resolve(cast_slice::<_, I>(index), picks)?;
        let (table, mut out) = (cast_slice::<_, T>(table), cast_slice_mut::<_, T>(out));
        if self.row > 1 {
            let starts = self.outer.iter().flat_map(|start| picks.iter().map(move |at| start + at));
            for (to, start) in out.chunks_exact_mut(self.row).zip(starts) {
                to.copy_from_slice(&table[start as usize..][..self.row]);
            }
            return Some(());
        }
        let mut copy = |start: isize, offsets: &[isize]| {
            for (to, offset) in out.split_off_mut(..offsets.len())?.iter_mut().zip(offsets) {
                *to = table[(start + offset) as usize];
            }
            Some(())
        };
        let inner = &self.inner[..];
        self.outer.iter().try_for_each(|&start| match inner {
            [_] => copy(start, picks),
            _ => picks.iter().try_for_each(|pick| copy(start + pick, inner)),
        })
    }

    /// Fills `picks` with each position's distance from the start of the axis.
    #[inline(always)]
    fn resolve<I: Pod + Into<i64>>(&self, index: &[I], mut picks: &mut [isize]) -> Option<()> {
        let entries = self.entries.iter().map(|&offset| index[offset as usize].into());
        if let Reading::Positions { from_end } = self.reading {
            for (pick, entry) in picks.iter_mut().zip(entries) {
                let position = if from_end && entry < 0 { entry + self.size } else { entry };
                *pick =
                    (0..self.size).contains(&position).then(|| position as isize * self.stride)?;
            }
            return Some(());
        }
        for (count, position) in entries.zip(0..) {
            picks.split_off_mut(..usize::try_from(count).ok()?)?.fill(position * self.stride);
        }
        picks.is_empty().then_some(())
    }
}

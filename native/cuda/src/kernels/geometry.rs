//! Chooses how the threads of a kernel share lines. `shares.cu` says what the terms mean.

use super::job::WARP;
use super::replay::WIDEST_PACK;
use crate::launch::BLOCK;

/// The groups of lines that may each be split among blocks, at most.
pub const MOST_SPLIT_GROUPS: usize = 1024;
/// The bytes that memory moves at once.
const SECTOR: usize = 32;

/// What a kernel does with a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// Adds it up, in any order. A `lean` kernel has registers for the totals of 8 lines.
    Reduce {
        lean: bool,
    },
    /// Adds it up and then writes a line, from registers if it fits them. A `lean` kernel has
    /// enough of those in a block of 1,024 threads.
    Rewrite {
        lean: bool,
    },
    Scan,
    /// As `Scan`, but one element after another.
    ScanInOrder,
}

/// The lines of one launch.
#[derive(Clone, Copy)]
pub struct Problem {
    pub pass: Pass,
    pub count: usize,
    pub length: usize,
    /// If lines are nearer in memory than a line's elements, how many lie side by side.
    pub neighbours: Option<usize>,
    /// The elements of a pack, and the bytes of the widest.
    pub pack: usize,
    pub size: usize,
    /// The inputs that have an element for each position.
    pub streams: usize,
    pub ragged: bool,
    pub processors: usize,
}

#[derive(Clone, Copy)]
pub struct Geometry {
    pub threads: usize,
    pub lanes: usize,
    pub spread: usize,
    pub packs: usize,
    pub lines: usize,
    pub splits: usize,
    /// The tiles of a split.
    pub chunk: usize,
}

impl Problem {
    /// Whether a pack has an element of each of several lines.
    pub fn packs_across(&self) -> bool {
        self.neighbours.is_some() && self.pack > 1
    }

    /// The packs of a line.
    pub fn packs(&self) -> usize {
        if self.packs_across() { self.length } else { self.length / self.pack }
    }

    /// The lines, or the packs of them.
    fn columns(&self) -> usize {
        if self.packs_across() { self.count / self.pack } else { self.count }
    }

    pub fn groups(&self, geometry: &Geometry) -> usize {
        self.count.div_ceil(geometry.threads / geometry.lanes * geometry.lines)
    }

    pub fn tiles(&self, geometry: &Geometry) -> usize {
        self.packs().div_ceil(geometry.lanes * geometry.packs)
    }

    /// Whether dense lines of this length are best staged, since they fill no whole sectors.
    pub fn suits_staging(&self) -> bool {
        let bytes = self.length * self.size;
        (2..=32).contains(&self.length)
            && self.length * self.streams <= 64
            && bytes != WIDEST_PACK
            && !bytes.is_multiple_of(SECTOR)
    }

    pub fn staged(&self) -> Geometry {
        let lines = (16 / (self.length * self.streams)).max(1);
        Geometry { lines, ..self.unsplit(128, 1, 1, self.length) }
    }

    /// For the one kernel that serves every small shape.
    pub fn small(&self) -> Geometry {
        const PACKS: usize = 8;
        let spread = self.neighbours.map_or(1, |width| width.next_power_of_two().min(WARP));
        let most = if self.pass == Pass::ScanInOrder { WARP } else { BLOCK } / spread;
        let lanes = self.lanes_for(PACKS).min(most);
        self.split(self.unsplit(BLOCK, lanes, spread, PACKS))
    }

    /// For a kernel that is compiled for it.
    pub fn large(&self) -> Geometry {
        let held = if let Pass::Rewrite { lean } = self.pass { self.held(lean) } else { None };
        let mut geometry = held.unwrap_or_else(|| match (self.pass, self.neighbours) {
            (Pass::ScanInOrder, _) => self.in_order(),
            (_, Some(width)) => self.streamed_across(width),
            (_, None) => self.streamed_along(),
        });
        // Tiles of equal size leave the fewest items empty.
        let tiles = self.tiles(&geometry);
        geometry.packs = self.packs().div_ceil(geometry.lanes * tiles);
        if tiles == 1 && geometry.lanes <= WARP && !self.ragged && !self.packs_across() {
            geometry.lines = (self.wanted_packs() / geometry.packs).clamp(1, 4);
        }
        if held.is_some() { self.with_one_split(geometry) } else { self.split(geometry) }
    }

    /// Those of a thread, which keep enough loads in flight and leave room for many threads.
    fn wanted_packs(&self) -> usize {
        let is_scan = matches!(self.pass, Pass::Scan | Pass::ScanInOrder);
        let items = match (self.pack, self.size) {
            (1, _) => 16,
            (_, 8) if self.packs_across() => 16,
            (_, 8) => 8,
            _ if is_scan => 16,
            (_, 4) if !self.packs_across() || !matches!(self.pass, Pass::Rewrite { .. }) => 16,
            _ => 32,
        };
        (items / self.pack).div_ceil(self.streams).clamp(1, 16)
    }

    /// The lanes that take a line in one tile.
    fn lanes_for(&self, packs: usize) -> usize {
        self.packs().div_ceil(packs).next_power_of_two()
    }

    /// Along a line: enough to fill a sector, or to take both ends of a ragged line.
    fn fewest_lanes(&self) -> usize {
        if self.ragged {
            return 2 * self.pack;
        }
        (SECTOR / (self.pack * self.size)).min(8).min(1 << self.packs().ilog2())
    }

    fn unsplit(&self, threads: usize, lanes: usize, spread: usize, packs: usize) -> Geometry {
        let lines = if self.packs_across() { self.pack } else { 1 };
        let spread = if lanes == 1 { 1 } else { spread };
        self.with_one_split(Geometry { threads, lanes, spread, packs, lines, splits: 1, chunk: 0 })
    }

    fn with_one_split(&self, geometry: Geometry) -> Geometry {
        Geometry { splits: 1, chunk: self.tiles(&geometry), ..geometry }
    }

    /// A block holds all of a line in its registers, or enough for the rest to stay in the cache.
    fn held(&self, lean: bool) -> Option<Geometry> {
        let values = if self.size == 8 { 16 } else { 32 } / self.streams;
        let (wanted, most) = (self.wanted_packs(), (values / self.pack).max(1));
        let geometry = if let Some(width) = self.neighbours {
            let (lanes, most) = (self.lanes_for(wanted.min(most)), wanted.min(most));
            let narrowest = 2 * SECTOR / (self.pack * self.size);
            let spread = self.spread_for(width).min((512 / lanes).max(narrowest));
            let lanes = lanes.min(512 / spread);
            self.unsplit((lanes * spread).max(128), lanes, spread, most)
        } else {
            // A team within a warp needs no barrier, and two blocks overlap where one does not.
            let limit = [WARP, 512].into_iter().find(|lanes| self.packs() <= lanes * most);
            // With two inputs there are more totals, which a thread should have many elements for.
            let lanes = self
                .lanes_for(if self.streams > 1 { most } else { wanted.min(most) })
                .clamp(self.fewest_lanes(), limit.unwrap_or(if lean { 1024 } else { 512 }));
            self.unsplit(lanes.max(128), lanes, 1, most)
        };
        let fills_device = self.groups(&geometry) >= self.processors;
        (self.tiles(&geometry) <= if fills_device { 8 } else { 1 }).then_some(geometry)
    }

    fn spread_for(&self, width: usize) -> usize {
        (width / self.pack).next_power_of_two().min(WARP)
    }

    /// Those of a block, of which there are this many before any split. A scan splits less readily.
    fn threads_for(&self, blocks: usize) -> usize {
        if self.pass == Pass::Scan && blocks < 2 * self.processors { 2 * BLOCK } else { BLOCK }
    }

    fn streamed_along(&self) -> Geometry {
        let packs = self.wanted_packs();
        let threads = self.threads_for(self.count);
        let mut lanes = self.lanes_for(packs).clamp(self.fewest_lanes(), threads);
        // With lines to spare, a thread takes several tiles before its team must meet.
        while lanes > WARP
            && self.packs() < 4 * packs * lanes
            && self.count * lanes >= 2 * 2048 * self.processors
        {
            lanes /= 2;
        }
        self.unsplit(threads, lanes, 1, packs)
    }

    fn streamed_across(&self, width: usize) -> Geometry {
        let (packs, columns) = (self.wanted_packs(), self.columns());
        if columns >= 1024 * self.processors {
            return self.unsplit(BLOCK, 1, 1, packs);
        }
        // Narrow strips make more blocks without splits, and more lanes to merge those there are.
        let (mut spread, lanes) = (self.spread_for(width), self.lanes_for(packs));
        while spread * self.pack * self.size > 4 * SECTOR
            && spread * lanes > BLOCK
            && columns / spread < 4 * self.processors
        {
            spread /= 2;
        }
        let threads =
            if spread * lanes > BLOCK { self.threads_for(columns / spread) } else { BLOCK };
        self.unsplit(threads, lanes.min(threads / spread), spread, packs)
    }

    /// Only loads can overlap here, so the fewer the lines, the more lanes load for each.
    fn in_order(&self) -> Geometry {
        let packs = self.wanted_packs();
        let lanes =
            (256 * self.processors / self.columns()).next_power_of_two().min(self.lanes_for(packs));
        let Some(width) = self.neighbours else {
            return self.unsplit(2 * WARP, lanes.max(self.fewest_lanes()).min(WARP), 1, packs);
        };
        let lanes = lanes.min(WARP / self.spread_for(width).min(4));
        self.unsplit(2 * WARP, lanes, self.spread_for(width).min(WARP / lanes), packs)
    }

    /// Cuts long lines among blocks, if they are too few to keep the device busy.
    fn split(&self, geometry: Geometry) -> Geometry {
        let (groups, tiles) = (self.groups(&geometry), self.tiles(&geometry));
        let blocks = self.processors * if self.neighbours.is_some() { 4 } else { 8 };
        let chunk = match self.pass {
            _ if tiles <= 4 || groups > MOST_SPLIT_GROUPS => tiles,
            Pass::Scan if 4 * groups < 3 * self.processors && geometry.lanes >= 8 => 1,
            Pass::Scan | Pass::ScanInOrder => tiles,
            _ => tiles.div_ceil((blocks / groups).max(1)).max(2),
        };
        Geometry { splits: tiles.div_ceil(chunk.max(1)).max(1), chunk, ..geometry }
    }
}

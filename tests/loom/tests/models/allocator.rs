//! Memory that one thread takes and another gives back.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::sync::Arc;

use tandem_base::DType;
use tandem_loom_memory::{
    Access, Blank, Block, Budget, Device, InteropDataBuffer, Pool, Space, counters, limit,
};
use tandem_loom_slots::{Mark, Table, ThreadLock};
use tandem_loom_std::model::{explore, race};

use crate::{block, without_leaks};

/// For a thread's own cache, and for the shared one.
const SMALL: usize = 64;
const LARGE: usize = 96 << 10;

/// A block that the first thread made, and those that the racing threads end up with.
struct Blocks {
    bytes: usize,
    given: Cell<Option<Block>>,
    kept: RefCell<Vec<Block>>,
}

impl Blocks {
    fn new(bytes: usize) -> Self {
        Self { bytes, given: Some(block(bytes)).into(), kept: RefCell::default() }
    }

    fn free(&self) {
        drop(self.given.take());
    }

    fn allocate(&self) {
        let block = Block::allocate(Space::Host, self.bytes, None);
        self.kept.borrow_mut().extend(block);
    }

    fn free_and_allocate(&self) {
        self.free();
        self.allocate();
    }

    fn assert_keeps(&self, count: usize) {
        let addresses: HashSet<_> = self.kept.borrow().iter().map(Block::address).collect();
        let in_use = Pool::of(Space::Host).info().iter().map(|row| row.in_use).sum();
        assert_eq!([addresses.len(), in_use], [count; 2]);
        assert_eq!(counters::stats().live_bytes, count * self.bytes);
    }
}

#[test]
fn a_freed_block_has_one_next_owner() {
    fn model(bytes: usize) {
        let twice = |blocks: &Blocks| (0..2).for_each(|_| blocks.allocate());
        let threads = [Blocks::free_and_allocate, twice];
        without_leaks(|| race(Blocks::new(bytes), threads).assert_keeps(3));
    }
    explore(|| model(SMALL));
    explore(|| model(LARGE));
}

#[test]
fn emptying_the_caches_loses_no_block() {
    fn model(bytes: usize) {
        let threads = [Blocks::free_and_allocate, |_: &Blocks| Pool::release_all()];
        without_leaks(|| race(Blocks::new(bytes), threads).assert_keeps(1));
    }
    explore(|| model(SMALL));
    explore(|| model(LARGE));
}

#[test]
fn two_threads_do_not_share_the_last_room_under_the_limit() {
    explore(|| {
        without_leaks(|| {
            let blocks = Blocks::new(LARGE);
            limit::set(2 * limit::taken());
            limit::set_threshold(1.0).unwrap();
            let blocks = race(blocks, [Blocks::allocate, Blocks::allocate]);
            blocks.free();
            blocks.assert_keeps(1);
        });
    });
}

#[test]
fn a_budget_is_never_passed_and_gets_everything_back() {
    type Shared = (Arc<Budget>, RefCell<Vec<Block>>);
    fn allocate((budget, kept): &Shared) {
        let block = Block::allocate(Space::Host, SMALL, Some(budget));
        kept.borrow_mut().extend(block);
    }
    explore(|| {
        without_leaks(|| {
            let parent = Budget::new("parent".into(), SMALL, None);
            let child = Budget::new("child".into(), 2 * SMALL, Some(parent.clone()));
            let (child, kept) = race((child, RefCell::default()), [allocate, allocate]);
            assert_eq!(kept.take().len(), 1);
            assert_eq!((child.used(), parent.used(), parent.peak()), (0, 0, SMALL));
        });
    });
}

/// The housekeeping thread empties the caches at any time, and a user's counters must not show it.
#[test]
fn dropping_a_spare_never_moves_the_counters() {
    fn count(_: &()) {
        let stats = counters::stats();
        assert_eq!((stats.live_buffers, stats.live_bytes), (0, 0));
    }
    explore(|| {
        without_leaks(|| {
            let result = Blank::new(None, DType::U8, 4).unwrap().finish(Mark::NONE);
            assert!(InteropDataBuffer::retire(&ThreadLock::take(), result).is_none());
            race((), [count, |_| Pool::release_idle()]);
        });
    });
}

/// The way of a small result: closed on one thread while another reads it or counts.
#[test]
fn a_small_result_is_reused_only_after_its_last_reader() {
    type Shared = (Box<Table<Arc<InteropDataBuffer>>>, i64);
    fn small(table: &Table<Arc<InteropDataBuffer>>, value: u8) -> i64 {
        let spare = Blank::spare(&ThreadLock::take(), DType::U8, 4);
        let mut blank = spare.unwrap_or_else(|| Blank::new(None, DType::U8, 4).unwrap());
        blank.bytes_mut().fill(value);
        table.insert_at(&ThreadLock::take(), 0, |mark| blank.finish(mark)).unwrap()
    }
    fn close_and_compute((table, handle): &Shared) {
        table.remove(*handle, InteropDataBuffer::retire).unwrap();
        table.remove(small(table, 2), InteropDataBuffer::retire).unwrap();
    }
    fn read_slowly(bytes: &[u8]) {
        loom::thread::yield_now();
        assert_eq!(bytes, [1; 4]);
    }
    fn read((table, handle): &Shared) {
        if let Ok(buffer) = table.pin(*handle) {
            read_slowly(buffer.claim(Device::Cpu, Access::Read).unwrap().bytes(0, 4).unwrap());
        }
    }
    fn borrow((table, handle): &Shared) {
        let mark = Mark::of(*handle);
        let lock = ThreadLock::watching(Mark::NONE, [mark, Mark::NONE]);
        if let Some(buffer) = table.borrow(&lock, *handle) {
            read_slowly(buffer.borrow(&lock, mark, 0, 4).unwrap());
        }
    }
    fn model(other: fn(&Shared)) {
        without_leaks(|| {
            let table = Box::new(Table::new(1, "buffer"));
            let handle = small(&table, 1);
            race((table, handle), [close_and_compute, other]);
        });
    }
    explore(|| model(read));
    explore(|| model(borrow));
    explore(|| model(|_| Pool::release_all()));
}

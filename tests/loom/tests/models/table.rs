//! Handles: pin, close, and the reuse of a slot.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use loom::cell::UnsafeCell;
use tandem_loom_slots::{Mark, Shards, Table, ThreadLock};
use tandem_loom_std::model::{explore, race};
use tandem_loom_std::sync::atomic::AtomicU64;

use crate::{Watched, Witness};

struct Open {
    table: Box<Table<Watched>>,
    handle: i64,
    witness: Witness,
    closes: Cell<u32>,
}

impl Open {
    fn new() -> Self {
        let (table, value) = (Box::new(Table::new(1, "thing")), Watched::new(7));
        let witness = value.0.clone();
        Self { handle: table.insert(value).unwrap(), table, witness, closes: Cell::new(0) }
    }

    fn read(&self) {
        if let Ok(pinned) = self.table.pin(self.handle) {
            assert_eq!(pinned.0.read(), 7);
        }
    }

    fn borrow(&self) {
        self.borrow_under(ThreadLock::watching(Mark::NONE, [Mark::of(self.handle), Mark::NONE]));
    }

    fn borrow_under(&self, lock: ThreadLock) {
        if let Some(value) = self.table.borrow(&lock, self.handle) {
            loom::thread::yield_now();
            assert_eq!(value.0.read(), 7);
        }
    }

    fn close(&self) {
        let closed = self.table.close(self.handle).is_ok();
        self.closes.update(|closes| closes + u32::from(closed));
    }

    fn assert_ended_once(&self) {
        assert_eq!((self.closes.get(), self.witness.drops.get()), (1, 1));
        assert!(self.table.pin(self.handle).is_err());
    }
}

#[test]
fn the_last_of_two_pins_and_a_close_drops_the_value() {
    explore(|| race(Open::new(), [Open::read, Open::read, Open::close]).assert_ended_once());
}

#[test]
fn a_value_outlasts_every_borrow_of_it() {
    fn borrow_twice(open: &Open) {
        open.borrow();
        open.borrow();
    }
    explore(|| race(Open::new(), [borrow_twice, Open::close]).assert_ended_once());
    explore(|| race(Open::new(), [Open::borrow, Open::read, Open::close]).assert_ended_once());
}

#[test]
fn a_value_outlasts_a_lock_that_names_no_handle() {
    fn borrow_twice(open: &Open) {
        (0..2).for_each(|_| open.borrow_under(ThreadLock::watching_all(false)));
    }
    explore(|| race(Open::new(), [borrow_twice, Open::close]).assert_ended_once());
}

#[test]
fn one_of_two_closes_succeeds() {
    explore(|| race(Open::new(), [Open::close, Open::close, Open::read]).assert_ended_once());
}

#[test]
fn a_stale_handle_never_reaches_the_next_value_of_its_slot() {
    fn replace(open: &Open) {
        open.close();
        open.table.insert(Watched::new(8)).unwrap();
    }
    fn model(other: fn(&Open)) {
        let open = race(Open::new(), [replace, other]);
        open.assert_ended_once();
        assert_eq!(open.table.handles().count(), 1);
    }
    explore(|| model(Open::read));
    explore(|| model(Open::borrow));
}

/// Java may pass a handle to another thread through a plain field.
#[test]
fn a_handle_that_arrives_without_order_has_a_whole_value() {
    type Shared = (Box<Table<Watched>>, AtomicU64);
    fn publish((table, field): &Shared) {
        let lock = ThreadLock::take();
        field.store(table.insert_at(&lock, 0, |_| Watched::new(7)).unwrap() as u64, Relaxed);
    }
    fn read((table, field): &Shared) {
        if let Ok(pinned) = table.pin(field.load(Relaxed) as i64) {
            assert_eq!(pinned.0.read(), 7);
        }
    }
    explore(|| drop(race((Box::new(Table::new(1, "thing")), 0.into()), [read, publish])));
}

#[test]
fn a_shard_has_one_visitor_at_a_time() {
    type Counts = Box<Shards<UnsafeCell<u32>>>;
    fn add(count: &mut UnsafeCell<u32>) {
        // SAFETY: loom checks that no other access races with it.
        count.with_mut(|count| unsafe { *count += 1 });
    }
    fn add_twice(counts: &Counts) {
        counts.with(add);
        counts.with(add);
    }
    explore(|| {
        let counts: Counts = race(
            Box::new(Shards::new()),
            [add_twice, |counts| counts.each(|count| count.with(|_| ()))],
        );
        let mut total = 0;
        counts.each(|count| total += std::mem::take(count).into_inner());
        assert_eq!(total, 2);
    });
}

//! Races of the shipped handle table, ticks and allocator, in every order that loom finds.

mod allocator;
mod table;
mod ticks;

use std::cell::Cell;
use std::rc::Rc;

use tandem_loom_memory::{Block, Device, Pool, Space, counters, limit};

const DEVICE: Device = Device::Virtual(0);

/// A value for which loom reports a use that is not ordered between its making and its drop.
struct Watched(Witness);

// SAFETY: loom's threads are all one thread of the system.
unsafe impl Send for Watched {}
// SAFETY: as above.
unsafe impl Sync for Watched {}

/// What a thread sees of a [`Watched`], even after its drop.
#[derive(Clone)]
struct Witness {
    number: Rc<loom::cell::UnsafeCell<u32>>,
    drops: Rc<Cell<u32>>,
}

impl Watched {
    fn new(number: u32) -> Self {
        Self(Witness { number: Rc::new(number.into()), drops: Rc::default() })
    }
}

impl Witness {
    fn read(&self) -> u32 {
        assert_eq!(self.drops.get(), 0, "it is used after its drop");
        // SAFETY: loom checks that no write races with it.
        self.number.with(|number| unsafe { *number })
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.0.number.with_mut(|_| self.0.drops.update(|drops| drops + 1));
        }
    }
}

/// Runs `model`, and checks that it leaves nothing counted, cached or taken from the system.
fn without_leaks(model: impl FnOnce()) {
    // Pools are made on first use, and every execution must take the same steps.
    for space in [Space::Host, DEVICE.space()] {
        Pool::of(space);
    }
    model();
    let stats = counters::stats();
    assert_eq!((stats.live_buffers, stats.live_bytes, stats.pending_bytes), (0, 0, 0));
    assert!(Pool::all().flat_map(Pool::info).all(|row| row.in_use == 0));
    // The limit of 0 empties the caches, and `release_all` would also walk the C heap.
    limit::set(0);
    assert_eq!(limit::taken(), 0);
}

fn block(bytes: usize) -> Block {
    Block::allocate(Space::Host, bytes, None).unwrap()
}

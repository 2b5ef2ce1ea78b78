//! The figures behind `MemoryStats`. They are exact whenever no call is in flight.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use tandem_slots::{Shards, ThreadLock};

use crate::buffer::spare::Spares;
use crate::events::{self, Kind};
use crate::{Device, Side, Space};

/// A thread publishes its live bytes in steps this large, which bounds the error of the peak.
const BATCH: isize = 256 << 10;

/// The spares lie here so that taking one and counting it touch one cache line.
#[derive(Default)]
struct Unpublished {
    bytes: isize,
    buffers: isize,
    spares: Spares,
}

impl Unpublished {
    #[inline(always)]
    fn add(&mut self, bytes: isize) {
        self.bytes += bytes;
        if !(-BATCH..=BATCH).contains(&self.bytes) {
            LIVE.fetch_add(std::mem::take(&mut self.bytes), Relaxed);
        }
    }

    #[inline(always)]
    fn raise_peak(&self) {
        let live = LIVE.load(Relaxed) + self.bytes;
        if live > PEAK.load(Relaxed) {
            PEAK.fetch_max(live, Relaxed);
        }
    }
}

static SHARDS: Shards<Unpublished> = Shards::new();
static LIVE: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);
pub(crate) static PENDING: AtomicUsize = AtomicUsize::new(0);
/// Count and bytes of the copies to each side.
static COPIES: [[AtomicUsize; 2]; 2] = [const { [const { AtomicUsize::new(0) }; 2] }; 2];
static CONSTANT: LazyLock<Mutex<HashMap<Device, isize>>> = LazyLock::new(Mutex::default);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stats {
    pub live_buffers: usize,
    pub live_bytes: usize,
    pub pending_bytes: usize,
    pub peak_bytes: usize,
    /// Count and bytes.
    pub to_device: [usize; 2],
    /// Count and bytes.
    pub to_host: [usize; 2],
}

pub fn stats() -> Stats {
    let mut buffers = 0;
    SHARDS.each(|shard| {
        if shard.bytes != 0 {
            LIVE.fetch_add(std::mem::take(&mut shard.bytes), Relaxed);
        }
        buffers += shard.buffers;
    });
    let live = LIVE.load(Relaxed).max(0);
    let copies = |side: Side| COPIES[side as usize].each_ref().map(|count| count.load(Relaxed));
    Stats {
        live_buffers: buffers.max(0) as usize,
        live_bytes: live as usize,
        pending_bytes: PENDING.load(Relaxed),
        peak_bytes: PEAK.fetch_max(live, Relaxed).max(live) as usize,
        to_device: copies(Side::Special),
        to_host: copies(Side::Primary),
    }
}

/// Starts the peak again from what is live now.
pub fn reset_peak() {
    PEAK.store(stats().live_bytes as isize, Relaxed);
}

pub(crate) fn reset() {
    reset_peak();
    COPIES.iter().flatten().for_each(|count| count.store(0, Relaxed));
}

pub fn constant_bytes(device: Device) -> usize {
    CONSTANT.lock().get(&device).map_or(0, |&bytes| bytes as usize)
}

pub(crate) fn add_constant(device: Device, bytes: isize) {
    *CONSTANT.lock().entry(device).or_default() += bytes;
}

#[inline]
pub(crate) fn add_buffers(buffers: isize) {
    SHARDS.with(|shard| shard.buffers += buffers);
}

#[inline]
pub(crate) fn add_live(bytes: isize) {
    SHARDS.with(|shard| {
        shard.add(bytes);
        if bytes > 0 {
            shard.raise_peak();
        }
    });
}

/// Counts the spare that `take` finds, if any, as a live buffer of `bytes` again.
#[inline(always)]
pub(crate) fn take_spare<T>(
    lock: &ThreadLock,
    bytes: usize,
    take: impl FnOnce(&mut Spares) -> Option<T>,
) -> Option<T> {
    SHARDS.at(
        lock,
        #[inline(always)]
        |shard| {
            let spare = take(&mut shard.spares)?;
            shard.buffers += 1;
            shard.add(bytes as isize);
            shard.raise_peak();
            Some(spare)
        },
    )
}

/// Takes a buffer of `bytes`, which `put` makes a spare, off the counters.
#[inline(always)]
pub(crate) fn put_spare<T>(
    lock: &ThreadLock,
    bytes: usize,
    put: impl FnOnce(&mut Spares) -> T,
) -> T {
    SHARDS.at(
        lock,
        #[inline(always)]
        |shard| {
            shard.buffers -= 1;
            shard.add(-(bytes as isize));
            put(&mut shard.spares)
        },
    )
}

pub(crate) fn visit_spares(mut visit: impl FnMut(&mut Spares)) {
    SHARDS.each(|shard| visit(&mut shard.spares));
}

/// Counts a copy that leaves or enters the host.
pub(crate) fn add_copy(from: Space, to: Space, bytes: usize) {
    let side = Side::of(to.device());
    if side != Side::of(from.device()) {
        COPIES[side as usize][0].fetch_add(1, Relaxed);
        COPIES[side as usize][1].fetch_add(bytes, Relaxed);
        match side {
            Side::Special => events::report(Kind::ToDevice, to, bytes),
            Side::Primary => events::report(Kind::ToHost, from, bytes),
        }
    }
}

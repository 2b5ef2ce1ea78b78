//! The caching allocator of one space.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use tandem_base::{Result, ensure};
use tandem_slots::Shards;

use crate::buffer::spare;
use crate::cache::{NearCache, Regions, SharedCache};
use crate::limit::Quota;
use crate::provider::{self, Region};
use crate::{ALIGNMENT, Space, gpu, limit};

/// A shared cache holds at most this, and at most a quarter of the limit.
const LARGEST_CACHE: usize = 2 << 30;

static POOLS: [OnceLock<Box<Pool>>; Space::COUNT] = [const { OnceLock::new() }; Space::COUNT];
static STEP: AtomicUsize = AtomicUsize::new(ALIGNMENT);

pub struct Pool {
    space: Space,
    /// In a box of its own, so that it lies on the stack only once while a pool is made.
    near: Box<Shards<NearCache>>,
    shared: Mutex<SharedCache>,
    /// How many regions of each size it holds from the system, in use or cached.
    held: Mutex<BTreeMap<usize, usize>>,
    managed: AtomicBool,
}

/// The regions of one size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolInfo {
    pub size: usize,
    pub in_use: usize,
    pub cached: usize,
}

impl Pool {
    #[inline]
    pub fn of(space: Space) -> &'static Pool {
        POOLS[space.position()].get_or_init(|| {
            Box::new(Pool {
                space,
                near: Box::new(Shards::new()),
                shared: Mutex::default(),
                held: Mutex::default(),
                managed: false.into(),
            })
        })
    }

    pub fn all() -> impl Iterator<Item = &'static Pool> {
        POOLS.iter().filter_map(|pool| pool.get().map(|pool| &**pool))
    }

    pub fn space(&self) -> Space {
        self.space
    }

    /// Requests are rounded up to a multiple of this.
    #[inline]
    pub fn step() -> usize {
        STEP.load(Relaxed)
    }

    pub fn set_step(bytes: i64) -> Result<()> {
        ensure!(bytes > 0, Argument, "the step size must be positive, not {bytes}");
        spare::flush();
        STEP.store(bytes as usize, Relaxed);
        Ok(())
    }

    /// Sends this space's requests to the user's manager, or back to the cache.
    pub fn set_managed(&self, managed: bool) {
        self.managed.store(managed, Relaxed);
    }

    #[inline]
    pub(crate) fn is_managed(&self) -> bool {
        self.managed.load(Relaxed)
    }

    #[inline]
    pub(crate) fn take(&self, bytes: usize) -> Result<Box<Region>> {
        // The default step needs no division.
        let size = match Self::step() {
            ALIGNMENT => bytes.next_multiple_of(ALIGNMENT),
            step => bytes.next_multiple_of(step),
        };
        match self.near.with(|near| near.take(size)) {
            Some(region) => Ok(region),
            None => self.take_shared(size),
        }
    }

    /// As [`Self::take`] in a CUDA space, whose cache may get back blocks of an earlier provider.
    #[cold]
    pub(crate) fn take_provided(&self, bytes: usize) -> Result<Box<Region>> {
        loop {
            let region = self.take(bytes)?;
            if region.provider == gpu::provider_of(self.space).map(|(_, provider)| provider) {
                return Ok(region);
            }
            self.free(vec![region]);
        }
    }

    /// It leaves the spares alone, or two results that round to one size would pass one block back
    /// and forth, and neither would ever be reused whole.
    fn take_shared(&self, size: usize) -> Result<Box<Region>> {
        let cached = self.shared.lock().take(size);
        cached.map_or_else(|| self.take_fresh(size, ALIGNMENT), Ok)
    }

    pub(crate) fn take_fresh(&self, size: usize, alignment: usize) -> Result<Box<Region>> {
        let region = Region::allocate(self.space, size, alignment)?;
        *self.held.lock().entry(size).or_default() += 1;
        Ok(region)
    }

    #[inline]
    pub(crate) fn put(&self, mut region: Box<Region>) {
        region.zeroed = false;
        if let Some(region) = self.near.with(|near| near.put(region)) {
            self.put_shared(region);
        }
    }

    fn put_shared(&self, region: Box<Region>) {
        let quota = Quota::of(self.space.device());
        let capacity = match quota.limit() {
            limit if quota.taken() > limit => 0,
            // Freeing on a GPU waits for its work, so that is left to exhaustion and idleness.
            limit if self.space.gpu().is_some() => limit,
            limit => LARGEST_CACHE.min(limit / 4),
        };
        let evicted = self.shared.lock().put(region, capacity);
        self.free(evicted);
    }

    /// Gives regions back to the system, and says how many bytes that was.
    pub(crate) fn free(&self, regions: Regions) -> usize {
        let mut bytes = 0;
        for region in regions {
            bytes += region.size;
            let mut held = self.held.lock();
            match held.get_mut(&region.size) {
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(held.remove(&region.size)),
            }
        }
        bytes
    }

    /// Its regions by size, smallest first.
    pub fn info(&self) -> Vec<PoolInfo> {
        spare::flush();
        let mut cached = BTreeMap::<usize, usize>::new();
        let mut count = |size| *cached.entry(size).or_default() += 1;
        self.near.each(|near| near.sizes().for_each(&mut count));
        self.shared.lock().sizes().for_each(&mut count);
        let row = |(&size, &held): (&usize, &usize)| {
            let cached = cached.get(&size).map_or(0, |&cached| cached.min(held));
            PoolInfo { size, in_use: held - cached, cached }
        };
        self.held.lock().iter().map(row).collect()
    }

    pub(crate) fn has_shared_cache(&self) -> bool {
        self.shared.lock().bytes() > 0
    }

    pub(crate) fn cached_bytes() -> usize {
        let on_host = Self::all().filter(|pool| pool.space.gpu().is_none());
        on_host.flat_map(Pool::info).map(|row| row.size * row.cached).sum()
    }

    pub(crate) fn empty_caches() {
        Self::sweep(|_| true, |shared| shared.evict_while(|_, _| true));
    }

    /// Frees every cached region, so that resident memory falls.
    pub fn release_all() {
        Self::empty_caches();
        provider::trim_heap();
        limit::settle();
    }

    pub(crate) fn reset() {
        Self::release_all();
        Self::all().for_each(|pool| pool.set_managed(false));
        STEP.store(ALIGNMENT, Relaxed);
    }

    /// Frees what nobody took since the last call.
    pub fn release_idle() {
        let freed = Self::sweep(|near| !std::mem::take(&mut near.active), SharedCache::evict_idle);
        if freed >= 1 << 20 {
            provider::trim_heap();
        }
        limit::settle();
    }

    fn sweep(
        wanted: impl Fn(&mut NearCache) -> bool,
        evict: impl Fn(&mut SharedCache) -> Regions,
    ) -> usize {
        spare::flush();
        let sweep_pool = |pool: &Pool| {
            let mut regions = evict(&mut pool.shared.lock());
            pool.near.each(|near| {
                if wanted(near) {
                    near.drain_into(&mut regions);
                }
            });
            pool.free(regions)
        };
        Self::all().map(sweep_pool).sum()
    }
}

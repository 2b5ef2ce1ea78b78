//! Free regions that wait for reuse.
#![allow(clippy::vec_box, reason = "a region keeps its box while it moves in and out of caches")]

use std::collections::BTreeMap;

use crate::ALIGNMENT;
use crate::provider::Region;

pub type Regions = Vec<Box<Region>>;

/// One thread's small regions, by exact size.
#[derive(Default)]
pub struct NearCache {
    classes: Vec<Regions>,
    bytes: usize,
    /// Whether it was used since the last look for idle memory.
    pub active: bool,
}

impl NearCache {
    const LARGEST: usize = 64 << 10;
    const CAPACITY: usize = 1 << 20;

    #[inline]
    pub fn take(&mut self, size: usize) -> Option<Box<Region>> {
        let region = self.classes.get_mut(Self::class(size)?)?.pop()?;
        self.bytes -= size;
        self.active = true;
        Some(region)
    }

    /// Gives the region back if it does not fit.
    #[inline]
    pub fn put(&mut self, region: Box<Region>) -> Option<Box<Region>> {
        let room = self.bytes + region.size <= Self::CAPACITY;
        let Some(class) = Self::class(region.size).filter(|_| room) else { return Some(region) };
        if class >= self.classes.len() {
            self.classes.resize_with(class + 1, Vec::new);
        }
        self.bytes += region.size;
        self.active = true;
        self.classes[class].push(region);
        None
    }

    pub fn drain_into(&mut self, regions: &mut Regions) {
        regions.extend(std::mem::take(self).classes.into_iter().flatten());
    }

    pub fn sizes(&self) -> impl Iterator<Item = usize> {
        self.classes.iter().flatten().map(|region| region.size)
    }

    #[inline]
    fn class(size: usize) -> Option<usize> {
        (size <= Self::LARGEST && size.is_multiple_of(ALIGNMENT)).then_some(size / ALIGNMENT)
    }
}

/// All threads' other regions, by size and by age.
#[derive(Default)]
pub struct SharedCache {
    /// Keyed by size, then newest first: the newest is the likeliest to be in a CPU cache.
    by_size: BTreeMap<(usize, u64), Box<Region>>,
    by_age: BTreeMap<u64, usize>,
    serial: u64,
    serial_at_last_look: u64,
    bytes: usize,
}

impl SharedCache {
    /// Above this a slightly larger block will do, or ever-changing shapes would each cache their own.
    const LOOSE_FIT: usize = NearCache::LARGEST;

    pub fn take(&mut self, size: usize) -> Option<Box<Region>> {
        let largest = size.saturating_add(if size > Self::LOOSE_FIT { size / 8 } else { 0 });
        let (&(found, newness), _) = self.by_size.range((size, 0)..=(largest, u64::MAX)).next()?;
        self.remove(!newness, found)
    }

    /// Returns the oldest regions, if the cache has outgrown `capacity`.
    pub fn put(&mut self, region: Box<Region>, capacity: usize) -> Regions {
        if region.size > capacity {
            return vec![region];
        }
        self.serial += 1;
        self.bytes += region.size;
        self.by_age.insert(self.serial, region.size);
        self.by_size.insert((region.size, !self.serial), region);
        self.evict_while(|cache, _| cache.bytes > capacity)
    }

    /// Returns the regions that were here at the last call already.
    pub fn evict_idle(&mut self) -> Regions {
        let last = std::mem::replace(&mut self.serial_at_last_look, self.serial);
        self.evict_while(|_, serial| serial <= last)
    }

    pub fn evict_while(&mut self, wanted: impl Fn(&Self, u64) -> bool) -> Regions {
        std::iter::from_fn(|| {
            let (&serial, &size) = self.by_age.first_key_value().filter(|e| wanted(self, *e.0))?;
            self.remove(serial, size)
        })
        .collect()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn sizes(&self) -> impl Iterator<Item = usize> {
        self.by_age.values().copied()
    }

    fn remove(&mut self, serial: u64, size: usize) -> Option<Box<Region>> {
        self.by_age.remove(&serial);
        self.bytes -= size;
        self.by_size.remove(&(size, !serial))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Space;

    fn region(size: usize) -> Box<Region> {
        Region::allocate(Space::Host, size, 1).unwrap()
    }

    fn sizes(regions: Regions) -> Vec<usize> {
        regions.iter().map(|region| region.size).collect()
    }

    #[test]
    fn evicts_the_oldest_past_its_capacity_and_whatever_sits_idle() {
        let mut cache = SharedCache::default();
        assert!(cache.put(region(300), 1000).is_empty() && cache.put(region(500), 1000).is_empty());
        assert_eq!(sizes(cache.put(region(400), 1000)), [300]);
        assert!(cache.evict_idle().is_empty());
        let reused = cache.take(500).unwrap();
        cache.put(reused, 1000);
        assert_eq!(sizes(cache.evict_idle()), [400]);
    }

    #[test]
    fn only_a_large_request_takes_a_larger_region() {
        let mut cache = SharedCache::default();
        cache.put(region(1088), usize::MAX);
        cache.put(region(9 << 20), usize::MAX);
        assert!(cache.take(1024).is_none() && cache.take(7 << 20).is_none());
        assert_eq!(cache.take(8 << 20).map(|region| region.size), Some(9 << 20));
    }
}

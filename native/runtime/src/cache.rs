//! Each thread's latest prepared calls, by id. No call is shared, so a run may change its own.

use tandem_slots::Shards;

use crate::prepared::Prepared;

const SETS: usize = 64;
const WAYS: usize = 4;

pub static CALLS: Shards<Calls> = Shards::new();

type Set = [(i64, Option<Box<Prepared>>); WAYS];

/// Each set has its newest call first.
pub struct Calls(Box<[Set; SETS]>);

impl Default for Calls {
    fn default() -> Self {
        Self(Box::new(std::array::from_fn(|_| Set::default())))
    }
}

impl Calls {
    #[inline(always)]
    pub fn get(&mut self, id: i64) -> Option<&mut Prepared> {
        self.place(id)?.as_deref_mut()
    }

    /// Takes a call out, for a run that is too long to hold the thread's lock.
    #[inline]
    pub fn take(&mut self, id: i64) -> Option<Box<Prepared>> {
        self.place(id)?.take()
    }

    /// Gives back the call that had to make room.
    #[inline]
    pub fn put(&mut self, id: i64, call: Box<Prepared>) -> Option<Box<Prepared>> {
        if let Some(place) = self.place(id) {
            return place.replace(call);
        }
        let set = &mut self.0[id as usize % SETS];
        set.rotate_right(1);
        std::mem::replace(&mut set[0], (id, Some(call))).1
    }

    #[inline(always)]
    fn place(&mut self, id: i64) -> Option<&mut Option<Box<Prepared>>> {
        self.0[id as usize % SETS].iter_mut().find(|way| way.0 == id).map(|way| &mut way.1)
    }
}

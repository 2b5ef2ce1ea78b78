//! Loom's threads share one of the system's, so they need thread-locals of loom's.

use std::cell::Cell;

use loom::thread::AccessError;

#[macro_export]
macro_rules! thread_local {
    (static $name:ident: $type:ty = const $value:block;) => {
        static $name: $crate::thread::LocalKey<$type> = $crate::thread::LocalKey::new(|| $value);
    };
}

pub struct LocalKey<T: 'static>(loom::thread::LocalKey<T>);

impl<T> LocalKey<T> {
    pub const fn new(init: fn() -> T) -> Self {
        Self(loom::thread::LocalKey { init, _p: std::marker::PhantomData })
    }

    pub fn try_with<R>(&'static self, work: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        self.0.try_with(work)
    }
}

impl<T: Copy> LocalKey<Cell<T>> {
    pub fn get(&'static self) -> T {
        self.0.with(Cell::get)
    }

    pub fn set(&'static self, value: T) {
        self.0.with(|cell| cell.set(value));
    }
}

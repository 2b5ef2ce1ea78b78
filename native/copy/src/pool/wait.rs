//! Waits briefly without going to sleep.

use std::time::{Duration, Instant};

/// Waking a whole pool takes a few rounds of about 50 µs, so a shorter pause is not worth a sleep.
const AWAKE: Duration = Duration::from_micros(200);
/// Checks for each look at the clock.
const CHECKS: usize = 32;

/// Whether `done` came true before it was time to sleep.
///
/// It does not yield: on a busy machine that gives the core away for a whole time slice, whereas a
/// thread that is woken gets it back at once.
pub fn spin_until(done: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..CHECKS {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > AWAKE {
            return false;
        }
    }
}

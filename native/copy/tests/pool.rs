//! The pool, with many more threads than the machine has cores.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Barrier, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use tandem_copy::pool;

/// Gives a test the pool alone, so that it can count on every worker.
fn pool_of(size: usize) -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    pool::set_size(size);
    turn
}

fn assert_covers(length: usize, grain: usize) {
    let visits: Vec<_> = (0..length).map(|_| AtomicUsize::new(0)).collect();
    pool::run_ranges(length, grain, |range| {
        assert!(range.start.is_multiple_of(grain) && range.end == length.min(range.start + grain));
        range.for_each(|i| _ = visits[i].fetch_add(1, Relaxed));
    });
    assert!(visits.into_iter().all(|count| count.into_inner() == 1), "{length} by {grain}");
}

#[test]
fn runs_every_index_once_at_any_size() {
    for size in [1, 2, 3, 5, 17, 128, pool::MAX_THREADS] {
        let _turn = pool_of(size);
        for length in (0..40).chain([127, 128, 129, 5000]) {
            assert_covers(length, 1);
            assert_covers(length, 7);
        }
    }
}

#[test]
fn serves_more_callers_than_it_has_threads() {
    let _turn = pool_of(8);
    thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| (0..200).for_each(|length| pool::run(3, |_| assert_covers(length, 7))));
        }
    });
}

#[test]
fn gathers_a_whole_team_from_sleep_and_after_a_stop() {
    let _turn = pool_of(100);
    for pause in [|| {}, || thread::sleep(Duration::from_millis(20)), pool::stop] {
        pause();
        let (all, workers) = (Barrier::new(100), Mutex::new(HashSet::new()));
        pool::run_shared(100, 100, &|worker, index| {
            assert_eq!((worker, pool::threads()), (index, 1));
            workers.lock().unwrap().insert(thread::current().id());
            all.wait();
        });
        assert_eq!(workers.into_inner().unwrap().len(), 100);
    }
}

#[test]
fn a_workers_number_is_one_threads_at_a_time() {
    let _turn = pool_of(32);
    let taken: [AtomicBool; 9] = Default::default();
    for run in [pool::run_on, pool::run_shared] {
        run(taken.len(), 3000, &|worker, _| {
            assert!(!taken[worker].swap(true, Relaxed));
            thread::yield_now();
            taken[worker].store(false, Relaxed);
        });
    }
}

#[test]
fn a_task_may_wait_for_the_one_before() {
    let _turn = pool_of(6);
    let done = AtomicUsize::new(0);
    pool::run(50, |index| {
        while done.load(Relaxed) < index {
            thread::yield_now();
        }
        done.fetch_add(1, Relaxed);
    });
    assert_eq!(done.into_inner(), 50);
}

#[test]
fn a_small_batch_fills_the_pool() {
    let _turn = pool_of(14);
    let (batch, all) = (Barrier::new(3), Barrier::new(14));
    pool::run(3, |_| {
        batch.wait();
        assert!((4..=5).contains(&pool::threads()));
        pool::run(pool::threads(), |_| _ = all.wait());
    });
}

#[test]
fn a_cap_covers_the_work_inside_tasks() {
    let _turn = pool_of(16);
    let caller = thread::current().id();
    pool::capped(1, || pool::run(100, |_| assert_eq!(thread::current().id(), caller)));
    let (running, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let task = |_| {
        most.fetch_max(running.fetch_add(1, Relaxed) + 1, Relaxed);
        thread::sleep(Duration::from_micros(200));
        running.fetch_sub(1, Relaxed);
    };
    pool::capped(5, || pool::run(2, |_| pool::run(40, task)));
    assert!(most.into_inner() <= 5);
    assert_eq!(pool::threads(), 16);
}

#[test]
fn a_panic_on_a_slow_worker_reaches_the_sleeping_caller() {
    let _turn = pool_of(4);
    // Neither task passes the barrier until a worker has joined.
    let both = Barrier::new(2);
    let outcome = std::panic::catch_unwind(|| {
        pool::run_on(2, 2, &|worker, _| {
            both.wait();
            thread::sleep(Duration::from_millis(20 * worker as u64));
            assert_eq!(worker, 0, "from a worker");
        });
    });
    assert!(outcome.unwrap_err().downcast_ref::<String>().unwrap().contains("from a worker"));
    assert_eq!(pool::threads(), 4);
}

//! Cancelling work that would otherwise never end.

use std::panic::catch_unwind;
use std::sync::{Barrier, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use tandem_copy::pool::cancel::{self, Cancelled, Watch};
use tandem_copy::pool::{self, capped};

/// Gives a test the pool alone, so that it can count on a worker.
fn own_pool() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    pool::set_size(4);
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn cancelled() -> Watch {
    Watch::new(|| {
        assert!(thread::current().name().is_some_and(|name| !name.starts_with("tandem-")));
        true
    })
}

fn for_ever() {
    loop {
        cancel::progress(1 << 16);
    }
}

#[test]
fn it_ends_between_tasks_and_inside_nested_ones() {
    let _turn = own_pool();
    for threads in [1, 4] {
        let run = |work: &dyn Fn()| cancelled().run(|| capped(threads, work));
        assert_eq!(run(&|| pool::run(usize::MAX / 2, |_| {})), Err(Cancelled));
        assert_eq!(run(&|| pool::run(2, |_| pool::run(2, |_| for_ever()))), Err(Cancelled));
    }
}

#[test]
fn a_caller_that_only_waits_still_asks() {
    let _turn = own_pool();
    let both = Barrier::new(2);
    let task = |worker, _| {
        both.wait();
        if worker > 0 {
            for_ever();
        }
    };
    assert_eq!(cancelled().run(|| pool::run_on(2, 2, &task)), Err(Cancelled));
    assert_eq!(cancelled().run(|| cancel::on_new_stack(1 << 20, &for_ever)), Err(Cancelled));
}

#[test]
fn a_pause_does_not_make_an_op_long() {
    let _turn = own_pool();
    let pause = |_| thread::sleep(Duration::from_millis(25));
    assert_eq!(cancelled().run(|| capped(1, || pool::run(3, pause))), Ok(()));
}

#[test]
fn unwatched_work_goes_on_in_a_cancelled_op() {
    let _turn = own_pool();
    let watch = cancelled();
    assert_eq!(watch.run(for_ever), Err(Cancelled));
    assert_eq!(watch.run(|| cancel::unwatched(|| pool::run(100, |_| {}))), Ok(()));
    pool::run(100, |_| {});
}

#[test]
fn it_hides_no_panic() {
    let _turn = own_pool();
    let both = Barrier::new(2);
    let task = |worker, _| {
        both.wait();
        assert!(worker == 0, "a bug in worker {worker}");
        for_ever();
    };
    let panic = catch_unwind(|| cancelled().run(|| pool::run_on(2, 2, &task))).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("a bug"));
}

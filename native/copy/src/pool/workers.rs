//! The worker threads, and the jobs on offer to them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::job::Job;

/// About the cost of one sleep and wake-up, so spinning at most doubles the cost of waiting.
const SPIN: Duration = Duration::from_micros(80);

struct Board {
    /// Each job that wants help, with the next worker number it gives out.
    offers: Vec<(Arc<Job>, usize)>,
    workers: Vec<JoinHandle<()>>,
    stopping: bool,
}

static BOARD: Mutex<Board> =
    Mutex::new(Board { offers: Vec::new(), workers: Vec::new(), stopping: false });
static WAKE: Condvar = Condvar::new();
/// Changes with each offer, so that a spinning worker needs no lock.
static OFFERED: AtomicUsize = AtomicUsize::new(0);

pub fn offer(job: &Arc<Job>) {
    let mut board = BOARD.lock();
    board.offers.push((job.clone(), 1));
    while board.workers.len() + 1 < job.threads {
        let name = format!("tandem-{}", board.workers.len() + 1);
        // If the system has no thread to give, the caller does the work.
        let Ok(worker) = thread::Builder::new().name(name).spawn(serve) else { break };
        board.workers.push(worker);
    }
    drop(board);
    OFFERED.fetch_add(1, Relaxed);
    for _ in 1..job.threads {
        if !WAKE.notify_one() {
            break;
        }
    }
}

pub fn withdraw(job: &Arc<Job>) {
    BOARD.lock().offers.retain(|(offered, _)| !Arc::ptr_eq(offered, job));
}

/// Ends the workers, and waits for them. A later job starts new ones.
pub fn stop() {
    let mut board = BOARD.lock();
    board.stopping = true;
    while let Some(worker) = board.workers.pop() {
        WAKE.notify_all();
        // A task's panic was raised in its caller already.
        let _ = MutexGuard::unlocked(&mut board, || worker.join());
    }
    board.stopping = false;
}

pub fn spin_until(done: impl Fn() -> bool) {
    if done() {
        return;
    }
    let start = Instant::now();
    while !done() && start.elapsed() < SPIN {
        std::hint::spin_loop();
    }
}

fn serve() {
    let mut board = BOARD.lock();
    while !board.stopping {
        if board.offers.is_empty() {
            let seen = OFFERED.load(Relaxed);
            MutexGuard::unlocked(&mut board, || spin_until(|| OFFERED.load(Relaxed) != seen));
            if board.offers.is_empty() && OFFERED.load(Relaxed) == seen && !board.stopping {
                WAKE.wait(&mut board);
            }
            continue;
        }
        let (job, worker) = board.offers.remove(0);
        if worker + 1 < job.threads {
            board.offers.push((job.clone(), worker + 1));
        }
        MutexGuard::unlocked(&mut board, || job.work(worker));
    }
}

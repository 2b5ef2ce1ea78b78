//! Prints, as JSON, the most that this many threads can do in a nanosecond: bytes copied (read
//! plus written), bytes read, and float32 operations.

use std::hint::black_box;
use std::sync::Barrier;
use std::time::Instant;

use tandem_simd::dispatch;
use tandem_simd::pulp::{Simd, WithSimd};

/// 256 MiB in all, which no cache holds.
const FLOATS: usize = 64 << 20;
const REPEATS: usize = 7;

/// Enough independent sums to cover the latency of two FMA units, and few enough for 16 registers.
const CHAINS: usize = 12;
const FMA_STEPS: usize = 4_000_000;

fn main() {
    let threads = std::env::args().nth(1).and_then(|count| count.parse().ok());
    let threads: usize = threads.expect("usage: tandem-peak THREADS");
    let buffers = || (floats(FLOATS / threads), floats(FLOATS / threads));

    let copy = best_rate(threads, buffers, |(from, to)| {
        to.copy_from_slice(from);
        2 * size_of_val(black_box(&to[..]))
    });
    let [one, four] = [1, 4].map(|streams| {
        best_rate(threads, buffers, |(from, _)| {
            black_box(dispatch(Read { values: from, streams }));
            size_of_val(&from[..])
        })
    });
    let fma = best_rate(threads, || (), |()| dispatch(Fma));
    println!(r#"{{"copy": {copy}, "read": {}, "fma": {fma}}}"#, one.max(four));
}

/// The best total rate of `work`, which says how much it did, run by all threads at once.
fn best_rate<T>(
    threads: usize,
    prepare: impl Fn() -> T + Sync,
    work: impl Fn(&mut T) -> usize + Sync,
) -> f64 {
    let together = Barrier::new(threads);
    let run = || {
        let mut state = prepare();
        let round = |_| {
            together.wait();
            let start = Instant::now();
            let amount = work(&mut state);
            together.wait();
            (amount * threads) as f64 / start.elapsed().as_nanos() as f64
        };
        (0..REPEATS).map(round).collect::<Vec<_>>()
    };
    let rates: Vec<_> = std::thread::scope(|scope| {
        let handles: Vec<_> = (0..threads).map(|_| scope.spawn(run)).collect();
        handles.into_iter().map(|handle| handle.join().expect("a thread panicked")).collect()
    });
    // A thread that woke late saw only part of a round, so the slowest view of each one counts.
    let round = |i: usize| rates.iter().map(|seen| seen[i]).fold(f64::INFINITY, f64::min);
    (0..REPEATS).map(round).fold(0.0, f64::max)
}

/// On huge pages, as Tandem's and NumPy's large arrays are.
fn floats(count: usize) -> Vec<f32> {
    let mut values = Vec::<f32>::with_capacity(count);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let bytes = values.as_mut_ptr().cast::<u8>();
        let length = (4 * count).saturating_sub(HUGE_PAGE);
        let start = bytes.wrapping_add(bytes.align_offset(HUGE_PAGE));
        // SAFETY: the range lies in the vector's allocation, and the advice changes no contents.
        unsafe { libc::madvise(start.cast(), length, libc::MADV_HUGEPAGE) };
    }
    values.resize(count, 1.0);
    values
}

/// Sums the values, from several places at once, which some prefetchers serve better.
struct Read<'a> {
    values: &'a [f32],
    streams: usize,
}

impl WithSimd for Read<'_> {
    type Output = f32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f32 {
        let aligned = &self.values[self.values.as_ptr().align_offset(64)..];
        let (blocks, _) = S::as_simd_f32s(aligned).0.as_chunks::<4>();
        let length = blocks.len() / self.streams;
        let mut sums = [simd.splat_f32s(0.0); 4];
        for i in 0..length {
            for stream in 0..self.streams {
                for (sum, vector) in sums.iter_mut().zip(blocks[stream * length + i]) {
                    *sum = simd.add_f32s(*sum, vector);
                }
            }
        }
        sums.into_iter().map(|sum| simd.reduce_sum_f32s(sum)).sum()
    }
}

/// Multiplies and adds in registers, and counts the operations.
struct Fma;

impl WithSimd for Fma {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        let (factor, term) = black_box((simd.splat_f32s(0.5), simd.splat_f32s(0.25)));
        let mut sums = black_box([term; CHAINS]);
        for _ in 0..FMA_STEPS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f32s(*sum, factor, term);
            }
        }
        black_box(sums);
        2 * FMA_STEPS * CHAINS * S::F32_LANES
    }
}

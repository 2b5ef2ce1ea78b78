package dev.tandem.stress;

import dev.tandem.memory.Memory;
import java.time.Duration;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Serves requests at a steady pace, and checks that the process does not grow. It needs Linux. */
final class Service {
  private static final int SAMPLES = 60;
  private static final int WORKERS = 4;
  private static final Duration PACE = Duration.ofMillis(25);

  private Service() {}

  /** Takes the minutes to run for. */
  public static void main(String[] args) throws Exception {
    run(Integer.MAX_VALUE, Duration.ofMinutes(Long.parseLong(args[0])), PACE);
  }

  /** Ends after {@code count} requests or after {@code time}, whichever comes first. */
  static void run(int count, Duration time, Duration pace) throws Exception {
    Growth growth = new Growth();
    AtomicInteger served = new AtomicInteger();
    long start = System.nanoTime();
    try (Folder folder = Folder.create();
        Requests requests = new Requests(folder)) {
      for (int round = 1; round <= SAMPLES; round++) {
        long last = (long) count * round / SAMPLES;
        long end = start + time.toNanos() / SAMPLES * round;
        Callable<Void> worker =
            () -> {
              while (served.get() < last && System.nanoTime() - end < 0) {
                requests.serve(served.getAndIncrement());
                Thread.sleep(pace.toMillis() * WORKERS);
              }
              return null;
            };
        // New threads each round, as in a pool that shrinks when it is idle.
        ExecutorService pool = Executors.newFixedThreadPool(WORKERS);
        try {
          for (Future<Void> outcome : pool.invokeAll(Collections.nCopies(WORKERS, worker))) {
            outcome.get();
          }
          if (pace.isZero()) {
            // Without idle time, no cached block gets old enough to go back by itself.
            Memory.gc();
          }
          growth.sample();
        } finally {
          pool.shutdownNow();
          pool.awaitTermination(10, TimeUnit.MINUTES);
        }
      }
    }
    System.out.printf("%d requests in %s%n", served.get(), Clock.since(start));
    growth.assertFlat();
    Counters.assertZeroOnceCollected();
  }
}

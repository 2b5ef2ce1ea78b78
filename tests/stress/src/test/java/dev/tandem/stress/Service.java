package dev.tandem.stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.memory.Memory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ToLongFunction;

/** Serves requests at a steady pace, and checks that the process does not grow. It needs Linux. */
final class Service {
  private static final int SAMPLES = 60;
  private static final int WORKERS = 4;
  private static final Duration PACE = Duration.ofMillis(25);
  private static final long MOST_GROWTH_KIB = 16 << 10;

  private record Sample(long residentKib, long threads, long files, long mappings) {
    static Sample take() throws IOException {
      Path self = Path.of("/proc/self");
      List<String> status = Files.readAllLines(self.resolve("status"));
      return new Sample(
          field(status, "VmRSS:"),
          field(status, "Threads:"),
          new Folder(self.resolve("fd")).names().size(),
          Files.readAllLines(self.resolve("maps")).stream()
              .filter(line -> line.contains("tandem-stress"))
              .count());
    }

    private static long field(List<String> status, String name) {
      String line = status.stream().filter(text -> text.startsWith(name)).findFirst().orElseThrow();
      return Long.parseLong(line.replaceAll("\\D", ""));
    }
  }

  private Service() {}

  /** Takes the minutes to run for. */
  public static void main(String[] args) throws Exception {
    run(Integer.MAX_VALUE, Duration.ofMinutes(Long.parseLong(args[0])), PACE);
  }

  /** Ends after {@code count} requests or after {@code time}, whichever comes first. */
  static void run(int count, Duration time, Duration pace) throws Exception {
    List<Sample> samples = new ArrayList<>();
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
          samples.add(Sample.take());
        } finally {
          pool.shutdownNow();
          pool.awaitTermination(10, TimeUnit.MINUTES);
        }
      }
    }
    System.out.printf("%d requests in %s%n", served.get(), Clock.since(start));
    assertFlat("resident KiB", samples, Sample::residentKib, MOST_GROWTH_KIB);
    assertFlat("threads", samples, Sample::threads, 0);
    assertFlat("open files", samples, Sample::files, 0);
    assertFlat("mapped files", samples, Sample::mappings, 0);
    Counters.assertZeroOnceCollected();
  }

  /**
   * The first quarter is for warming up. The least of a quarter leaves out what is only in passing.
   */
  private static void assertFlat(
      String name, List<Sample> samples, ToLongFunction<Sample> figure, long slack) {
    long[] least = new long[4];
    System.out.print(name + " by quarter:");
    for (int i = 0; i < least.length; i++) {
      var quarter =
          samples.subList(i * SAMPLES / 4, (i + 1) * SAMPLES / 4).stream()
              .mapToLong(figure)
              .summaryStatistics();
      least[i] = quarter.getMin();
      System.out.printf(" %d-%d", quarter.getMin(), quarter.getMax());
    }
    System.out.println();
    assertThat(least[3]).as(name).isLessThanOrEqualTo(least[1] + slack);
  }
}

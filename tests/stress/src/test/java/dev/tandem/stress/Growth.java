package dev.tandem.stress;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;

/** What the process holds over a run, which must not grow. It needs Linux. */
final class Growth {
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

  private final List<Sample> samples = new ArrayList<>();

  void sample() throws IOException {
    samples.add(Sample.take());
  }

  void assertFlat() {
    assertFlat("resident KiB", Sample::residentKib, MOST_GROWTH_KIB);
    assertFlat("threads", Sample::threads, 0);
    assertFlat("open files", Sample::files, 0);
    assertFlat("mapped files", Sample::mappings, 0);
  }

  /**
   * The first quarter is for warming up. The least of a quarter leaves out what is only in passing.
   */
  private void assertFlat(String name, ToLongFunction<Sample> figure, long slack) {
    long[] least = new long[4];
    System.out.print(name + " by quarter:");
    for (int i = 0; i < least.length; i++) {
      var quarter =
          samples.subList(i * samples.size() / 4, (i + 1) * samples.size() / 4).stream()
              .mapToLong(figure)
              .summaryStatistics();
      least[i] = quarter.getMin();
      System.out.printf(" %d-%d", quarter.getMin(), quarter.getMax());
    }
    System.out.println();
    assertThat(least[3]).as(name).isLessThanOrEqualTo(least[1] + slack);
  }
}

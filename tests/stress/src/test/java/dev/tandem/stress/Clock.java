package dev.tandem.stress;

import java.time.Duration;

/** Says how long a run took. */
final class Clock {
  private Clock() {}

  static String since(long startNanos) {
    Duration cpu = ProcessHandle.current().info().totalCpuDuration().orElse(Duration.ZERO);
    return "%d s, with %d s of CPU in this JVM"
        .formatted(Duration.ofNanos(System.nanoTime() - startNanos).toSeconds(), cpu.toSeconds());
  }
}

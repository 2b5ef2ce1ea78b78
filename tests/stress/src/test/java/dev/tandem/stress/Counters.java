package dev.tandem.stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.memory.Memory;
import dev.tandem.memory.MemoryStats;

/** What the backend holds for its users. */
record Counters(long buffers, long bytes, long pendingBytes, long tadPacks) {
  private static final Counters ZERO = new Counters(0, 0, 0, 0);

  static Counters now() {
    MemoryStats stats = Memory.stats();
    return new Counters(
        stats.liveBuffers(), stats.liveBytes(), stats.pendingBytes(), stats.liveTadPacks());
  }

  /** Fails unless the garbage collector can bring all of them to zero. */
  static void assertZeroOnceCollected() {
    // A tensor may wrap the lease of another, and each link of such a chain takes a collection.
    for (int round = 0; round < 50 && !now().equals(ZERO); round++) {
      System.gc();
      Memory.gc();
    }
    assertThat(now()).as(Memory::report).isEqualTo(ZERO);
  }
}

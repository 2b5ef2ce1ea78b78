package dev.tandem.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Scope;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemoryStats;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;

/** Runs each test in a scope, and checks that the backend's counters end where they began. */
public abstract class Counted {
  private MemoryStats before;
  private Scope scope;

  /** Frees whatever has been abandoned, so that it cannot move the counters later. */
  @BeforeAll
  protected static void collect() {
    // An abandoned scope gives its tensors up in one collection, and they go in the next.
    for (int round = 0; round < 2; round++) {
      System.gc();
      Memory.gc();
    }
  }

  @BeforeEach
  void open() {
    before = Memory.stats();
    scope = Scope.open();
  }

  @AfterEach
  void closeAndCompare() {
    scope.close();
    assertThat(List.of(buffers(), bytes(), packs())).containsOnly(0L);
  }

  protected long buffers() {
    return Memory.stats().liveBuffers() - before.liveBuffers();
  }

  protected long bytes() {
    return Memory.stats().liveBytes() - before.liveBytes();
  }

  protected long packs() {
    return Memory.stats().liveTadPacks() - before.liveTadPacks();
  }

  /** Copies to a device and to the host since the test began. */
  protected List<Long> copies() {
    MemoryStats now = Memory.stats();
    return List.of(
        now.hostToDeviceCopies() - before.hostToDeviceCopies(),
        now.deviceToHostCopies() - before.deviceToHostCopies());
  }

  /** Runs {@code task} on that many new threads at once, which have no scope. */
  protected static <T> List<T> onThreads(int threads, Callable<T> task) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    try {
      List<T> results = new ArrayList<>();
      for (Future<T> future : pool.invokeAll(Collections.nCopies(threads, task))) {
        results.add(future.get());
      }
      return results;
    } finally {
      pool.shutdown();
    }
  }
}

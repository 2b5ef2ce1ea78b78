package dev.tandem.internal;

import static dev.tandem.DType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What passes the limit on a Spark executor lies in temporary files. */
class OverflowTest {
  private static final int ROOM = 4 << 20;
  private static final int CAPACITY = 16 << 20;

  private final long limit = Memory.limit();

  @TempDir Path folder;

  @BeforeEach
  void lowerTheLimit() {
    Memory.gc();
    Memory.setLimit(Memory.stats().liveBytes() + Memory.stats().pendingBytes() + ROOM);
  }

  @AfterEach
  void restore() {
    NativeOps.overflowTo("", 0);
    Memory.setLimit(limit);
  }

  /** Blocks of under 64 KiB share files. */
  @ParameterizedTest
  @ValueSource(ints = {1001, 16_368, 16_384, 300_001})
  void tensorsPastTheLimitKeepTheirValuesUpToTheCapacity(int length) {
    NativeOps.overflowTo(folder.toString(), CAPACITY);
    // The second round has room only if the first gave its files back.
    for (int round = 0; round < 2; round++) {
      try (Scope scope = Scope.open()) {
        List<Tensor> held = new ArrayList<>();
        assertThatThrownBy(() -> fill(held, length))
            .isInstanceOf(NativeMemoryException.class)
            .hasMessageContaining("of " + CAPACITY + " allowed");
        assertThat((long) Integer.BYTES * length * held.size())
            .isBetween((long) CAPACITY, Memory.limit() + CAPACITY);
        for (int i = 0; i < held.size(); i++) {
          int[] values = held.get(i).toIntArray();
          assertThat(new int[] {values[0], values[length - 1]}).containsOnly(i);
        }
        assertThat(folder).isEmptyDirectory();
      }
    }
  }

  @Test
  void aFolderThatTakesNoFileIsNamed() {
    NativeOps.overflowTo(folder.resolve("gone").toString(), CAPACITY);
    try (Scope scope = Scope.open()) {
      assertThatThrownBy(() -> fill(new ArrayList<>(), 300_000))
          .isInstanceOf(NativeMemoryException.class)
          .hasMessageContaining("no file in " + folder.resolve("gone"));
    }
  }

  @Test
  void oneTensorMustFitTheLimit() {
    NativeOps.overflowTo(folder.toString(), Long.MAX_VALUE);
    assertThatThrownBy(() -> Tensors.zeros(INT32, Memory.limit() / Integer.BYTES + 1))
        .isInstanceOf(NativeMemoryException.class);
  }

  private static void fill(List<Tensor> held, int length) {
    while ((long) Integer.BYTES * length * held.size() < Memory.limit() + 2 * CAPACITY) {
      held.add(Tensors.full(INT32, held.size(), length));
    }
  }
}

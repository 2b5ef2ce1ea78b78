package dev.tandem.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ArenaManagerTest {
  private static final MemorySpace SPACE = MemorySpace.device(Device.virtual(1));

  @AfterEach
  void unset() {
    Memory.unsetManager(SPACE);
    assertThat(Memory.info(SPACE).allocatedBytes()).isZero();
  }

  @Test
  void servesEveryRequestFromOneBlock() {
    Memory.setManager(SPACE, new ArenaManager(4096));
    for (int request = 0; request < 100; request++) {
      try (Scope scope = Scope.open()) {
        Tensor x = Tensors.zeros(SPACE, DType.FLOAT32, 100).addi(request);
        assertThat(x.add(x).sum().getDouble()).isEqualTo(200.0 * request);
        assertThat(Memory.info(SPACE).allocatedBuffers()).isOne();
        assertThat(Memory.info(SPACE).lockedBuffers()).isEqualTo(3);
      }
    }
  }

  @Test
  void aFullArenaSaysSoAndRecovers() {
    Memory.setManager(SPACE, new ArenaManager(4096));
    try (Tensor most = Tensors.zeros(SPACE, DType.INT8, 4000)) {
      assertThatThrownBy(most::dup)
          .isInstanceOf(NativeMemoryException.class)
          .hasMessageContaining("4032 of 4096");
    }
    Tensors.zeros(SPACE, DType.INT8, 4096).close();
  }
}

package dev.tandem.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.memory.Memory;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** A test that must breach no rule of the driver, and leave nothing behind. */
abstract class OnMock {
  static final Device GPU = Device.cuda(0);
  static final Device OTHER = Device.cuda(1);

  private Scope scope;
  private long liveBytes;

  @BeforeEach
  void open() {
    liveBytes = Memory.stats().liveBytes();
    scope = Scope.open();
  }

  @AfterEach
  void close() {
    scope.close();
    GPU.synchronize();
    OTHER.synchronize();
    assertThat(Counter.BREACHES.get()).isZero();
    assertThat(Counter.CONTEXT_DEPTH.get()).isZero();
    assertThat(Memory.stats().liveBytes()).isEqualTo(liveBytes);
  }

  /** 0, 1, 2 and so on, on the host. */
  static Tensor count(int length) {
    return Tensors.arange(DType.INT32, length);
  }

  /** Fails unless element {@code i} is {@code factor * i + term}. */
  static void assertLine(Tensor tensor, int factor, int term) {
    int[] values = tensor.toIntArray();
    assertThat(
            IntStream.range(0, values.length)
                .filter(i -> values[i] != factor * i + term)
                .findFirst())
        .as("the first wrong element")
        .isEmpty();
  }
}

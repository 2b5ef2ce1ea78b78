package dev.tandem;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.backend.InteropDataBuffer;
import dev.tandem.random.Rng;
import dev.tandem.testing.Counted;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

/** A small call pins nothing, and must still give what a call with pins does. */
class SmallTensorsTest extends Counted {

  @Test
  void shapesOfOneLengthAreToldApart() {
    List<long[]> shapes =
        List.of(
            new long[] {6},
            new long[] {1, 6},
            new long[] {6, 1},
            new long[] {2, 3},
            new long[] {3, 2},
            new long[] {1, 1, 6},
            new long[] {1, 2, 3},
            new long[] {2, 1, 3},
            new long[] {2, 3, 1});
    for (long[] first : shapes) {
      for (long[] second : shapes) {
        Tensor a = Tensors.ones(FLOAT32, first);
        Tensor b = Tensors.ones(FLOAT32, second);
        long[] expected = broadcast(first, second);
        if (expected == null) {
          assertThatThrownBy(() -> a.add(b)).isInstanceOf(ShapeException.class);
        } else {
          assertThat(a.add(b).shape()).isEqualTo(expected);
        }
      }
    }
  }

  private static long[] broadcast(long[] a, long[] b) {
    long[] both = new long[Math.max(a.length, b.length)];
    for (int back = 1; back <= both.length; back++) {
      long x = back > a.length ? 1 : a[a.length - back];
      long y = back > b.length ? 1 : b[b.length - back];
      if (x != y && x != 1 && y != 1) {
        return null;
      }
      both[both.length - back] = Math.max(x, y);
    }
    return both;
  }

  @Test
  void aProductHasTheBitsOfTheSameProductInAStack() {
    long[] sizes = {1, 3, 4, 5, 16, 17, 33, 64};
    List<long[]> products = new ArrayList<>();
    products.add(new long[] {1, 4096, 1});
    products.add(new long[] {5, 800, 5});
    products.add(new long[] {4096, 1, 1});
    products.add(new long[] {100, 2, 100});
    for (int i = 0; i < 512; i++) {
      products.add(new long[] {sizes[i % 8], sizes[i / 8 % 8], sizes[i / 64]});
    }
    Rng rng = Rng.seeded(3);
    for (DType dtype : List.of(FLOAT32, FLOAT64)) {
      for (long[] size : products) {
        Tensor a = rng.normal(dtype, size[0], size[1]);
        Tensor b = rng.normal(dtype, size[1], size[2]);
        double[] stacked = a.get("None").mmul(b.get("None")).toDoubleArray();
        assertThat(a.mmul(b).toDoubleArray()).isEqualTo(stacked);
        Tensor out = Tensors.zeros(dtype, size[0], size[2]);
        assertThat(a.mmul(b, out).toDoubleArray()).isEqualTo(stacked);
      }
    }
  }

  @Test
  void aProductRefusesAnOutputOfAnotherShape() {
    Tensor a = Tensors.ones(FLOAT32, 2, 4);
    Tensor b = Tensors.ones(FLOAT32, 4, 3);
    for (long[] shape : List.of(new long[] {3, 2}, new long[] {6}, new long[] {2, 4})) {
      assertThatThrownBy(() -> a.mmul(b, Tensors.zeros(FLOAT32, shape)))
          .isInstanceOf(ShapeException.class);
    }
  }

  @Test
  void noWriteIsLostToAnotherThreadsCopiesAndExpansions() throws Exception {
    int rounds = 100_000;
    InteropDataBuffer buffer = InteropDataBuffer.allocate(256, INT64, false);
    Tensor counts = buffer.asTensor(256);
    AtomicInteger roles = new AtomicInteger();
    AtomicInteger done = new AtomicInteger();
    onThreads(
        2,
        () -> {
          if (roles.getAndIncrement() == 0) {
            try {
              for (int i = 0; i < rounds; i++) {
                counts.addi(1);
              }
            } finally {
              done.set(1);
            }
          }
          for (long length = 257; done.get() == 0; length = Math.min(length + 1, 4096)) {
            buffer.syncToSpecial();
            try {
              buffer.expand(length);
            } catch (IllegalStateException inUse) {
              assertThat(inUse).hasMessageContaining("in use");
            }
          }
          return null;
        });
    assertThat(counts.to(Device.virtual(0)).add(0).toLongArray()).containsOnly(rounds);
    assertThat(counts.toLongArray()).containsOnly(rounds);
  }

  /** There are more threads than locks. A reused result would mix two threads' values. */
  @Test
  void anOperandThatAnotherThreadClosesIsReadWholeOrRefused() throws Exception {
    Tensor zeros = Tensors.zeros(FLOAT32, 1024);
    AtomicReference<Tensor> shared = new AtomicReference<>(zeros.add(0).detach());
    AtomicInteger values = new AtomicInteger();
    onThreads(
        200,
        () -> {
          for (int i = 0; i < 300; i++) {
            Tensor other = shared.get();
            try (Tensor copy = other.add(zeros)) {
              assertThat(copy.getDouble(0)).isEqualTo(copy.getDouble(-1));
            } catch (ClosedException closed) {
              assertThat(other.isClosed()).isTrue();
            }
            shared.getAndSet(zeros.add(values.incrementAndGet())).close();
          }
          return null;
        });
    shared.get().close();
  }
}

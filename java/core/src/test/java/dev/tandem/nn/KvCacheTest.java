package dev.tandem.nn;

import static dev.tandem.DType.BFLOAT16;
import static dev.tandem.DType.FLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT32;
import static dev.tandem.junit.GradientAssertions.assertGradient;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.junit.DeviceSource;
import dev.tandem.junit.LeakCheckExtension;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.memory.Budget;
import dev.tandem.random.Rng;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;

@ExtendWith({LeakCheckExtension.class, ScopeExtension.class})
final class KvCacheTest {
  private final Rng rng = Rng.seeded(3);

  private static Tensor rows(Tensor all, long from, long to) {
    return all.get(Index.ellipsis(), Index.interval(from, to), Index.all());
  }

  @Test
  void itsOwnKeysAndValuesCanChangePlaces() {
    Tensor keys = rng.normal(FLOAT32, 3, 4);
    Tensor values = rng.normal(FLOAT32, 3, 4);
    try (KvCache cache = KvCache.of(FLOAT32).append(keys, values)) {
      Tensor oldKeys = cache.keys();
      Tensor oldValues = cache.values();
      cache.truncate(0).append(oldValues, oldKeys);
      assertEqual(values, cache.keys());
      assertEqual(keys, cache.values());
    }
  }

  @ParameterizedTest
  @DeviceSource
  void decodingInStepsGivesWhatOneCausalPassGives(Device device) {
    Tensor queries = rng.normal(FLOAT32, 2, 6, 40, 16).to(device);
    Tensor keys = rng.normal(FLOAT32, 2, 2, 40, 16).to(device);
    Tensor values = rng.normal(FLOAT32, 2, 2, 40, 8).to(device);
    for (DType dtype : List.of(FLOAT32, FLOAT16, BFLOAT16)) {
      Tensor allKeys = keys.castTo(dtype).castTo(FLOAT32).repeat(3, 1);
      Tensor allValues = values.castTo(dtype).castTo(FLOAT32).repeat(3, 1);
      Tensor expected = Nn.attention(queries, allKeys, allValues, null, true);
      try (KvCache cache = KvCache.of(dtype, 4)) {
        for (long end : new long[] {3, 4, 5, 5, 25, 26, 27, 40}) {
          try (Scope step = Scope.open()) {
            long start = cache.length();
            cache.append(rows(keys, start, end), rows(values, start, end));
            Tensor found = Nn.attention(rows(queries, start, end), cache);
            assertClose(rows(expected, start, end), found, 0, 2e-6);
          }
        }
        assertEqual(keys.castTo(dtype), cache.keys());
        assertThat(cache.values().device()).isEqualTo(device);
      }
    }
  }

  @Test
  void anAppendWritesOnlyItsOwnRows() {
    try (KvCache cache = KvCache.of(FLOAT16, 100)) {
      Tensor ones = Tensors.ones(FLOAT32, 2, 3, 4);
      Tensor early = cache.append(ones, ones).keys();
      cache.truncate(2).append(ones.mul(2), ones.mul(3));
      assertThat(early.get("0, :, 0").toDoubleArray()).containsExactly(1, 1, 2);
      assertThat(cache.values().get("1, :, 3").toDoubleArray()).containsExactly(1, 1, 3, 3, 3);
      assertThat(cache.byteSize()).isEqualTo(2 * 2 * 100 * 4 * 2);
    }
  }

  @Test
  void growsGeometrically() {
    try (KvCache cache = KvCache.of(FLOAT32)) {
      Tensor row = Tensors.ones(FLOAT32, 1, 2);
      int growths = 0;
      for (int i = 0; i < 3000; i++) {
        long before = cache.capacity();
        growths += cache.append(row, row).capacity() == before ? 0 : 1;
      }
      // 64 × 1.5¹⁰ is the first capacity above 3,000.
      assertThat(growths).isEqualTo(10);
      assertThat(cache.keys().sum().getDouble()).isEqualTo(6000);
    }
  }

  @Test
  void aFailedAppendChangesNothing() {
    Tensor rows = rng.normal(FLOAT32, 2, 3, 4);
    Tensor many = Tensors.zeros(FLOAT32, 1, 1, 4).broadcastTo(2, 20_000, 4);
    try (KvCache cache = KvCache.of(FLOAT32).append(rows, rows)) {
      for (String wrong : List.of(":1", "..., :3", "0", "0, 0")) {
        assertThatThrownBy(() -> cache.append(rows.get(wrong), rows.get(wrong)))
            .isInstanceOf(ShapeException.class);
      }
      assertThatThrownBy(() -> cache.append(rows, rows.get(":, :2")))
          .isInstanceOf(ShapeException.class);
      assertThatThrownBy(() -> cache.append(rows, rows.castTo(INT32)))
          .isInstanceOf(DTypeException.class);
      assertThatThrownBy(() -> cache.truncate(4)).hasMessageContaining("3 positions");
      // There is room for the keys, but not for the values.
      try (Scope tight =
          Scope.open(ScopeOptions.defaults().withBudget(Budget.of("tight", 1 << 20)))) {
        assertThatThrownBy(() -> cache.append(many, many))
            .isInstanceOf(NativeMemoryException.class);
      }
      assertEqual(rows, cache.keys());
      assertThat(cache.capacity()).isEqualTo(64);
    }
  }

  @Test
  void saysWhenItIsEmptyOrClosed() {
    KvCache cache = KvCache.of(FLOAT32);
    Tensor row = Tensors.ones(FLOAT32, 1, 2);
    assertThatThrownBy(() -> Nn.attention(row, cache)).hasMessageContaining("append to it first");
    Tensor keys = cache.append(row, row).keys();
    cache.close();
    assertThatThrownBy(() -> cache.append(row, row)).isInstanceOf(ClosedException.class);
    assertEqual(row, keys);
  }

  @Test
  void gradientsFlowThroughIt() {
    Tensor x = rng.normal(FLOAT64, 4, 3, 2);
    Tensor kv = rng.normal(FLOAT64, 2, 3, 2);
    assertGradient(
        List.of(x, kv),
        () -> {
          try (KvCache cache = KvCache.of(FLOAT64, 2)) {
            Tensor total = Tensors.zeros(FLOAT64);
            for (long i = 0; i < 3; i++) {
              cache.append(rows(kv, i, i + 1), rows(kv, i, i + 1).sin());
              total = total.add(Nn.attention(rows(x, i, i + 1), cache).square().sum());
            }
            return total;
          }
        });
  }
}

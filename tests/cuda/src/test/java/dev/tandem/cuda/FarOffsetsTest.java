package dev.tandem.cuda;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.PadMode;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Views whose last row lies past element 2³¹. The mock is too slow for that many threads, but an
 * offset that wraps around fails here too. The oracle holds the CPU's results to NumPy's.
 */
@Tag("far")
final class FarOffsetsTest extends OnMock {
  private static final List<Map.Entry<String, UnaryOperator<Tensor>>> OPS =
      List.of(
          entry("add", x -> x.add(x)),
          entry("transpose", x -> x.transpose().dup()),
          entry("in place", x -> x.muli(2)),
          entry("fused sum", x -> x.lazy().square().mean(1).eval()),
          entry("mean of rows", x -> x.mean(1)),
          entry("sum of columns", x -> x.sum(0)),
          entry("argMax", x -> x.argMax(1)),
          entry("variance", x -> x.variance(1)),
          entry("cumsum", x -> x.cumsum(0)),
          entry("softmax", x -> x.softmax(0)),
          entry("layerNorm", x -> Nn.layerNorm(x, 1e-5)),
          entry("crossEntropy", x -> Nn.crossEntropy(x, rows(x))),
          entry("sort", x -> x.sort(1)),
          entry("topK", x -> x.topK(5, 1).values()),
          entry("median", x -> x.median(1)),
          entry("take", x -> x.take(rows(x), 0)),
          entry("addAt", x -> x.addAt(Index.of(rows(x)), x.dup())),
          entry("mask", x -> x.get(Index.of(x.gt(0.5)))),
          entry("repeat", x -> x.repeat(2, 0)),
          entry("concat", x -> Tensors.concat(1, x, x)),
          entry("roll", x -> x.roll(3, 1)),
          entry("tril", x -> x.tril(9)),
          entry("pad", x -> x.pad(new long[][] {{1, 1}, {2, 2}}, PadMode.EDGE)),
          entry("mmul", x -> x.mmul(x.transpose())),
          entry("attention", x -> attend(x.reshape(3, -1, 64).get(":, :32"))),
          entry("conv2d", x -> Nn.conv2d(images(x), images(x).get(":, :, :3, :3"), null, 1, 1)),
          entry("maxPool2d", x -> Nn.maxPool2d(images(x), 2)),
          entry("search", x -> Neighbors.search(x, x, 2, Metric.DOT).indices()));

  private static Tensor rows(Tensor like) {
    return Tensors.of(new int[] {2, 0, 1}).to(like.device());
  }

  private static Tensor attend(Tensor x) {
    return Nn.attention(x, x, x);
  }

  private static Tensor images(Tensor x) {
    return x.reshape(3, 2, -1, 32);
  }

  @Test
  void eachFamilyReachesTheLastRow() {
    Driver.setFreeBytes(0, 8L << 30);
    Memory.setLimit(GPU, 8L << 30);
    Tensor buffer = Tensors.zeros(MemorySpace.device(GPU), DType.FLOAT16, 9, (1 << 28) + 256);
    List<String> wrong = new ArrayList<>();
    long fallbacks = Memory.stats().hostFallbacks();
    // Small calls share general kernels, and large ones have kernels for their layouts.
    for (long length : new long[] {256, 32_768}) {
      Tensor values = Rng.seeded(length).uniform(DType.FLOAT16, 3, length);
      Tensor far = buffer.get("::4, :" + length);
      for (var op : OPS) {
        for (int row = 0; row < 3; row++) {
          // A row alone has small offsets, so this cannot share a fault with the op.
          far.get("" + row).assign(values.get("" + row));
        }
        Tensor ours = op.getValue().apply(far).dup(Device.cpu());
        Tensor expected = op.getValue().apply(values.dup());
        if (!ours.allClose(expected, 4e-3, 1e-3)) {
          wrong.add(op.getKey() + " of " + length);
        }
      }
    }
    assertThat(wrong).isEmpty();
    assertThat(Memory.stats().hostFallbacks()).isEqualTo(fallbacks);
  }
}

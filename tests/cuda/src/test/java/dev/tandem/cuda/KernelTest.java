package dev.tandem.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.OpContext;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.internal.cli.GpuBenchmark;
import dev.tandem.internal.cli.SelfTest;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import dev.tandem.nn.Nn;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** What the oracle does not reach. */
final class KernelTest extends OnMock {
  @Test
  void theSelfTestPasses() {
    assertThat(SelfTest.run(GPU, List.of(DType.FLOAT32, DType.INT32)).failures()).isEmpty();
  }

  @Test
  void theGradientsOfLayersStayOnTheDevice() {
    Tensor images = count(128).reshape(2, 1, 8, 8).castTo(DType.FLOAT32).div(128).to(GPU);
    Tensor weight = count(54).reshape(6, 1, 3, 3).castTo(DType.FLOAT32).div(54).to(GPU);
    long before = Memory.stats().hostFallbacks();
    Gradients gradients =
        Grad.of(
            List.of(images, weight),
            () -> {
              Tensor features = Nn.maxPool2d(Nn.conv2d(images, weight, null, 1, 1), 2);
              Tensor x = Nn.avgPool2d(features, 2).reshape(2, 6, 4);
              return Nn.multiHeadAttention(x, x, x, 2, null, true).sum();
            });
    assertThat(Memory.stats().hostFallbacks()).isEqualTo(before);
    assertThat(gradients.get(weight).device()).isSameAs(GPU);
  }

  @Test
  void theBenchmarkReportsEachTarget() {
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    GpuBenchmark.run(GPU, 256, new PrintStream(text, true, UTF_8));
    assertThat(text.toString(UTF_8).lines())
        .hasSize(5)
        .allMatch(line -> line.contains("for a target of"));
  }

  @Test
  void randomValuesAreThoseOfTheCpu() {
    for (DType dtype : List.of(DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32, DType.FLOAT64)) {
      assertDrawsAlike("uniform", dtype, new long[] {dtype.code()}, -0.3, 2.7);
      assertDrawsAlike("normal", dtype, new long[] {dtype.code()}, 1, 3);
    }
    assertDrawsAlike("integers", DType.INT8, new long[] {-5, 100, DType.INT8.code()});
    assertDrawsAlike(
        "integers", DType.INT32, new long[] {0, (1 << 24) - 65_000, DType.INT32.code()});
    // So wide a range that a quarter of the draws are tried again.
    assertDrawsAlike(
        "integers", DType.INT64, new long[] {Long.MIN_VALUE, 1L << 62, DType.INT64.code()});
    assertDrawsAlike("bernoulli", DType.BOOL, new long[] {}, 0.3);
  }

  private static void assertDrawsAlike(String op, DType dtype, long[] own, double... floats) {
    long[] integers =
        LongStream.concat(
                LongStream.of(-77, 3), LongStream.concat(LongStream.of(own), LongStream.of(1001)))
            .toArray();
    Tensor onHost = Tensors.zeros(dtype, 1001);
    Tensor onGpu = Tensors.zeros(MemorySpace.device(GPU), dtype, 1001);
    long launches = Counter.LAUNCHES.get();
    for (Tensor out : List.of(onHost, onGpu)) {
      try (OpContext context = OpContext.create()) {
        context.setIArguments(integers).setTArguments(floats).setOutputs(out).exec(op);
      }
    }
    assertThat(Counter.LAUNCHES.get()).isEqualTo(launches + 1);
    assertThat(onGpu.to(Device.cpu()).contentEquals(onHost)).as(op + " of " + dtype).isTrue();
  }

  /** From its third run on, a call repeats its launches if its operands are aligned as before. */
  @Test
  void aRepeatedCallFollowsItsOperandsAndNumbers() {
    Tensor x = count(40_000).to(GPU);
    long launches = Counter.LAUNCHES.get();
    int[] offsets = {0, 4, 8, 400, 1, 12, 0};
    for (int offset : offsets) {
      assertLine(x.get(offset + ":" + (offset + 33_001)).add(7), 1, offset + 7);
    }
    assertThat(Counter.LAUNCHES.get() - launches).isEqualTo(offsets.length);
    for (int factor : new int[] {2, 2, 2, 3, 3, 3, 2}) {
      assertLine(x.get(":5").mul(factor), factor, 0);
    }
    for (int row = 0; row < 5; row++) {
      Tensor four = x.reshape(-1, 4).get(row + "");
      assertThat(four.sum().getLong()).isEqualTo(16L * row + 6);
      assertThat(Tensors.concat(0, four, x.get(":1")).toIntArray())
          .containsExactly(4 * row, 4 * row + 1, 4 * row + 2, 4 * row + 3, 0);
      Tensor floats = four.castTo(DType.FLOAT32);
      assertThat(floats.mmul(floats).getLong()).isEqualTo(64L * row * row + 48L * row + 14);
    }
  }

  @Test
  void vectorLoadsSuitEveryOffsetAndRowLength() {
    Tensor x = count(40_000).to(GPU);
    for (int offset = 0; offset <= 4; offset++) {
      assertLine(x.get(offset + ":39999").add(1), 1, offset + 1);
    }
    Tensor rows = x.reshape(200, 200);
    Tensor expected = rows.dup(Device.cpu()).get(":, :199").add(count(200).reshape(200, 1));
    Tensor out = Tensors.zeros(MemorySpace.device(GPU), DType.INT32, 200, 200).get(":, :199");
    rows.get(":, :199").add(count(200).reshape(200, 1), out);
    assertThat(out.toIntArray()).isEqualTo(expected.toIntArray());
  }
}

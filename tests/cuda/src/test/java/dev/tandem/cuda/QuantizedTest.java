package dev.tandem.cuda;

import static dev.tandem.DType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.nn.Nn;
import dev.tandem.nn.Quantization;
import dev.tandem.nn.Quantized;
import dev.tandem.random.Rng;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the oracle cannot see of packed weights on a GPU. */
final class QuantizedTest extends OnMock {
  private final Rng rng = Rng.seeded(1);

  @ParameterizedTest
  @EnumSource(Quantization.class)
  void packsTheSameBytesAsTheCpu(Quantization format) {
    Tensor x = rng.normal(FLOAT32, 9, 512).mul(rng.normal(FLOAT32, 9, 1).mul(4).exp());
    x.get("0, :300").assign(0);
    x.get("1").addi(5);
    assertThat(Quantized.of(x.dup(GPU), format).blocks().toByteArray())
        .isEqualTo(Quantized.of(x, format).blocks().toByteArray());
    x.get("2, 7").assign(Double.NaN);
    assertThat(Quantized.of(x.dup(GPU), format).dequantize(FLOAT32).getDouble(2, 7)).isNaN();
  }

  @Test
  void aFewRowsAreOneLaunchThatFollowsItsOperands() {
    Quantized weight = Quantized.of(rng.normal(FLOAT32, 50, 96).dup(GPU), Quantization.Q4_0);
    Tensor unpacked = weight.dequantize(FLOAT32);
    for (long rows : new long[] {1, 1, 1, 8, 8, 8}) {
      Tensor x = rng.normal(FLOAT32, rows, 96).dup(GPU);
      long launches = Counter.LAUNCHES.get();
      Tensor result = Nn.linear(x, weight);
      assertThat(Counter.LAUNCHES.get()).isEqualTo(launches + 1);
      assertThat(result.allClose(Nn.linear(x, unpacked), 1e-5, 1e-4)).isTrue();
    }
  }

  @Test
  void aLargeWeightIsUnpackedInParts() {
    Quantized weight = Quantized.of(rng.normal(FLOAT32, 2100, 256), Quantization.Q8_0);
    Tensor x = rng.normal(FLOAT32, 33, 256);
    Tensor bias = rng.normal(FLOAT32, 2100);
    long products = Counter.PRODUCTS.get();
    Tensor result = Nn.linear(x.dup(GPU), weight.to(GPU), bias.dup(GPU));
    assertThat(Counter.PRODUCTS.get() - products).isGreaterThan(1);
    assertThat(result.allClose(Nn.linear(x, weight.dequantize(FLOAT32), bias), 1e-5, 1e-4))
        .isTrue();
  }

  @Test
  void cuBlasTakesBytesOfAnySize() {
    Tensor a = rng.integers(-128, 128, DType.INT8, 19, 45);
    Tensor b = rng.integers(-128, 128, DType.INT8, 45, 23);
    long products = Counter.PRODUCTS.get();
    assertThat(a.dup(GPU).mmul(b.dup(GPU), DType.INT32).toIntArray())
        .isEqualTo(a.castTo(DType.INT32).mmul(b).toIntArray());
    assertThat(Counter.PRODUCTS.get()).isEqualTo(products + 1);
  }
}

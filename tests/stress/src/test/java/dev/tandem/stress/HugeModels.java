package dev.tandem.stress;

import static dev.tandem.DType.BFLOAT16;
import static dev.tandem.DType.COMPLEX64;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT8;
import static dev.tandem.DType.UINT8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Compiled;
import dev.tandem.Complex;
import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.nn.Nn;
import dev.tandem.nn.Quantization;
import dev.tandem.nn.Quantized;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import dev.tandem.signal.Fft;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/**
 * Gradients, compiled functions, packed weights and complex numbers, on matrices of zeros with a
 * mark in the third row from the end.
 */
record HugeModels(long rows, long columns) {
  Map<String, ThrowingCallable> checks() {
    Map<String, ThrowingCallable> checks = new LinkedHashMap<>();
    checks.put("gradient", this::gradient);
    checks.put("compiled", this::compiled);
    checks.put("packed", this::packed);
    checks.put("complex", this::complex);
    return checks;
  }

  private void gradient() {
    Tensor x = Tensors.zeros(BFLOAT16, rows, columns);
    x.setDouble(rows - 3, 7, 5);
    Tensor slopes = Grad.of(List.of(x), () -> x.square().sum().add(x.get("-1, -1"))).get(x);
    assertThat(slopes.countNonzero().getLong()).isEqualTo(2);
    assertThat(slopes.getDouble(rows - 3, 7)).isEqualTo(10);
    assertThat(slopes.getDouble(-1, -1)).isEqualTo(1);
  }

  /** Its second temporary lies past 2^31 in the arena. */
  private void compiled() {
    Tensor x = Tensors.zeros(INT8, rows, columns);
    try (Compiled f = Compiled.unary(t -> t.add(3).roll(1, 0).roll(1, 1).sub(3).argMax())) {
      for (long column = 7; column < 10; column++) {
        x.setLong(rows - 3, column, column);
        assertThat(f.apply(x).getLong()).isEqualTo((rows - 2) * columns + column + 1);
      }
    }
  }

  /** With 127 as the greatest of each block, Q8_0 rounds nothing. */
  private void packed() {
    long features = columns / 32 * 32;
    Tensor row = Tensors.full(FLOAT32, 127, 1, features);
    Tensor blocks = Tensors.zeros(UINT8, rows, Quantization.Q8_0.rowBytes(features));
    blocks.get("-3:-2").assign(Quantized.of(row, Quantization.Q8_0).blocks());
    Quantized weight = Quantized.ofBlocks(blocks, Quantization.Q8_0);
    for (long inputs : new long[] {1, 5}) {
      Tensor input = Tensors.zeros(FLOAT32, inputs, features);
      input.get(":, -1").assign(127);
      Tensor product = Nn.linear(input, weight).get(Index.point(inputs - 1));
      assertThat(product.get("-4:").toDoubleArray()).containsExactly(0, 127 * 127, 0, 0);
      assertThat(product.countNonzero().getLong()).isEqualTo(1);
    }
    assertThat(Nn.embedding(Tensors.of(new long[] {rows - 3}), weight).contentEquals(row)).isTrue();
    assertThat(Neighbors.search(weight, row, 1, Metric.DOT).indices().toLongArray())
        .containsExactly(rows - 3);
  }

  /** It has as many parts as the others have elements. */
  private void complex() {
    long width = (columns + 1) / 2;
    Tensor z = Tensors.zeros(COMPLEX64, rows, width);
    Complex mark = new Complex(3, 4);
    z.setComplex(rows - 3, 0, mark);
    assertThat(z.imag().argMax().getLong()).isEqualTo((rows - 3) * width);
    assertThat(z.viewAsReal().argMax().getLong()).isEqualTo((rows - 3) * width * 2 + 1);
    assertThat(z.sum().getComplex()).isEqualTo(mark);
    assertThat(z.normMax().getDouble()).isEqualTo(5);
    assertThat(z.mmul(Tensors.ones(COMPLEX64, width)).getComplex(rows - 3)).isEqualTo(mark);
    // An impulse has a flat spectrum.
    assertThat(Fft.fft(z.get("-3"), 8, 0).sum().getComplex()).isEqualTo(new Complex(24, 32));
    assertThat(z.muli(Tensors.complex(0f, 1f)).sum().getComplex()).isEqualTo(new Complex(-4, 3));
  }
}

package dev.tandem;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.backend.OpContext;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.linalg.Linalg;
import dev.tandem.random.Rng;
import java.util.Collections;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(ScopeExtension.class)
class ProductsTest {

  @Test
  void aMismatchNamesTheOpAndBothShapes() {
    Tensor a = Tensors.ones(DType.FLOAT32, 2, 3);
    assertThatThrownBy(() -> a.mmul(a))
        .isInstanceOf(ShapeException.class)
        .hasMessageContainingAll("mmul", "[2, 3]", "3 and 2");
    assertThatThrownBy(() -> Tensors.einsum("ij,jk", a, a))
        .isInstanceOf(ShapeException.class)
        .hasMessageContainingAll("einsum", "[2, 3]", "subscript j has sizes 3 and 2");
    Tensor b = Tensors.ones(DType.FLOAT32, 4, 3);
    assertThatThrownBy(() -> a.cross(b)).hasMessageStartingWith("cross of [2, 3] and [4, 3]");
    assertThatThrownBy(() -> a.vecdot(b)).hasMessageStartingWith("vecdot of [2, 3] and [4, 3]");
    assertThatThrownBy(() -> a.gt(0).cross(a.gt(0)))
        .isInstanceOf(DTypeException.class)
        .hasMessageStartingWith("cross");
  }

  @Test
  void aCompositeRefusesUnderItsOwnName() {
    Tensor vector = Tensors.ones(DType.FLOAT32, 3);
    assertThatThrownBy(vector::trace).hasMessageStartingWith("trace");
    assertThatThrownBy(() -> Linalg.vectorNorm(vector, 2, 5)).hasMessageStartingWith("vectorNorm");
    assertThatThrownBy(() -> vector.assign(Tensors.ones(DType.FLOAT32, 4)))
        .hasMessageStartingWith("assign");
  }

  @Test
  void aResultTooLargeToHoldIsRefused() {
    Tensor column = Tensors.ones(DType.FLOAT32, 1, 1).broadcastTo(1L << 25, 1);
    assertThatThrownBy(() -> column.mmul(column.transpose()))
        .isInstanceOf(NativeMemoryException.class);
    Tensor empty = Tensors.zeros(DType.FLOAT32, 1L << 40, 0);
    assertThatThrownBy(() -> empty.mmul(empty.transpose())).isInstanceOf(ShapeException.class);
  }

  @Test
  void halvesAreSummedInFloat32() {
    // A sum in FLOAT16 would stop at 2048, and one in BFLOAT16 at 256.
    for (DType dtype : new DType[] {DType.FLOAT16, DType.BFLOAT16}) {
      Tensor ones = Tensors.ones(dtype, 8192);
      assertThat(ones.mmul(ones).getDouble()).isEqualTo(8192);
    }
  }

  @Test
  void withoutHelpersTheSumsAreTheTextbookOnes() {
    Tensor a = Rng.seeded(2).normal(DType.FLOAT32, 100);
    float sum = 0;
    for (float value : a.toFloatArray()) {
      sum += value * value;
    }
    try (OpContext context = OpContext.create()) {
      Tensor plain = context.allowHelpers(false).setInputs(a, a).exec("mmul").get(0);
      assertThat(plain.toFloatArray()).containsExactly(sum);
    }
  }

  @Test
  void einsumAvoidsAHugeIntermediate() {
    // From left to right, this would begin with a matrix of 2^40 elements.
    long n = 1 << 20;
    Tensor tall = Tensors.ones(DType.FLOAT64, n, 2);
    Tensor result = Tensors.einsum("ij,kj,k->i", tall, tall, Tensors.ones(DType.FLOAT64, n));
    assertThat(result.shape()).containsExactly(n);
    assertThat(result.getDouble(n - 1)).isEqualTo(2.0 * n);
  }

  @Test
  void einsumTakesUpTo64Operands() {
    Tensor[] twos = Collections.nCopies(64, Tensors.of(new double[] {2, 1})).toArray(Tensor[]::new);
    assertThat(Tensors.einsum("i,".repeat(63) + "i->i", twos).toDoubleArray())
        .containsExactly(0x1p64, 1);
    Tensor[] more = Collections.nCopies(65, twos[0]).toArray(Tensor[]::new);
    assertThatThrownBy(() -> Tensors.einsum("i,".repeat(64) + "i", more))
        .hasMessageContaining("limit of 64");
  }
}

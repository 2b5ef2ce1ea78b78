package dev.tandem.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Expr;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.OpContext;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.memory.MemorySpace;
import java.util.Collections;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The launches of elementwise and shaping ops, and their errors. */
final class MapTest extends OnMock {
  @Test
  void aLongExpressionWithSharedTermsIsCutIntoKernels() {
    Tensor x = count(5).to(GPU);
    Expr older = x.lazy();
    Expr newer = x.lazy().add(1);
    int[] expected = {0, 1};
    int[] slope = {1, 1};
    for (int step = 0; step < 1500; step++) {
      Expr next = older.add(newer);
      older = newer;
      newer = next;
      expected = new int[] {expected[1], expected[0] + expected[1]};
      slope = new int[] {slope[1], slope[0] + slope[1]};
    }
    long launches = Counter.LAUNCHES.get();
    assertLine(newer.eval(), slope[1], expected[1]);
    assertThat(Counter.LAUNCHES.get() - launches).isBetween(2L, 12L);
  }

  @Test
  void manyPartsShareTheirLaunches() {
    Tensor part = count(3).to(GPU).add(0);
    long launches = Counter.LAUNCHES.get();
    Tensor joined = Tensors.concat(0, Collections.nCopies(200, part));
    assertThat(Counter.LAUNCHES.get() - launches).isEqualTo(3);
    assertThat(joined.toIntArray()).isEqualTo(IntStream.range(0, 600).map(i -> i % 3).toArray());
  }

  @Test
  void aCheckedCopyNamesAMisfitAndWritesNothing() {
    Tensor out = Tensors.zeros(MemorySpace.device(GPU), DType.UINT8, 256);
    Tensor numbers = count(257).to(GPU);
    for (DType dtype : new DType[] {DType.INT32, DType.UINT16, DType.FLOAT32}) {
      assertThatThrownBy(() -> copyInRange(numbers.castTo(dtype).get("1:"), out))
          .isInstanceOf(DTypeException.class)
          .hasMessageFindingMatch("256(.0)? is outside the range of uint8");
      assertLine(out, 0, 0);
    }
    copyInRange(numbers.get(":256").add(0.5), out);
    assertLine(out, 1, 0);
  }

  private static void copyInRange(Tensor from, Tensor to) {
    try (OpContext context = OpContext.create().setInputs(from).setOutputs(to)) {
      context.setIArguments(to.dtype().code(), 0, 1).exec("copy");
    }
  }

  /** The lanes beside a slice hold negative exponents, which are loaded but do not count. */
  @Test
  void aNegativeExponentCountsOnlyInsideItsView() {
    Tensor exponents = Tensors.full(DType.INT32, -1, 40_000).dup(GPU);
    Tensor inner = exponents.get("1:39998").assign(1);
    Tensor bases = count(39_997).to(GPU);
    assertLine(bases.pow(inner), 1, 0);
    assertThatThrownBy(() -> bases.pow(exponents.get("2:39999"))).hasMessageContaining("negative");
  }
}

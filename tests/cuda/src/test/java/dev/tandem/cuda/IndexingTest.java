package dev.tandem.cuda;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.backend.OpContext;
import org.junit.jupiter.api.Test;

/** The refusals of the indexing and sorting kernels that the oracle does not reach. */
final class IndexingTest extends OnMock {
  @Test
  void aBadPositionIsReportedWithItsOwnAxis() {
    Tensor x = count(12).reshape(4, 3).to(GPU);
    Index rows = Index.of(count(2).to(GPU));
    Index columns = Index.of(count(2).mul(5).to(GPU));
    assertThatThrownBy(() -> x.get(rows, columns).toIntArray())
        .hasMessageContaining("index 5 is outside axis 1 of size 3");
  }

  @Test
  void aLongScatterWithOneBadPositionWritesNothing() {
    for (int size : new int[] {20, 40_000}) {
      Tensor table = count(size).dup(GPU);
      Tensor positions = count(40_000).remainder(size);
      positions.setLong(39_999, size);
      assertThatThrownBy(
              () -> table.scatterAddi(positions.to(GPU), count(40_000).to(GPU), 0).toIntArray())
          .isInstanceOf(IndexOutOfBoundsException.class);
      assertLine(table, 1, 0);
    }
  }

  @Test
  void aWrongSizeOfAResultIsRefused() {
    Tensor x = count(6).to(GPU);
    for (long size : new long[] {0, 4}) {
      assertRefused("nonzero", "5 elements are not zero", new long[] {size}, x);
      assertRefused("takeMasked", "3 elements are picked", new long[] {size}, x, x.gt(2));
      assertRefused("runs", "there are 6 runs", new long[] {size}, x);
    }
    for (long total : new long[] {0, 14, 99}) {
      assertRefused("repeat", "the counts add up to 15", new long[] {0, total}, x, x);
    }
    assertRefused("runs", "index 6 is outside 6 elements", new long[] {6}, x, x.add(1));
  }

  private static void assertRefused(String op, String message, long[] integers, Tensor... inputs) {
    try (OpContext context = OpContext.create().setInputs(inputs).setIArguments(integers)) {
      assertThatThrownBy(() -> context.exec(op).get(0).toLongArray()).hasMessageContaining(message);
    }
  }
}

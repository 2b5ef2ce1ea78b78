package dev.tandem.nn;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.testing.Counted;
import org.junit.jupiter.api.Test;

class GroupedHeadsTest extends Counted {
  private static Tensor heads(long count) {
    return Tensors.ones(DType.FLOAT32, 1, count, 3, 5);
  }

  @Test
  void keysAndValuesOfDifferingHeadsAreNamedAsTheyWereGiven() {
    assertThatThrownBy(() -> Nn.attention(heads(8), heads(2), heads(4)))
        .isInstanceOf(ShapeException.class)
        .hasMessageContainingAll("[1, 2, 3, 5] has 2 heads", "[1, 4, 3, 5] has 4");
  }
}

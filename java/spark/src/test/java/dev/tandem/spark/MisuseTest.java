package dev.tandem.spark;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.ClosedException;
import dev.tandem.DTypeException;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.search.Metric;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class MisuseTest extends OnSpark {
  @Test
  void wrongArgumentsAreRefusedOnTheDriver() {
    Tensor x = Tensors.ones(FLOAT32, 5, 3);
    RowTensor rows = RowTensor.of(spark, x, 2);
    refuses(() -> RowTensor.of(spark, x, 0), "at least 1 partition, not 0");
    refuses(() -> RowTensor.of(spark, x.sum(), 1), "rank 0 has no rows");
    refuses(() -> rows.search(x, 6, Metric.DOT), "k must be from 0 to the 5 rows, not 6");
    refuses(() -> rows.search(x.transpose(), 1, Metric.DOT), "[3, 5] do not match rows of 3");
    refuses(() -> rows.pca(4), "k must be from 1 to the 3 columns, not 4");
    refuses(() -> RowTensor.of(spark, x.get(":1"), 1).pca(1), "2 or more rows, but there are 1");
    refuses(() -> RowTensor.of(spark, x.get(":0"), 1).columnStatistics(), "but there are 0");
    refuses(() -> RowTensor.of(spark, x.get("0"), 1).gram(), "gram: needs a matrix");
    Object unserializable = new Object();
    refuses(() -> rows.map(b -> b.add(unserializable.hashCode())), "serialized: java.lang.Object");
    try (BroadcastTensor wrong = BroadcastTensor.of(spark, x)) {
      refuses(() -> rows.mmul(wrong), "[5, 3] cannot be multiplied by shape [5, 3]");
    }
    for (String size : new String[] {"0", "2g", "much"}) {
      spark.conf().set(BlockSize.SETTING, size);
      refuses(() -> RowTensor.of(spark, x, 1), "spark.tandem.blockSize");
    }
  }

  @Test
  void aFunctionThatBreaksItsRulesHasItsBlockNamed() {
    RowTensor rows = RowTensor.of(spark, Tensors.ones(FLOAT32, 5, 3), 2);
    assertThatThrownBy(() -> rows.map(b -> b.get(":1")).collect())
        .hasRootCauseInstanceOf(ShapeException.class)
        .hasMessageContaining("gave shape [1, 3] for the block of 3 rows from row 0");
    assertThatThrownBy(() -> rows.map(b -> null).collect()).hasMessageContaining("gave null");
    assertThatThrownBy(() -> rows.map(b -> b.mmul(b.transpose())).gram())
        .hasRootCauseInstanceOf(ShapeException.class)
        .hasMessageContaining("from row 3 became float32 of shape [2]");
    assertThatThrownBy(() -> rows.map(b -> b.size(0) == 2 ? b.castTo(FLOAT64) : b).collect())
        .hasRootCauseInstanceOf(DTypeException.class)
        .hasMessageContaining("from row 3 became float64");
  }

  @Test
  void pcaRefusesNan() {
    RowTensor rows = RowTensor.of(spark, Tensors.full(FLOAT32, Double.NaN, 5, 3), 2);
    assertThatThrownBy(() -> rows.pca(1))
        .isInstanceOf(ArithmeticException.class)
        .hasMessageContaining("NaN");
  }

  @Test
  void aClosedBroadcastIsRefused() {
    RowTensor rows = RowTensor.of(spark, Tensors.ones(FLOAT32, 5, 3), 2);
    BroadcastTensor closed = BroadcastTensor.of(spark, Tensors.ones(FLOAT32, 3));
    RowTensor closing =
        rows.map(
            b -> {
              closed.close();
              return b;
            });
    assertThatThrownBy(closing::collect).hasMessageContaining("only the driver can close");
    closed.close();
    closed.close();
    assertThatThrownBy(closed::value).isInstanceOf(ClosedException.class);
    assertThatThrownBy(() -> rows.mmul(closed)).isInstanceOf(ClosedException.class);
  }

  @Test
  void theDriverIsNoTask() {
    assertThatThrownBy(TandemTask::current).hasMessage("this thread runs no Spark task");
  }

  private static void refuses(ThrowingCallable call, String message) {
    assertThatThrownBy(call)
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(message);
  }
}

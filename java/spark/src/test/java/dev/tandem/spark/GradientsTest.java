package dev.tandem.spark;

import static dev.tandem.DType.BFLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT32;
import static dev.tandem.DType.INT64;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DTypeException;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.memory.Memory;
import dev.tandem.nn.Layer;
import dev.tandem.nn.Parts;
import dev.tandem.nn.Weight;
import dev.tandem.random.Rng;
import dev.tandem.train.Optimizer;
import dev.tandem.train.Optimizers;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GradientsTest extends OnSpark {
  private static final AtomicInteger FAILURES = new AtomicInteger();

  private final Rng rng = Rng.seeded(11);

  /** A task gets a second attempt. */
  @Override
  Map<String, String> settings() {
    return Map.of("spark.master", "local[2,2]");
  }

  /** Its target depends on the id, so that a row with another's id would show. */
  private static Tensor loss(List<Tensor> p, Tensor rows, Tensor ids) {
    Tensor guess = rows.mmul(p.get(0)).add(p.get(1)).tanh().sum(1);
    return guess.sub(ids.remainder(3).castTo(rows.dtype())).square().mean();
  }

  private static void assertAlike(Gradients expected, Gradients actual, double tolerance) {
    assertThat(actual.inputs()).isEqualTo(expected.inputs());
    for (int i = 0; i < expected.tensors().size(); i++) {
      assertClose(expected.tensors().get(i), actual.tensors().get(i), tolerance, tolerance);
    }
  }

  /** 40 partitions make a tree of two levels, and 7 rows leave most of them empty. */
  @ParameterizedTest
  @ValueSource(ints = {7, 30_001})
  void itIsOneMachinesGradient(int count) {
    Tensor x = rng.normal(FLOAT64, count, 6);
    List<Tensor> p = List.of(rng.normal(FLOAT64, 4, 6).transpose(), rng.normal(FLOAT64));
    Gradients alone = Grad.of(p, () -> loss(p, x, Tensors.arange(INT64, count)));
    assertAlike(alone, RowTensor.of(spark, x, 40).gradients(p, GradientsTest::loss), 1e-12);
  }

  @Test
  void unevenPartitionsCountByTheirRowsAndIdsAreTheColumns() {
    // The four partitions keep 2, 0, 40 and 100 rows.
    Dataset<Row> table =
        spark
            .range(0, 400, 1, 4)
            .where("id < 2 OR id >= 260")
            .selectExpr("id * id AS key", "array(sin(id), id / 400) AS x");
    RowTensor rows = RowTensor.fromColumn(table, "x", "key");
    Tensor keys =
        Tensors.of(table.collectAsList().stream().mapToLong(row -> row.getLong(0)).toArray());
    List<Tensor> p = List.of(rng.normal(FLOAT64, 2, 3), rng.normal(FLOAT64, 3));
    Tensor x = rows.collect();
    assertAlike(Grad.of(p, () -> loss(p, x, keys)), rows.gradients(p, GradientsTest::loss), 1e-12);
  }

  @Test
  void parametersMayBeTiedUnusedOrOfMixedDTypes() {
    Tensor w = Tensors.scalar(3f);
    Tensor half = Tensors.ones(BFLOAT16, 2);
    List<Tensor> p = List.of(w, half, w, Tensors.ones(FLOAT64, 0, 2), Tensors.ones(FLOAT32, 2));
    // In bfloat16, a sum of so many shares would stall far below its end.
    spark.conf().set(BlockSize.SETTING, "4");
    Gradients g =
        RowTensor.of(spark, Tensors.ones(FLOAT32, 1024), 1)
            .gradients(
                p, (own, x, ids) -> x.mul(own.get(0)).mul(own.get(2)).mean().add(own.get(1).sum()));
    assertThat(g.value().getDouble()).isEqualTo(11);
    assertEqual(Tensors.scalar(6f), g.get(w));
    assertEqual(half, g.get(half));
    assertEqual(Tensors.zeros(FLOAT32, 2), g.get(p.get(4)));
  }

  private static final class Network implements Layer {
    final Parts parts = Parts.create();
    final Weight hidden;
    final Weight output;

    Network(long seed) {
      Rng rng = Rng.seeded(seed);
      hidden = parts.parameter("hidden", rng.normal(0, 0.4, FLOAT32, 6, 5));
      output = parts.parameter("output", rng.normal(0, 0.4, FLOAT32, 5, 1));
    }

    @Override
    public Parts parts() {
      return parts;
    }

    @Override
    public Tensor apply(Tensor x) {
      return x.mmul(hidden.get()).tanh().mmul(output.get());
    }
  }

  private static Tensor error(Layer model, Tensor x) {
    return model.apply(x).sub(x.get(":, :1")).square().mean();
  }

  @Test
  void aModelTrainsAsOnOneMachineAndNothingPilesUp() throws InterruptedException {
    Tensor x = rng.normal(FLOAT32, 2000, 6);
    RowTensor rows = RowTensor.of(spark, x, 2);
    try (Layer here = new Network(1);
        Layer spread = new Network(1);
        Optimizer first = Optimizers.sgd(here.parameters(), 0.1);
        Optimizer second = Optimizers.sgd(spread.parameters(), 0.1)) {
      long buffers = Memory.stats().liveBuffers();
      for (int step = 0; step < 30; step++) {
        try (Scope scope = Scope.open()) {
          first.step(Grad.of(here.parameters(), () -> error(here, x)));
          second.step(rows.gradients(spread, () -> new Network(2), (own, b, ids) -> error(own, b)));
        }
      }
      await("the broadcasts to go", () -> Memory.stats().liveBuffers() == buffers);
      here.state().forEach((name, w) -> assertClose(w, spread.state().get(name), 0, 1e-5));
    }
  }

  @Test
  void aTaskThatFailsHalfwayCountsOnce() {
    RowTensor rows = RowTensor.of(spark, rng.normal(FLOAT32, 6000, 6), 3);
    List<Tensor> p = List.of(rng.normal(FLOAT32, 6, 4), rng.normal(FLOAT32, 4));
    FAILURES.set(0);
    Gradients retried =
        rows.gradients(
            p,
            (own, block, ids) -> {
              Tensor loss = loss(own, block, ids);
              if (ids.getLong(0) % 2000 > 0 && TaskContext.get().attemptNumber() == 0) {
                FAILURES.incrementAndGet();
                throw new IllegalStateException("lost, after a first block");
              }
              return loss;
            });
    assertThat(FAILURES).hasValue(3);
    assertAlike(rows.gradients(p, GradientsTest::loss), retried, 0);
  }

  @Test
  void misuseIsNamed() {
    List<Tensor> p = List.of(Tensors.ones(FLOAT32, 6));
    RowTensor rows = RowTensor.of(spark, Tensors.ones(FLOAT32, 4, 6), 1);
    RowTensor none = RowTensor.of(spark, Tensors.ones(FLOAT32, 0, 6), 1);
    assertThatThrownBy(() -> none.gradients(p, GradientsTest::loss))
        .isInstanceOf(ShapeException.class)
        .hasMessageContaining("needs 1 or more rows");
    assertThatThrownBy(() -> rows.gradients(List.of(Tensors.ones(INT32)), GradientsTest::loss))
        .isInstanceOf(DTypeException.class);
    assertThatThrownBy(() -> rows.gradients(p, (own, block, ids) -> block.mmul(own.get(0))))
        .rootCause()
        .isInstanceOf(ShapeException.class);
    try (Layer model = new Network(1)) {
      assertThatThrownBy(
              () -> rows.gradients(model, () -> Tensor::relu, (own, b, ids) -> error(own, b)))
          .hasMessageContaining("'hidden' is not in the layer");
    }
  }
}

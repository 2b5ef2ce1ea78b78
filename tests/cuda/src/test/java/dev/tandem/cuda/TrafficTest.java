package dev.tandem.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.nn.Nn;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An op that bandwidth bounds reads each operand once, and writes its result once. */
final class TrafficTest extends OnMock {
  private static final int ROWS = 256;
  private static final int COLUMNS = 1024;

  /** A smaller tensor, such as a row of weights, stays in a GPU's cache. */
  private static final int UNCACHED_BYTES = 8 << 10;

  private Tensor x;
  private Tensor y;
  private Tensor row;

  @BeforeEach
  void makeOperands() {
    x = floats(ROWS * COLUMNS).reshape(ROWS, COLUMNS);
    y = x.neg();
    row = floats(COLUMNS);
    Driver.countTrafficFrom(UNCACHED_BYTES);
  }

  @AfterEach
  void stopCounting() {
    Driver.countTrafficFrom(0);
  }

  @Test
  void elementwiseOps() {
    assertMoves(2, () -> x.exp());
    assertMoves(3, () -> x.add(y));
    assertMoves(2, () -> x.mul(row));
    assertMoves(1.5, () -> x.castTo(DType.BFLOAT16));
    assertMoves(3, () -> x.lazy().mul(y).add(x).tanh().eval());
    assertMoves(3, () -> x.get(":, 1:").add(y.get(":, :-1")));
  }

  @Test
  void copiesAndTransposes() {
    assertMoves(2, () -> x.matrixTranspose().dup());
    assertMoves(3, () -> x.matrixTranspose().add(y.reshape(COLUMNS, ROWS)));
    assertMoves(2, () -> x.reshape(4, 64, 32, 32).permute(0, 2, 3, 1).dup());
    assertMoves(4, () -> Tensors.concat(1, x, y));
  }

  @Test
  void reductions() {
    assertMoves(1, () -> x.sum());
    assertMoves(1, () -> x.sum(0));
    assertMoves(1, () -> x.sum(1));
    assertMoves(1, () -> x.argMax(1));
    assertMoves(1, () -> x.variance(1));
    assertMoves(1, () -> x.logSumExp(0));
    assertMoves(2, () -> x.cumsum(1));
  }

  @Test
  void fusedReductionsReadNoTemporary() {
    assertMoves(2, () -> x.lazy().sub(y).square().sum(1).eval());
    assertMoves(1, () -> x.lazy().mul(row).abs().max(0).eval());
    Expr total = x.lazy();
    for (int i = 1; i < 20; i++) {
      total = total.add(x.dup()).mul(1.0 / i);
    }
    Expr sums = total.sum(1);
    assertMoves(20, sums::eval);
  }

  @Test
  void softmaxAndNorms() {
    assertMoves(2, () -> x.softmax(1));
    assertMoves(2, () -> x.logSoftmax(1));
    assertMoves(2, () -> Nn.layerNorm(x, row, row, 1e-5));
    assertMoves(2, () -> Nn.rmsNorm(x, row, 1e-5));
  }

  private static Tensor floats(int length) {
    return count(length).castTo(DType.FLOAT32).to(GPU).div(length);
  }

  /** The op needs that many times the bytes of {@link #x}. */
  private static void assertMoves(double needed, Supplier<Tensor> op) {
    GPU.synchronize();
    long before = Counter.TRAFFIC.get();
    op.get().close();
    GPU.synchronize();
    double moved = (double) (Counter.TRAFFIC.get() - before) / (ROWS * COLUMNS * Float.BYTES);
    assertThat(moved).isBetween(0.99 * needed, 1.1 * needed);
  }
}

package dev.tandem.stress;

import static dev.tandem.DType.BOOL;
import static dev.tandem.DType.INT32;
import static dev.tandem.DType.INT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Npy;
import dev.tandem.random.Rng;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Ops, views and files on a matrix of zeros with a 1 near its start, a 5 far in, and a 2 last. */
final class HugeArrays implements AutoCloseable {
  /** With these, the last four rows lie past 2^31. */
  static final long ROWS = 65_539;

  static final long COLUMNS = 32_771;

  private final Scope scope = Scope.open();
  private final long rows;
  private final long columns;
  private final long length;
  private final long far;
  private final Tensor vector;
  private final Tensor matrix;

  HugeArrays(long rows, long columns) {
    this.rows = rows;
    this.columns = columns;
    length = rows * columns;
    far = (rows - 3) * columns + 7;
    vector = Tensors.zeros(INT8, length);
    vector.setLong(3, 1);
    vector.setLong(far, 5);
    vector.setLong(-1, 2);
    matrix = vector.reshape(rows, columns);
  }

  /** Takes the names of the checks to run, or none for all. */
  public static void main(String[] args) throws Exception {
    long start = System.nanoTime();
    try (HugeArrays arrays = new HugeArrays(ROWS, COLUMNS);
        Folder folder = Folder.create()) {
      Map<String, ThrowingCallable> checks = arrays.reads();
      checks.putAll(arrays.writes());
      checks.putAll(arrays.files(folder));
      checks.putAll(new HugeModels(ROWS, COLUMNS).checks());
      if (args.length > 0) {
        checks.keySet().retainAll(List.of(args));
      }
      run(checks);
      arrays.refusesJavaArrays();
    }
    Counters.assertZeroOnceCollected();
    System.out.printf("%d elements: all in %s%n", ROWS * COLUMNS, Clock.since(start));
  }

  /** Runs each in a scope, and all of them even if one fails. */
  static void run(Map<String, ThrowingCallable> checks) {
    List<String> failed = new ArrayList<>();
    checks.forEach(
        (name, check) -> {
          try (Scope scope = Scope.open()) {
            check.call();
            System.out.println(name + ": right");
          } catch (Throwable e) {
            failed.add(name + ": " + e);
            System.out.println(name + ": " + e);
          }
        });
    assertThat(failed).isEmpty();
  }

  /** These write no large array, so the zeros take no memory. */
  Map<String, ThrowingCallable> reads() {
    Map<String, ThrowingCallable> checks = new LinkedHashMap<>();
    checks.put("reversed view", () -> is(vector.flip().get(Index.point(length - 1 - far)), 5));
    checks.put("stepped view", () -> is(vector.get(Index.all().step(far)), 0, 5));
    checks.put("TAD", () -> is(matrix.tensorAlongDimension(rows - 3, 1).argMax(), 7));
    checks.put("column", () -> is(matrix.transpose().get("7").argMax(), rows - 3));
    checks.put("split", () -> is(vector.split(new long[] {far}, 0).get(1).sum(), 7));
    checks.put("sum", () -> is(vector.sum(), 8));
    checks.put("argMax", () -> is(vector.argMax(), far));
    return checks;
  }

  Map<String, ThrowingCallable> writes() {
    Map<String, ThrowingCallable> checks = new LinkedHashMap<>();
    checks.put("row sums", () -> is(matrix.sum(1).get("-3:"), 5, 0, 2));
    checks.put("column maxima", () -> is(matrix.max(0).get("3:8"), 1, 0, 0, 0, 5));
    checks.put("topK", () -> is(matrix.topK(1, 1).indices().get("-3:"), 7, 0, columns - 1));
    checks.put("fused sum", () -> is(vector.lazy().mul(2).add(1).sum().eval(), 16 + length));
    checks.put("product", () -> is(matrix.mmul(Tensors.ones(INT8, columns)).get("-3:"), 5, 0, 2));
    checks.put("count", () -> is(vector.eq(0).countNonzero(), length - 3));
    checks.put("in place", () -> isMarked(vector.add(3).subi(3)));
    checks.put("broadcast", () -> isMarked(matrix.mul(Tensors.ones(INT8, columns))));
    checks.put("cast", () -> is(vector.castTo(BOOL).nonzero().get(0), 3, far, length - 1));
    checks.put("mask", () -> is(vector.get(Index.of(vector.gt(0))), 1, 5, 2));
    checks.put("transposed copy", () -> is(matrix.transpose().flatten().argMax(), 8 * rows - 3));
    checks.put("take", () -> isMarked(matrix.take(Tensors.arange(INT32, rows), 0)));
    checks.put("roll", () -> is(vector.roll(-4).argMax(), far - 4));
    checks.put("pad", () -> is(vector.pad(new long[][] {{9, 0}}).argMax(), far + 9));
    checks.put("diff", () -> is(vector.diff(0).argMin(), far));
    checks.put("sort", () -> is(matrix.sort(1).get("-3:, -1"), 5, 0, 2));
    checks.put("device", () -> isMarked(vector.dup(Device.virtual(0)).muli(1).to(Device.cpu())));
    checks.put("random", this::randomTailIsFilled);
    return checks;
  }

  private void randomTailIsFilled() {
    Tensor tail = Rng.seeded(1).integers(7, 9, INT8, length).get("-200:");
    is(tail.unique(), 7, 8);
  }

  Map<String, ThrowingCallable> files(Folder folder) {
    Map<String, ThrowingCallable> checks = new LinkedHashMap<>();
    Path path = folder.file("huge");
    for (Saver saver : List.of(Saver.NPY, Saver.NPZ, Saver.SAFETENSORS, Saver.ND4J)) {
      checks.put(
          saver.name(),
          () -> {
            Files.deleteIfExists(path);
            saver.write(matrix, path);
            isMarked(saver.read(path));
          });
    }
    checks.put(
        "appended and mapped",
        () -> {
          Files.deleteIfExists(path);
          Npy.append(matrix.get(":-1"), path);
          Npy.append(matrix.get("-1:"), path);
          isMarked(Npy.map(path));
        });
    for (Saver saver : List.of(Saver.COMPRESSED, Saver.SERIAL)) {
      checks.put(
          saver + " stream",
          () -> {
            Files.deleteIfExists(path);
            try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(path))) {
              saver.write(matrix, out);
            }
            try (InputStream in = new BufferedInputStream(Files.newInputStream(path))) {
              isMarked(saver.read(in));
            }
          });
    }
    return checks;
  }

  void refusesJavaArrays() {
    assertThatThrownBy(vector::toByteArray).hasMessageContaining(Long.toString(length));
    assertThatThrownBy(() -> vector.lease().bytes()).isInstanceOf(IllegalStateException.class);
  }

  private void isMarked(Tensor tensor) {
    Tensor positions = tensor.ravel().nonzero().get(0);
    is(positions, 3, far, length - 1);
    is(tensor.take(positions), 1, 5, 2);
  }

  private static void is(Tensor tensor, long... values) {
    assertThat(tensor.toLongArray()).containsExactly(values);
  }

  @Override
  public void close() {
    scope.close();
  }
}

package dev.tandem.bench;

import static dev.tandem.DType.FLOAT32;

import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/**
 * Prints what shapes that never repeat cost, for python/small_probes.py. There are few shapes of 16
 * elements, so these have more elements and more axes.
 */
final class NewShapes {
  private static final int TIMED_RANK = 6;
  private static final int TIMED_ELEMENTS = 128;
  private static final int MOST_ELEMENTS = 256;
  private static final int WARM_PASSES = 4;

  /** Operands are made this many at a time, outside the clock, and are still in the CPU's cache. */
  private static final int GROUP = 32;

  private final Tensor data = Tensors.ones(FLOAT32, 4 * MOST_ELEMENTS);

  /** For each length of an operand's last axis, a matrix to multiply it by. */
  private final Tensor[] matrices = new Tensor[MOST_ELEMENTS + 1];

  private long shapesSeen;

  private NewShapes() {
    Arrays.setAll(matrices, rows -> operand(rows, 4));
  }

  public static void main(String[] arguments) {
    NewShapes shapes = new NewShapes();
    switch (arguments[0]) {
      case "add" -> shapes.printTimes(a -> a.add(a));
      case "sum" -> shapes.printTimes(a -> a.sum(-1));
      case "mmul" -> shapes.printTimes(shapes::product);
      case "memory" -> shapes.printMemory(200_000, 1_000_000);
      default -> throw new IllegalArgumentException("no probe " + arguments[0]);
    }
  }

  private Tensor product(Tensor a) {
    return a.mmul(matrices[(int) a.size(a.rank() - 1)]);
  }

  /** Nanoseconds of a first and of a later call, on contiguous and then on transposed operands. */
  private void printTimes(UnaryOperator<Tensor> op) {
    List<long[]> shapes = new ArrayList<>();
    for (int rank = 2; rank <= TIMED_RANK; rank++) {
      eachShape(new long[rank], 0, TIMED_ELEMENTS, shape -> shapes.add(shape.clone()));
    }
    Collections.shuffle(shapes, new Random(0));
    int third = shapes.size() / 3;
    for (int pass = 0; pass < WARM_PASSES; pass++) {
      times(op, shapes.subList(0, third), pass % 2 == 0);
    }
    System.out.println(times(op, shapes.subList(third, 2 * third), false));
    System.out.println(times(op, shapes.subList(2 * third, shapes.size()), true));
  }

  private String times(UnaryOperator<Tensor> op, List<long[]> shapes, boolean transposed) {
    double[] first = new double[shapes.size() / GROUP];
    double[] later = new double[first.length];
    Tensor[] operands = new Tensor[GROUP];
    for (int group = 0; group < first.length; group++) {
      for (int i = 0; i < GROUP; i++) {
        long[] shape = shapes.get(group * GROUP + i);
        operands[i] = transposed ? transposedOperand(shape) : operand(shape);
      }
      first[group] = nanoseconds(op, operands);
      // A cache may admit a call only when it comes a second time.
      nanoseconds(op, operands);
      later[group] = nanoseconds(op, operands);
      Arrays.stream(operands).forEach(Tensor::close);
    }
    return Probes.median(first) + " " + Probes.median(later);
  }

  private static double nanoseconds(UnaryOperator<Tensor> op, Tensor[] operands) {
    long start = System.nanoTime();
    for (Tensor operand : operands) {
      op.apply(operand).close();
    }
    return (double) (System.nanoTime() - start) / operands.length;
  }

  /** Resident bytes after each of these numbers of shapes, which take the three ops in turn. */
  private void printMemory(long early, long all) {
    Consumer<long[]> use =
        shape -> {
          if (++shapesSeen > all) {
            return;
          }
          try (Tensor a = operand(shape)) {
            (shapesSeen % 3 == 0 ? a.add(a) : shapesSeen % 3 == 1 ? a.sum(-1) : product(a)).close();
            if (shapesSeen == early || shapesSeen == all) {
              System.out.println(Probes.residentBytes());
            }
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        };
    for (int rank = 2; shapesSeen < all; rank++) {
      eachShape(new long[rank], 0, MOST_ELEMENTS, use);
    }
  }

  /** Fills {@code shape} from {@code axis} on, in every way that has at most that many elements. */
  private static void eachShape(long[] shape, int axis, long elements, Consumer<long[]> use) {
    if (axis == shape.length) {
      use.accept(shape);
      return;
    }
    for (long size = 1; size <= elements; size++) {
      shape[axis] = size;
      eachShape(shape, axis + 1, elements / size, use);
    }
  }

  private Tensor operand(long... shape) {
    try (Tensor flat = data.get(Index.until(Arrays.stream(shape).reduce(1, (a, b) -> a * b)))) {
      return flat.reshape(shape);
    }
  }

  private Tensor transposedOperand(long[] shape) {
    long[] reversed = new long[shape.length];
    Arrays.setAll(reversed, axis -> shape[shape.length - 1 - axis]);
    try (Tensor stored = operand(reversed)) {
      return stored.transpose();
    }
  }
}

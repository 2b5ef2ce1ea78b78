package dev.tandem;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.random.Rng;
import dev.tandem.testing.Counted;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Seeded expressions give what the same ops give one at a time. */
class RandomExpressionTest extends Counted {
  private static final long[][] SHAPES = {
    {}, {0, 3}, {7}, {5, 3}, {3, 2, 5}, {3001, 3}, {4, 37, 61}, {2, 4100}, {150, 3, 2, 9}
  };

  /** These show the sign of a NaN, which IEEE 754 leaves open. */
  private static final Set<String> UNSTABLE = Set.of("copySign", "signBit");

  private static final List<Method> OPS =
      Stream.of(
              Arithmetic.class,
              Comparisons.class,
              Functions.class,
              Logic.class,
              SpecialFunctions.class)
          .flatMap(family -> Stream.of(family.getDeclaredMethods()))
          .filter(method -> method.isDefault() && !UNSTABLE.contains(method.getName()))
          .filter(
              method ->
                  Stream.of(method.getParameterTypes())
                      .allMatch(type -> type == Tensor.class || type.isPrimitive()))
          .sorted(Comparator.comparing(Method::toString))
          .toList();

  private final SplittableRandom random = new SplittableRandom(7);
  private final Rng rng = Rng.seeded(7);

  private record Both(Tensor eager, Expr lazy) {}

  @Test
  void elementwiseResultsHaveTheSameBits() throws ReflectiveOperationException {
    for (int round = 0; round < 400; round++) {
      try (Scope scope = Scope.open()) {
        long[] shape = SHAPES[round % SHAPES.length];
        List<Both> values = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
          Tensor leaf = leaf(shape, pick(List.of(DType.values())));
          values.add(new Both(leaf, leaf.lazy()));
        }
        for (int i = 0; i < 12; i++) {
          grow(values);
        }
        for (Both value : values.subList(values.size() - 3, values.size())) {
          assertSame(value.lazy(), value.eager());
        }
      }
    }
  }

  /** Small whole numbers make every order of summing exact. */
  @Test
  void closingReductionsAgreeOverAnyAxes() {
    for (int round = 0; round < 400; round++) {
      try (Scope scope = Scope.open()) {
        long[] shape = SHAPES[2 + round % (SHAPES.length - 2)];
        Tensor a = leaf(shape, DType.INT16);
        Tensor b = leaf(shape, DType.INT8);
        Tensor c = leaf(shape, DType.INT32).castTo(DType.FLOAT32);
        Tensor eager = a.abs().mul(b).sub(c);
        Expr lazy = a.lazy().abs().mul(b).sub(c);
        int[] axes = IntStream.range(0, eager.rank()).filter(i -> random.nextBoolean()).toArray();
        assertSame(lazy.sum(axes), eager.sum(axes));
        assertSame(lazy.min(true, axes), eager.min(true, axes));
        assertSame(lazy.gt(0).countNonzero(axes), eager.gt(0).countNonzero(axes));
        assertSame(lazy.argMax(), eager.argMax());
      }
    }
  }

  /** Adds one op on recent values. If the eager op throws, the fused one must too. */
  private void grow(List<Both> values) throws ReflectiveOperationException {
    Both self = values.get(values.size() - 1 - random.nextInt(3));
    if (random.nextInt(8) == 0) {
      DType dtype = pick(List.of(DType.values()));
      if (self.eager().dtype().isComplex() && !dtype.isComplex()) {
        values.add(new Both(self.eager().imag(), self.lazy().imag()));
      } else {
        values.add(new Both(self.eager().castTo(dtype), self.lazy().castTo(dtype)));
      }
      return;
    }
    Method op = pick(OPS);
    Class<?>[] types = op.getParameterTypes();
    Object[] eager = new Object[types.length];
    Object[] lazy = new Object[types.length];
    for (int i = 0; i < types.length; i++) {
      if (types[i] == Tensor.class) {
        Both other = pick(values);
        eager[i] = other.eager();
        lazy[i] = other.lazy();
        types[i] = Expr.class;
      } else {
        eager[i] =
            types[i] == long.class
                ? (Object) random.nextLong(-2, 6)
                : (Object) (random.nextInt(-10, 30) / 10.0);
        lazy[i] = eager[i];
      }
    }
    Expr recorded = (Expr) Expr.class.getMethod(op.getName(), types).invoke(self.lazy(), lazy);
    try {
      values.add(new Both((Tensor) op.invoke(self.eager(), eager), recorded));
    } catch (InvocationTargetException e) {
      assertThat(e).cause().isInstanceOf(IllegalArgumentException.class);
      assertThatThrownBy(recorded::eval).isInstanceOf(IllegalArgumentException.class);
    }
  }

  private <E> E pick(List<E> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** Values around zero, in any layout and a shape that broadcasts to {@code full}. */
  private Tensor leaf(long[] full, DType dtype) {
    long[] shape = Arrays.stream(full).map(size -> random.nextInt(4) == 0 ? 1 : size).toArray();
    Tensor leaf = rng.normal(0, 3, DType.FLOAT64, shape).castTo(dtype);
    if (dtype.isComplex()) {
      leaf.imag().assign(rng.normal(0, 3, DType.FLOAT64, shape));
    }
    return switch (random.nextInt(4)) {
      case 0 -> leaf.dup(Order.F);
      case 1 -> leaf.flip();
      default -> leaf;
    };
  }

  private static void assertSame(Expr lazy, Tensor expected) {
    Tensor actual = lazy.eval();
    boolean same =
        actual.dtype() == expected.dtype()
            && Arrays.equals(actual.shape(), expected.shape())
            && Arrays.equals(actual.real().toDoubleArray(), expected.real().toDoubleArray())
            && Arrays.equals(actual.imag().toDoubleArray(), expected.imag().toDoubleArray())
            && Arrays.equals(
                actual.real().castTo(DType.INT64).toLongArray(),
                expected.real().castTo(DType.INT64).toLongArray());
    assertThat(same)
        .withFailMessage(() -> lazy.explain() + actual + " is not " + expected)
        .isTrue();
  }
}

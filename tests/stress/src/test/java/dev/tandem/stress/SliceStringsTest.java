package dev.tandem.stress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

/** Holds {@code Tensor.get(String)} to Python's definition of a slice. */
class SliceStringsTest {
  /** The text of one axis's entry, and its meaning. A point has only a start. */
  record Entry(boolean isPoint, BigInteger start, BigInteger stop, BigInteger step, String blank) {
    String text() {
      return isPoint
          ? blank + start
          : bound(start) + ":" + bound(stop) + (step == null ? "" : ":" + blank + step);
    }

    private String bound(BigInteger number) {
      return Objects.toString(number, blank.isEmpty() ? "" : "None") + blank;
    }

    /** Null if Python raises. Any number past a thousand acts as a thousand does. */
    List<Long> positions(long size) {
      long by = step == null ? 1 : clamp(step);
      if (isPoint) {
        long at = absolute(start, size);
        return at < 0 || at >= size ? null : List.of(at);
      } else if (by == 0) {
        return null;
      }
      long lowest = by > 0 ? 0 : -1;
      long highest = size + lowest;
      long from = start == null ? (by > 0 ? lowest : highest) : absolute(start, size);
      long to = stop == null ? (by > 0 ? highest : lowest) : absolute(stop, size);
      long end = Math.max(lowest, Math.min(highest, to));
      return LongStream.iterate(
              Math.max(lowest, Math.min(highest, from)),
              at -> by > 0 ? at < end : at > end,
              at -> at + by)
          .boxed()
          .toList();
    }

    private static long absolute(BigInteger number, long size) {
      return clamp(number) + (number.signum() < 0 ? size : 0);
    }

    private static long clamp(BigInteger number) {
      return number.max(BigInteger.valueOf(-1000)).min(BigInteger.valueOf(1000)).longValue();
    }
  }

  @Provide
  Arbitrary<List<Entry>> entries() {
    Arbitrary<BigInteger> numbers =
        Arbitraries.integers()
            .between(-9, 9)
            .flatMap(
                small ->
                    Arbitraries.of(0, 0, 0, 0, 0, 0, 1, 31, 60, 63, 64, 300)
                        .map(BigInteger.valueOf(small)::shiftLeft));
    Arbitrary<BigInteger> bounds = numbers.injectNull(0.4);
    Arbitrary<String> blanks = Arbitraries.of("", " ", "\t");
    return Arbitraries.oneOf(
            Combinators.combine(numbers, blanks)
                .as((at, blank) -> new Entry(true, at, null, null, blank)),
            Combinators.combine(bounds, bounds, bounds, blanks)
                .as((start, stop, step, blank) -> new Entry(false, start, stop, step, blank)))
        .list()
        .ofMinSize(1)
        .ofMaxSize(3);
  }

  @Property(seed = "1")
  void selectsWhatPythonDoes(
      @ForAll("entries") List<Entry> entries,
      @ForAll @IntRange(max = 9) int size,
      @ForAll boolean fromTheEnd) {
    String text = entries.stream().map(Entry::text).collect(Collectors.joining(","));
    String subscript = fromTheEnd ? "..., " + text + ", None" : "None, " + text + ",";
    try (Scope scope = Scope.open()) {
      Tensor cube =
          Tensors.arange(DType.INT64, (long) size * size * size).reshape(size, size, size);
      List<Long> shape = new ArrayList<>();
      List<Long> values = List.of(0L);
      for (int axis = 0; axis < 3; axis++) {
        int i = axis - (fromTheEnd ? 3 - entries.size() : 0);
        Entry entry =
            i >= 0 && i < entries.size() ? entries.get(i) : new Entry(false, null, null, null, "");
        List<Long> positions = entry.positions(size);
        if (positions == null) {
          assertThatThrownBy(() -> cube.get(subscript)).satisfies(SliceStringsTest::isRefusal);
          return;
        } else if (!entry.isPoint) {
          shape.add((long) positions.size());
        }
        values = values.stream().flatMap(v -> positions.stream().map(p -> v * size + p)).toList();
      }
      shape.add(fromTheEnd ? shape.size() : 0, 1L);
      Tensor view = cube.get(subscript);
      assertThat(LongStream.of(view.shape()).boxed().toList()).isEqualTo(shape);
      assertThat(LongStream.of(view.toLongArray()).boxed().toList()).isEqualTo(values);
    }
  }

  @Provide
  Arbitrary<String> noise() {
    Arbitrary<String> tokens =
        Arbitraries.of(":", ",", "...", "None", "None,".repeat(31), "-", "+", " ", "0", "1", "2");
    return Arbitraries.oneOf(tokens, tokens, tokens, Arbitraries.strings().ofMaxLength(2))
        .list()
        .ofMaxSize(10)
        .map(parts -> String.join("", parts));
  }

  @Property(seed = "1")
  void anyTextGivesAViewOrARefusal(@ForAll("noise") String text) {
    try (Scope scope = Scope.open()) {
      Tensor inner =
          Tensors.of(new long[] {0, 0, 0, 0, 1, 1, 0, 1, 1, 0, 0, 0}, 4, 3).get("1:3, 1:");
      Throwable thrown =
          catchThrowable(() -> assertThat(inner.get(text).toLongArray()).doesNotContain(0));
      if (thrown != null) {
        isRefusal(thrown);
      }
    }
  }

  private static void isRefusal(Throwable thrown) {
    if (thrown.getClass() != IndexOutOfBoundsException.class) {
      assertThat(thrown)
          .isInstanceOf(IllegalArgumentException.class)
          .isNotInstanceOf(NumberFormatException.class);
    }
  }
}

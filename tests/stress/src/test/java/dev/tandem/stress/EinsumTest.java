package dev.tandem.stress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.random.Rng;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

/** Holds {@code Tensors.einsum} to its definition: a sum of products over every index. */
class EinsumTest {
  /** In the order of an implicit output. The first stands for an ellipsis of one axis. */
  private static final String LABELS = "*Zabc";

  @Provide
  Arbitrary<List<String>> terms() {
    return Arbitraries.strings()
        .withChars(LABELS)
        .ofMaxLength(3)
        .filter(term -> term.indexOf('*') == term.lastIndexOf('*'))
        .list()
        .ofMinSize(1)
        .ofMaxSize(4);
  }

  /** Null leaves the output implicit. */
  @Provide
  Arbitrary<String> outputs() {
    return Arbitraries.strings().withChars(LABELS).uniqueChars().ofMaxLength(4).injectNull(0.3);
  }

  @Property(seed = "1")
  void isTheSumOfProducts(
      @ForAll("terms") List<String> terms,
      @ForAll("outputs") String wanted,
      @ForAll @Size(5) List<@IntRange(max = 3) Integer> sizes,
      @ForAll long seed) {
    String all = String.join("", terms);
    String output = output(all, wanted);
    String text = String.join(", ", terms) + (wanted == null ? "" : "->" + output);
    try (Scope scope = Scope.open()) {
      Rng rng = Rng.seeded(seed);
      Tensor[] operands =
          terms.stream()
              .map(term -> rng.integers(-9, 9, DType.INT64, along(term, sizes)).flip())
              .toArray(Tensor[]::new);
      Tensor expected = Tensors.zeros(DType.INT64, along(output, sizes));
      Integer[] at = new Integer[LABELS.length()];
      for (int count = 0; count < 243; count++) {
        boolean inside = true;
        for (int label = 0, rest = count; label < at.length; label++, rest /= 3) {
          at[label] = rest % 3;
          inside &= at[label] < (all.indexOf(LABELS.charAt(label)) < 0 ? 1 : sizes.get(label));
        }
        if (inside) {
          long product = 1;
          for (int i = 0; i < operands.length; i++) {
            product *= operands[i].getLong(along(terms.get(i), Arrays.asList(at)));
          }
          long[] index = along(output, Arrays.asList(at));
          expected.setLong(index, expected.getLong(index) + product);
        }
      }
      Tensor result = Tensors.einsum(text.replace("*", "..."), operands);
      assertThat(result.shape()).isEqualTo(expected.shape());
      assertThat(result.toLongArray()).isEqualTo(expected.toLongArray());
    }
  }

  /** It has only labels of the inputs, and their ellipsis if they have one. */
  private static String output(String inputs, String wanted) {
    return (wanted == null ? LABELS : wanted + "*")
        .chars()
        .distinct()
        .filter(label -> inputs.indexOf(label) >= 0)
        .filter(c -> wanted != null || c == '*' || inputs.indexOf(c) == inputs.lastIndexOf(c))
        .mapToObj(Character::toString)
        .collect(Collectors.joining());
  }

  private static long[] along(String term, List<Integer> byLabel) {
    return term.chars().mapToLong(label -> byLabel.get(LABELS.indexOf(label))).toArray();
  }

  @Provide
  Arbitrary<String> noise() {
    Arbitrary<String> tokens = Arbitraries.of("i", "j", "ij", ",", "->", "...", ".", " ", "@", "-");
    return Arbitraries.oneOf(tokens, tokens, tokens, Arbitraries.strings().ofMaxLength(1))
        .list()
        .ofMaxSize(7)
        .map(parts -> String.join("", parts));
  }

  @Property(seed = "1")
  void anyTextGivesOneResultOrARefusal(
      @ForAll("noise") String text,
      @ForAll @Size(max = 2) List<@Size(max = 3) List<@IntRange(max = 2) Integer>> shapes) {
    try (Scope scope = Scope.open()) {
      Tensor[] operands =
          shapes.stream()
              .map(shape -> shape.stream().mapToLong(size -> size).toArray())
              .map(shape -> Tensors.ones(DType.FLOAT32, shape))
              .toArray(Tensor[]::new);
      Counters before = Counters.now();
      Throwable thrown = catchThrowable(() -> Tensors.einsum(text, operands).close());
      if (thrown != null) {
        assertThat(thrown)
            .isInstanceOf(IllegalArgumentException.class)
            .hasMessageContaining("einsum");
      }
      assertThat(Counters.now()).isEqualTo(before);
    }
  }
}

package dev.tandem.nn;

import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** The oracle checks its values. */
final class RopeTest {
  @Test
  void namesTheSettingThatIsWrong() {
    Rope rope = Rope.of(4, 100);
    Map<String, ThrowingCallable> calls =
        Map.of(
            "not 7", () -> Rope.of(7, 100),
            "2 to 512, not 514", () -> Rope.of(514, 100),
            "the base", () -> Rope.of(4, Double.NaN),
            "the factor", () -> rope.withLinearScaling(0),
            "a frequency is Infinity", () -> rope.withScaling(1e-320, 1),
            "2 pairs, but 1 factors", () -> rope.withScaling(1),
            "the high factor", () -> rope.withLlama3Scaling(8, 4, 4, 8192),
            "the context", () -> rope.withYarnScaling(4, 0));
    calls.forEach(
        (words, call) ->
            assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(words));
  }
}

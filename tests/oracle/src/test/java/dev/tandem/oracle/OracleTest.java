package dev.tandem.oracle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.util.stream.Stream;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** One test an op, and one that the cases reach the whole op table. */
final class OracleTest {
  private final Runner runner = new Runner();

  @TestFactory
  Stream<DynamicTest> agreesWithNumPy() {
    Stream<DynamicTest> ops =
        Runner.families(System.getProperty("oracle.cases")).flatMap(this::tests);
    return System.getProperty("oracle.filter").isEmpty()
        ? Stream.concat(ops, Stream.of(dynamicTest("every op has a case", this::checkCoverage)))
        : ops;
  }

  private Stream<DynamicTest> tests(Family family) {
    return family.ops.keySet().stream()
        .map(
            op ->
                dynamicTest(
                    family.name + ":" + op,
                    () -> runner.check(family, op).ifPresent(Assertions::fail)));
  }

  private void checkCoverage() {
    assertThat(runner.unreached()).as("ops of the table that no oracle case reached").isEmpty();
  }
}

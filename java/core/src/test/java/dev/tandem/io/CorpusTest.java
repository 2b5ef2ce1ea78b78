package dev.tandem.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

/** Files from the tests of NumPy, DL4J and other readers. */
class CorpusTest {
  @TestFactory
  @EnabledIfEnvironmentVariable(
      named = "TANDEM_CORPUS",
      matches = ".+",
      disabledReason = "TANDEM_CORPUS does not name the folder of the corpus")
  Stream<DynamicTest> everyRowOfTheManifestHolds() throws IOException {
    Path corpus = Path.of(System.getenv("TANDEM_CORPUS"));
    List<Manifest> rows = Manifest.in(corpus);
    assertThat(rows).isNotEmpty();
    return rows.stream()
        .map(
            row ->
                dynamicTest(
                    corpus.relativize(row.file()) + " " + row.member(),
                    () -> Manifest.check(List.of(row))));
  }
}

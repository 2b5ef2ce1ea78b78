package dev.tandem.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.TopK;
import dev.tandem.io.Npy;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The expected figures are NumPy's. */
class NearestNeighborsTest {
  private final Console search = NearestNeighbors::run;

  @Test
  void classifiesTheDigitsOnBothDevices() {
    assertThat(search.run(0))
        .containsSubsequence(
            "cpu: 770 of 797",
            "copies: 0 to the device",
            "live: 0 buffers, 0 bytes",
            "virtual:0: 770 of 797",
            "copies: 1 to the device (460032 bytes), 1 to the host (6376 bytes)",
            "live: 0 buffers, 0 bytes");
  }

  @Test
  void searchesAUsersFiles(@TempDir Path folder) throws IOException {
    Path corpus = folder.resolve("corpus.npy");
    Path queries = folder.resolve("queries.npy");
    try (Scope scope = Scope.open()) {
      Tensor pixels = Digits.load().pixels();
      Npy.write(pixels.get(":1000"), corpus);
      Npy.write(pixels.get("1000:").reshape(-1, 8, 8).castTo(DType.UINT8), queries);
      TopK best = Neighbors.search(pixels.get(":1000"), pixels.get("1000:"), 1, Metric.COSINE);
      assertThat(best.indices().sum().getLong()).isEqualTo(389_698);
    }
    assertThat(search.run(0, corpus.toString(), queries.toString(), "-k", "2"))
        .containsSubsequence(
            "0: 994 (0.97853", "1: 970 (0.93130", "2: 464 (0.97524", "3: 281 ", "4: 965 ");
    assertThat(search.run(2, corpus.toString(), "missing.npy")).contains("no file missing.npy");
    assertThat(search.run(2, corpus.toString(), queries.toString(), "-k", "x"))
        .contains("-k needs a positive number");
  }
}

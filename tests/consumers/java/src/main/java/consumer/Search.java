package consumer;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.io.Npz;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import java.io.IOException;
import java.nio.file.Path;

/** Labels each digit after the first 1000 as its nearest among those. NumPy gets 770 right. */
public final class Search {
  private Search() {}

  public static void main(String[] arguments) throws IOException {
    try (Scope scope = Scope.open();
        Npz digits = Npz.open(Path.of("digits.npz"))) {
      Tensor pixels = digits.get("images").reshape(-1, 64).castTo(DType.FLOAT32);
      Tensor labels = digits.get("labels");
      Tensor nearest =
          Neighbors.search(pixels.get(":1000"), pixels.get("1000:"), 1, Metric.COSINE).indices();
      long correct = labels.take(nearest.reshape(-1), 0).eq(labels.get("1000:")).sum().getLong();
      String result = correct + " of " + nearest.size(0);
      if (!result.equals("770 of 797")) {
        throw new AssertionError(result);
      }
      System.out.println(result + " correct, with Tandem in " + Tensor.class.getModule());
    }
  }
}

package dev.tandem.cluster;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.TopK;
import dev.tandem.io.Npz;
import dev.tandem.search.Metric;
import dev.tandem.spark.RowTensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import org.apache.spark.sql.SparkSession;

/** The example: classifies handwritten digits by their nearest neighbours among saved shards. */
public final class DigitsOnSpark {
  private DigitsOnSpark() {}

  /** Takes the path of {@code digits.npz}, and a new folder that all executors can reach. */
  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().appName("Digits").getOrCreate();
        Scope scope = Scope.open();
        Npz digits = Npz.open(Path.of(args[0]))) {
      Tensor pixels = digits.get("images").reshape(-1, 64).castTo(DType.FLOAT32);
      Tensor labels = digits.get("labels");

      RowTensor.of(spark, pixels.get(":1000"), 7).writeNpy(args[1]);
      RowTensor corpus = RowTensor.readNpy(spark, args[1]);

      TopK best = corpus.search(pixels.get("1000:"), 1, Metric.COSINE);
      Tensor right = labels.take(best.indices().reshape(-1)).eq(labels.get("1000:"));
      System.out.println(right.sum().getLong() + " of " + right.length() + " correct");

      double share = corpus.pca(10).explainedVarianceRatio().sum().getDouble();
      System.out.printf(Locale.ROOT, "10 components hold %.1f%% of the variance%n", 100 * share);
    }
  }
}

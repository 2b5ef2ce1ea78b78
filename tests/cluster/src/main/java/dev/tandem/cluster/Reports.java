package dev.tandem.cluster;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.sql.SparkSession;

/** How a submitted program finds things out, and tells the test. */
final class Reports {
  private Reports() {}

  static void report(String name, Object value) {
    System.out.println(name + ": " + value);
  }

  /** The answer of each of the two executors. */
  static Map<String, String> onEach(SparkSession spark, Function<Integer, String> question)
      throws Exception {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    Map<String, String> answers = new TreeMap<>();
    Standalone.await(
        "two executors",
        () -> {
          List<String> lines =
              context
                  .parallelize(Collections.nCopies(2, 0), 2)
                  .map(item -> SparkEnv.get().executorId() + "=" + question.call(item))
                  .collect();
          answers.clear();
          lines.stream()
              .map(line -> line.split("=", 2))
              .forEach(pair -> answers.put(pair[0], pair[1]));
          return answers.size() == 2;
        });
    return answers;
  }

  /** What a job gives, or why it fails. */
  static String outcome(Callable<?> job) {
    try {
      return String.valueOf(job.call());
    } catch (Exception failure) {
      return String.valueOf(failure.getCause() == null ? failure : failure.getCause());
    }
  }
}

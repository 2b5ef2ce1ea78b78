package dev.tandem.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Scope;
import dev.tandem.memory.Memory;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Runs each test on a local Spark and in a scope, and then wants all native memory back. */
abstract class OnSpark {
  /** Half of an overhead of 256 MiB, for two tasks at once. */
  static final long TASK_BUDGET = 64 << 20;

  private static SparkSession session;
  private static Map<String, String> sessionSettings;

  SparkSession spark;
  JavaSparkContext context;

  /** Whether the test has left tensors to the garbage collector, as is its right. */
  boolean needsCollector;

  private Scope scope;

  /** Tests with equal settings share a session. */
  Map<String, String> settings() {
    return Map.of();
  }

  @BeforeEach
  void start() {
    spark = sessionWith(settings());
    context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    // Several blocks in a partition, even of small data.
    spark.conf().set(BlockSize.SETTING, "16k");
    scope = Scope.open();
  }

  @AfterEach
  void countersReturnToZero() throws InterruptedException {
    scope.close();
    await("no live buffer", this::isClean);
    assertThat(Memory.stats().liveBytes() + Memory.stats().pendingBytes()).isZero();
  }

  private boolean isClean() {
    if (needsCollector) {
      Memory.gc();
    }
    return Memory.stats().liveBuffers() == 0;
  }

  private static SparkSession sessionWith(Map<String, String> settings) {
    if (!settings.equals(sessionSettings)) {
      if (session != null) {
        session.stop();
      }
      SparkSession.Builder builder =
          SparkSession.builder()
              .master("local[2]")
              .config("spark.ui.enabled", false)
              .config("spark.driver.host", "127.0.0.1")
              .config("spark.executor.memoryOverhead", "256m")
              .config("spark.sql.shuffle.partitions", 3)
              .config("spark.sql.warehouse.dir", "build/tmp/warehouse")
              .config("spark.hadoop.fs.store.impl", Store.class.getName());
      settings.forEach(builder::config);
      session = builder.getOrCreate();
      sessionSettings = settings;
    }
    return session;
  }

  /** Spark drops broadcasts, and ends the other tasks of a failed job, in the background. */
  static void await(String what, BooleanSupplier condition) throws InterruptedException {
    Instant deadline = Instant.now().plus(Duration.ofMinutes(1));
    while (!condition.getAsBoolean()) {
      assertThat(Instant.now()).as(() -> what + "\n" + Memory.report()).isBefore(deadline);
      Thread.sleep(5);
    }
  }
}

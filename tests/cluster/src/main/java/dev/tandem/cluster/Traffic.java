package dev.tandem.cluster;

import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** Counts the bytes that tasks shuffle, and those of the results that they send the driver. */
final class Traffic extends SparkListener {
  final AtomicLong shuffled = new AtomicLong();
  final AtomicLong results = new AtomicLong();

  static Traffic during(SparkContext context, Runnable job) throws TimeoutException {
    Traffic traffic = new Traffic();
    context.listenerBus().waitUntilEmpty();
    context.addSparkListener(traffic);
    job.run();
    context.listenerBus().waitUntilEmpty();
    context.removeSparkListener(traffic);
    return traffic;
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd end) {
    shuffled.addAndGet(end.taskMetrics().shuffleWriteMetrics().bytesWritten());
    if (end.taskType().equals("ResultTask")) {
      results.addAndGet(end.taskMetrics().resultSize());
    }
  }
}

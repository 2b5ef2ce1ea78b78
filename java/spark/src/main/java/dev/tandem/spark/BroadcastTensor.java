package dev.tandem.spark;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tensor;
import java.io.Serializable;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * A tensor that every task can read. Each executor fetches it once and makes it native once, on no
 * task's budget. Those copies are freed by {@link #close}, or when Spark finds that the driver no
 * longer reaches the broadcast.
 */
public final class BroadcastTensor implements Serializable, AutoCloseable {
  private static final long serialVersionUID = 1;

  /** What Spark sends. */
  private final Broadcast<SharedTensor> broadcast;

  /** The type of the elements. */
  private final DType dtype;

  /** The size of each axis. */
  private final long[] shape;

  /** Null in a task. */
  private final transient @Nullable SparkContext driver;

  private transient volatile boolean closed;

  private BroadcastTensor(SparkContext driver, Tensor tensor) {
    this.broadcast = driver.broadcast(new SharedTensor(PackedTensor.of(tensor)), Shipped.tag());
    this.dtype = tensor.dtype();
    this.shape = tensor.shape();
    this.driver = driver;
  }

  /**
   * {@return a broadcast of a copy of a tensor}
   *
   * @param spark the session whose tasks will read it
   * @param tensor of any size; it may be changed or closed afterwards
   */
  public static BroadcastTensor of(SparkSession spark, Tensor tensor) {
    return new BroadcastTensor(spark.sparkContext(), tensor);
  }

  /** {@return the type of the elements} */
  public DType dtype() {
    return dtype;
  }

  /** {@return the size of each axis} */
  public long[] shape() {
    return shape.clone();
  }

  /**
   * {@return a read-only view of this JVM's copy} It is a new owner in the current scope, and in a
   * task it is on the task's device.
   *
   * @throws ClosedException on the driver, after {@link #close}
   */
  public Tensor value() {
    checkOpen();
    SharedTensor shared = fetch();
    TaskContext context = TaskContext.get();
    if (context == null) {
      return shared.viewOn(Device.cpu());
    }
    TandemTask task = TandemTask.current();
    Tensor copy = task.inTaskScope(() -> shared.viewOn(task.device()));
    if (shared.wasDropped()) {
      // Spark has let go of it while this task ran, and will not close it again.
      context.addTaskCompletionListener((TaskCompletionListener) ended -> shared.close());
    }
    try (copy) {
      return copy.to(copy.device());
    }
  }

  void checkOpen() {
    if (closed) {
      throw new ClosedException("the broadcast tensor was closed");
    }
  }

  private SharedTensor fetch() {
    try {
      return broadcast.value();
    } catch (RuntimeException failure) {
      throw failure;
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      throw new IllegalStateException(
          "a broadcast tensor could not be fetched; was it closed before this job ran?", failure);
    }
  }

  /**
   * Tells Spark to drop every copy, without waiting for that. Views that are open stay valid.
   * Closing twice is fine.
   *
   * @throws IllegalStateException in a task
   */
  @Override
  public synchronized void close() {
    if (driver == null) {
      throw new IllegalStateException("only the driver can close a broadcast tensor");
    }
    if (!closed && !driver.isStopped()) {
      broadcast.destroy();
    }
    closed = true;
  }
}

package dev.tandem.spark;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Framework;
import dev.tandem.internal.Internals;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.NeedsTensorSerializer;
import dev.tandem.internal.lifetime.Scopes;
import java.io.IOException;
import java.io.InputStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.serializer.Serializer;

/** Makes a plain tensor as safe in Spark's hands as an array. The core finds it by its name. */
final class SparkFramework extends Framework {
  /** Naming a class of Spark's also keeps this one from being made where Spark is absent. */
  private final String serializers = Serializer.class.getPackageName() + ".";

  @Override
  public NeedsTensorSerializer barrierOf(Tensor tensor) {
    ExecutorLimits.enforceOnExecutor();
    return new Footprint(tensor);
  }

  /**
   * Spark's memory store closes every {@link AutoCloseable} that it drops, though the program, a
   * running task or another cached RDD may hold the same object. It does that under its memory
   * manager's lock, which is far cheaper to ask for than the caller.
   */
  @Override
  public boolean isDroppingCache() {
    SparkEnv env = SparkEnv.get();
    Object lock = env == null ? null : env.memoryManager();
    return lock != null && Thread.holdsLock(lock);
  }

  /** It may go to Spark, which would fill the budget long before it spills. */
  @Override
  public void detached(Tensor tensor) {
    if (TandemTask.hasStarted()) {
      Internals.owner(tensor).run("detach", NativeOps::dbLeaveBudget);
    }
  }

  /**
   * Spark reads a broadcast for all later tasks, and a shuffle some records ahead, so the scope of
   * whoever made it read must not get the tensor.
   */
  @Override
  public Tensor deserialize(InputStream in) throws IOException {
    if (Scopes.innermost() == null || !isCalledBySpark()) {
      return super.deserialize(in);
    }
    try (Scope apart = Scope.create();
        Scope.Binding entered = apart.enter()) {
      return super.deserialize(in).detach();
    }
  }

  private boolean isCalledBySpark() {
    return StackWalker.getInstance()
        .walk(frames -> frames.anyMatch(frame -> frame.getClassName().startsWith(serializers)));
  }
}

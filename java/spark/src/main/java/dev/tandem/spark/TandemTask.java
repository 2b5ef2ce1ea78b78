package dev.tandem.spark;

import dev.tandem.Device;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.memory.Budget;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.apache.spark.util.TaskCompletionListener;

/**
 * What Spark gave the running task, in Tandem's terms: a budget, threads and a device. {@link
 * RowTensor} uses it by itself; use it in Spark functions of your own.
 *
 * <pre>{@code
 * rdd.map(values -> TandemTask.current().inScope(() -> Tensors.of(values).norm2().getDouble()));
 * }</pre>
 */
public final class TandemTask {
  private static final Map<TaskContext, TandemTask> RUNNING = new ConcurrentHashMap<>();

  private final TaskContext context;
  private final Device device;
  private final Budget budget;
  private final String advice;
  private final Scope scope;

  private TandemTask(TaskContext context) {
    ExecutorLimits limits = ExecutorLimits.inForce();
    this.context = context;
    this.device = Gpus.assignedTo(context);
    this.budget = Budget.of("Spark task " + context.taskAttemptId(), limits.share(context.cpus()));
    this.advice =
        ". This executor has %d MiB of host memory for Tandem, and each task %d MiB of that: raise %s, or lower %s"
            .formatted(
                limits.bytes() >> 20, budget.limit() >> 20, limits.setting(), BlockSize.SETTING);
    this.scope =
        Scope.create(ScopeOptions.defaults().withBudget(budget).withThreads(context.cpus()));
  }

  /**
   * {@return the task that this thread runs}
   *
   * @throws IllegalStateException if it runs none, as on the driver
   * @throws dev.tandem.DeviceException if Spark assigned a GPU that cannot be used
   */
  public static TandemTask current() {
    TaskContext context = TaskContext.get();
    if (context == null) {
      throw new IllegalStateException("this thread runs no Spark task");
    }
    TandemTask task = RUNNING.get(context);
    if (task == null) {
      task = new TandemTask(context);
      RUNNING.put(context, task);
      // Spark calls it on success, on failure and after a kill.
      TaskCompletionListener ending = ended -> RUNNING.remove(context).scope.close();
      context.addTaskCompletionListener(ending);
    }
    return task;
  }

  /** Whether this thread runs a task for which {@link #current} has been called. */
  static boolean hasStarted() {
    TaskContext context = TaskContext.get();
    return context != null && RUNNING.containsKey(context);
  }

  /** {@return the GPU that Spark assigned, or the first of several, or else the CPU} */
  public Device device() {
    return device;
  }

  /** {@return the task's share of the executor's native memory} */
  public Budget budget() {
    return budget;
  }

  /**
   * Runs some work in a scope of its own, on the task's budget and as many threads as the task has
   * cores. A tensor that the work makes and returns comes back in no scope and on no budget, ready
   * to go to Spark. Call {@code detach()} for the same on those inside another result. One on which
   * it calls {@code keep()} is closed when the task ends, which is before Spark sends a result.
   *
   * @param <T> the type of the result
   * @param work what to run; a checked exception from it is wrapped in an unchecked one
   * @return what it returned
   * @throws NativeMemoryException if memory ran out, naming the setting to raise
   * @throws TaskKilledException without running it, if Spark has killed the task
   */
  @SuppressWarnings("unchecked") // The result was a tensor too.
  public <T> T inScope(Callable<T> work) {
    return inTaskScope(
        () -> {
          T result;
          Tensor survivor;
          try (Scope inner = Scope.open()) {
            result = work.call();
            if (!(result instanceof Tensor tensor) || tensor.isClosed()) {
              return result;
            }
            // A second owner, in case the scope is about to close the first.
            survivor = tensor.to(tensor.device());
            Internals.owner(survivor).detach();
          }
          if (((Tensor) result).isClosed()) {
            return (T) survivor.detach();
          }
          // It was kept or detached, or is someone else's.
          survivor.close();
          return result;
        });
  }

  /** As {@link #inScope}, but what it makes lives until the task ends. */
  <T> T inTaskScope(Callable<T> work) {
    if (context.isInterrupted()) {
      throw new TaskKilledException("killed between blocks");
    }
    try (Scope.Binding entered = scope.enter()) {
      return work.call();
    } catch (Exception failure) {
      throw failure instanceof NativeMemoryException full ? advised(full) : unchecked(failure);
    }
  }

  private NativeMemoryException advised(NativeMemoryException failure) {
    if (String.valueOf(failure.getMessage()).endsWith(advice)) {
      return failure;
    }
    NativeMemoryException advised = new NativeMemoryException(failure.getMessage() + advice);
    advised.setStackTrace(failure.getStackTrace());
    return advised;
  }

  static RuntimeException unchecked(Exception failure) {
    if (failure instanceof RuntimeException unchecked) {
      return unchecked;
    } else if (failure instanceof IOException io) {
      return new UncheckedIOException(io);
    } else if (failure instanceof InterruptedException) {
      Thread.currentThread().interrupt();
    }
    return new RuntimeException(failure);
  }
}

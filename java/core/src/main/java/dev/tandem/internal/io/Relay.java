package dev.tandem.internal.io;

import dev.tandem.internal.Failures;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Makes a native call for a virtual thread, which keeps its carrier if it blocks under a native
 * frame. A platform thread makes the call, and hands back each step that needs a user's stream, so
 * the stream still sees its own thread, with that thread's locks and interrupts.
 */
final class Relay {
  private static final @Nullable Method IS_VIRTUAL = findIsVirtual();

  /** Idle threads end soon, since they keep this class's loader alive. */
  private static final Executor HELPERS =
      new ThreadPoolExecutor(
          0, Integer.MAX_VALUE, 2, TimeUnit.SECONDS, new SynchronousQueue<>(), Relay::newHelper);

  interface Call<T> {
    T run() throws IOException;
  }

  interface Action {
    void run() throws IOException;
  }

  private final Semaphore callersTurn = new Semaphore(0);
  private final Semaphore helpersTurn = new Semaphore(0);

  /** What the caller is to do next, or null once the call has ended. */
  private @Nullable Step<?> request;

  private Failures.Failure failure = new Failures.Failure(0, "");

  /** An action as a call, whose result says nothing. */
  static Call<Boolean> of(Action action) {
    return () -> {
      action.run();
      return true;
    };
  }

  static boolean isVirtualThread() {
    try {
      return IS_VIRTUAL != null && (Boolean) IS_VIRTUAL.invoke(Thread.currentThread());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Thread.isVirtual is public", e);
    }
  }

  /** Makes a native call that may wait for another process. */
  static <T> T blocking(Call<T> call) throws IOException {
    return isVirtualThread() ? new Relay().onHelper(call) : call.run();
  }

  /** The call does not see the caller's scopes. It has ended when this returns or throws. */
  <T> T onHelper(Call<T> call) throws IOException {
    Step<T> whole = new Step<>(call);
    HELPERS.execute(() -> help(whole));
    callersTurn.acquireUninterruptibly();
    for (Step<?> step = request; step != null; step = request) {
      step.run();
      helpersTurn.release();
      callersTurn.acquireUninterruptibly();
    }
    if (whole.thrown != null && failure.code() != 0) {
      // The backend's error belongs to the caller, who should find its own lines in the trace.
      whole.thrown.fillInStackTrace();
      Failures.remember(failure);
    }
    return whole.outcome();
  }

  /** From inside {@link #onHelper}, has the caller make a call. */
  <T> T onCaller(Call<T> call) throws IOException {
    Step<T> step = new Step<>(call);
    request = step;
    callersTurn.release();
    helpersTurn.acquireUninterruptibly();
    return step.outcome();
  }

  private void help(Step<?> whole) {
    try {
      whole.run();
      failure = Failures.last();
      Failures.clear();
    } finally {
      request = null;
      callersTurn.release();
    }
  }

  private static Thread newHelper(Runnable work) {
    Thread thread = new Thread(null, work, "tandem-stream", 0, /* inheritThreadLocals= */ false);
    thread.setDaemon(true);
    thread.setContextClassLoader(null);
    return thread;
  }

  private static @Nullable Method findIsVirtual() {
    try {
      return Thread.class.getMethod("isVirtual");
    } catch (NoSuchMethodException java17) {
      return null;
    }
  }

  /** A call that one thread makes for another. */
  private static final class Step<T> {
    private final Call<T> call;
    private @Nullable T result;
    private @Nullable Throwable thrown;

    Step(Call<T> call) {
      this.call = call;
    }

    void run() {
      try {
        result = call.run();
      } catch (Throwable e) {
        thrown = e;
      }
    }

    /** Throws whatever the call threw, as a Kotlin stream's checked exception would pass. */
    @SuppressWarnings({"unchecked", "NullAway"})
    <E extends Throwable> T outcome() throws IOException, E {
      if (thrown != null) {
        throw (E) thrown;
      }
      return result;
    }
  }
}

package dev.tandem.bench;

import static dev.tandem.DType.FLOAT32;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;

/**
 * Prints the nanoseconds of a small add on shared operands for each of some numbers of threads, for
 * python/small_probes.py. Either "all" the threads call at once, or only the "last" to start.
 */
final class ManyThreads {
  private static final int ROUNDS = 3;
  private static final int WARMING_THREADS = 4;
  private static final int CALLS_IN_ALL = 400_000;

  /** More than a time slice holds, so that threads lose the processor in the middle of a call. */
  private static final int LEAST_CALLS_EACH = 50_000;

  private final Tensor a = Tensors.ones(FLOAT32, 4, 4);
  private final Tensor b = Tensors.ones(FLOAT32, 4, 4);
  private final boolean all;

  private ManyThreads(boolean all) {
    this.all = all;
  }

  public static void main(String[] arguments) throws InterruptedException {
    // Otherwise the main thread would wait for ever for one that failed.
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, failure) -> {
          failure.printStackTrace();
          System.exit(1);
        });
    ManyThreads threads = new ManyThreads(arguments[0].equals("all"));
    double[][] times = new double[arguments.length - 1][ROUNDS];
    threads.nanoseconds(WARMING_THREADS);
    for (int round = 0; round < ROUNDS; round++) {
      for (int i = 0; i < times.length; i++) {
        times[i][round] = threads.nanoseconds(Integer.parseInt(arguments[i + 1]));
      }
    }
    for (double[] rounds : times) {
      System.out.println(Probes.median(rounds));
    }
  }

  /** The main thread is the first of them. Each has made a call before the next starts. */
  private double nanoseconds(int count) throws InterruptedException {
    int each = all ? Math.max(CALLS_IN_ALL / count, LEAST_CALLS_EACH) : CALLS_IN_ALL;
    CountDownLatch go = new CountDownLatch(1);
    CountDownLatch done = new CountDownLatch(all ? count - 1 : 1);
    CountDownLatch leave = new CountDownLatch(1);
    Semaphore started = new Semaphore(0);
    List<Thread> threads = new ArrayList<>();
    for (int number = 2; number <= count; number++) {
      boolean calls = all || number == count;
      Runnable life =
          () -> {
            add(1);
            started.release();
            if (calls) {
              await(go);
              add(each);
              done.countDown();
            }
            await(leave);
          };
      threads.add(new Thread(life));
      threads.get(threads.size() - 1).start();
      started.acquire();
    }
    long start = System.nanoTime();
    go.countDown();
    add(all ? each : 0);
    done.await();
    double elapsed = (double) (System.nanoTime() - start);
    leave.countDown();
    for (Thread thread : threads) {
      thread.join();
    }
    return elapsed / each / (all ? count : 1);
  }

  private void add(int calls) {
    for (int i = 0; i < calls; i++) {
      a.add(b).close();
    }
  }

  private static void await(CountDownLatch latch) {
    try {
      latch.await();
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }
}

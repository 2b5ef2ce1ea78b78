package dev.tandem.stress;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Compiled;
import dev.tandem.DeadlineException;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.grad.Grad;
import dev.tandem.linalg.Linalg;
import dev.tandem.memory.Budget;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import dev.tandem.signal.Fft;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/**
 * Requests whose tasks share a scope, and are interrupted, timed out and closed at random moments.
 * An op that does end must give the bits that it gave undisturbed.
 */
final class Cancellations {
  private static final int TASKS = 3;
  private static final int LONGEST_MILLIS = 200;

  private record Job(Supplier<Tensor> op, Tensor answer) {}

  private final Budget budget = Budget.of("service", 900 << 20);
  private final Queue<Throwable> faults = new ConcurrentLinkedQueue<>();
  private final AtomicInteger ended = new AtomicInteger();

  private Cancellations() {}

  /** Takes the number of requests. */
  public static void main(String[] args) throws Exception {
    run(Integer.parseInt(args[0]));
  }

  static void run(int requests) throws Exception {
    Tandem.setThreads(4);
    Cancellations run = new Cancellations();
    try (Scope all = Scope.open();
        Compiled layers = Compiled.unary(x -> x.mmul(x).tanh().mmul(x).softmax(1).mmul(x))) {
      List<Job> jobs = new ArrayList<>();
      for (Supplier<Tensor> op : ops(layers)) {
        try (Scope one = Scope.open()) {
          jobs.add(new Job(op, op.get().keep()));
        }
      }
      Counters before = Counters.now();
      for (int request = 0; request < requests; request++) {
        run.serve(jobs, new Dice(request));
        assertThat(run.faults).isEmpty();
        assertThat(run.budget.usedBytes()).isZero();
        assertThat(Counters.now()).isEqualTo(before);
      }
      jobs.forEach(run::check);
    }
    System.out.printf("%d requests, in which %d ops were ended%n", requests, run.ended.get());
    assertThat(run.faults).isEmpty();
    assertThat(run.ended).hasPositiveValue();
    Counters.assertZeroOnceCollected();
  }

  /** Each takes some tens of milliseconds, in several stages. */
  private static List<Supplier<Tensor>> ops(Compiled layers) {
    Rng rng = Rng.seeded(Dice.SEED);
    Tensor large = rng.normal(FLOAT32, 1000, 1000);
    Tensor staged = large.dup(Device.virtual(0));
    Tensor square = rng.normal(FLOAT64, 450, 450);
    Tensor line = rng.normal(FLOAT64, 2_000_003);
    Tensor rows = rng.normal(FLOAT32, 30_000, 64);
    Tensor images = rng.normal(FLOAT32, 8, 64, 56, 56);
    Tensor filters = rng.normal(FLOAT32, 64, 64, 3, 3);
    return List.of(
        () -> large.transpose().mmul(large),
        () -> staged.mmul(staged).dup(Device.cpu()),
        () -> layers.apply(large),
        () -> Linalg.inv(large),
        () -> Linalg.qr(large).q(),
        () -> Linalg.svd(square).u(),
        () -> Linalg.eigh(square).eigenvectors(),
        () -> Linalg.eig(square.get(":300, :300")).eigenvectors(),
        () -> line.argSort(0),
        () -> line.unique(),
        () -> Fft.rfft(line),
        () -> Neighbors.search(rows, rows.get(":800"), 10, Metric.COSINE).indices(),
        () -> Nn.attention(rows.get(":500"), rows, rows),
        () ->
            Grad.of(List.of(filters), () -> Nn.conv2d(images, filters, null, 1, 1).square().sum())
                .get(filters));
  }

  private void serve(List<Job> jobs, Dice dice) throws InterruptedException {
    ScopeOptions options =
        ScopeOptions.defaults().withBudget(budget).withThreads(dice.between(1, 4));
    if (dice.oneIn(3)) {
      options = options.withDeadlineAfter(Duration.ofMillis(dice.below(LONGEST_MILLIS)));
    }
    ExecutorService pool = Executors.newFixedThreadPool(TASKS - 1);
    Scope request = Scope.create(options);
    ExecutorService tasks = request.wrap(pool);
    List<Runnable> events = new ArrayList<>(List.of(request::close));
    for (int i = 0; i < TASKS; i++) {
      Job job = dice.pick(jobs);
      Future<?> task = tasks.submit(() -> check(job));
      events.add(dice.below(events.size() + 1), () -> task.cancel(true));
    }
    for (Runnable event : events) {
      Thread.sleep(dice.below(LONGEST_MILLIS / TASKS));
      event.run();
    }
    pool.shutdown();
    assertThat(pool.awaitTermination(10, TimeUnit.MINUTES)).isTrue();
  }

  /** A cancelled future hides what its task throws, so that is noted here. */
  private void check(Job job) {
    try {
      assertThat(job.op().get().contentEquals(job.answer())).isTrue();
    } catch (CancellationException | DeadlineException e) {
      ended.incrementAndGet();
    } catch (RuntimeException | Error e) {
      faults.add(e);
    }
  }
}

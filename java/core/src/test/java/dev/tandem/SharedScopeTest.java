package dev.tandem;

import static java.util.concurrent.ForkJoinPool.defaultForkJoinWorkerThreadFactory;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tandem.memory.Budget;
import dev.tandem.testing.Counted;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A scope from {@code Scope.create()}, on many threads at once. */
class SharedScopeTest extends Counted {
  private final ExecutorService one = Executors.newSingleThreadExecutor();
  private final CountDownLatch gate = new CountDownLatch(1);

  @AfterEach
  void stopThePool() throws InterruptedException {
    one.shutdownNow();
    assertThat(one.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
  }

  private static Tensor tensor() {
    return Tensors.zeros(DType.INT8, 1000);
  }

  /** Runs {@code work} on threads that are all in the scope before any of them begins. */
  private static <T> List<T> together(Scope scope, int threads, Callable<T> work) throws Exception {
    CyclicBarrier all = new CyclicBarrier(threads);
    return onThreads(
        threads,
        () -> {
          try (Scope.Binding inside = scope.enter()) {
            all.await();
            return work.call();
          }
        });
  }

  private void holdUpThePool() throws InterruptedException {
    CountDownLatch busy = new CountDownLatch(1);
    Future<?> unused =
        one.submit(
            () -> {
              busy.countDown();
              return gate.await(1, TimeUnit.HOURS);
            });
    busy.await();
  }

  @Test
  void itCoversAParallelStream() {
    List<Tensor> parts;
    try (Scope request = Scope.create()) {
      parts =
          IntStream.range(0, 2000)
              .parallel()
              .mapToObj(
                  i -> {
                    try (Scope.Binding inside = request.enter();
                        Scope step = Scope.open()) {
                      return Tensors.scalar((long) i).add(1).keep();
                    }
                  })
              .toList();
      assertThat(parts.stream().mapToLong(Tensor::getLong).sum()).isEqualTo(2000 * 2001 / 2);
      assertThat(buffers()).isEqualTo(2000);
    }
    assertThat(parts).allMatch(Tensor::isClosed);
  }

  @Test
  void oneBudgetHoldsForAllThreads() throws Exception {
    Budget budget = Budget.of("request", 3500);
    try (Scope request = Scope.create(ScopeOptions.defaults().withBudget(budget))) {
      List<Throwable> failures = together(request, 8, () -> catchThrowable(() -> tensor()));
      assertThat(failures.stream().filter(Objects::nonNull))
          .hasSize(5)
          .hasOnlyElementsOfType(NativeMemoryException.class);
    }
    assertThat(budget.usedBytes()).isZero();
  }

  @Test
  void keepAndDetachWorkOnEveryThread() throws Exception {
    List<List<Tensor>> made;
    try (Scope request = Scope.create()) {
      made = together(request, 4, () -> List.of(tensor(), tensor().keep(), tensor().detach()));
    }
    for (List<Tensor> own : made) {
      assertThat(own).extracting(Tensor::isClosed).containsExactly(true, false, false);
      own.forEach(Tensor::close);
    }
  }

  @Test
  void scopesThatAreLeftOpenInsideComeAlongAndCloseWithIt() throws Exception {
    Scope request = Scope.create();
    List<Scope> inner =
        together(
            request,
            4,
            () -> {
              Scope own = Scope.open();
              tensor();
              return own;
            });
    Tensor later = together(request, 1, () -> tensor()).get(0);
    inner.forEach(Scope::close);
    assertThat(later.isClosed()).isTrue();
    inner = together(request, 4, Scope::open);
    request.close();
    assertThat(inner).allMatch(Scope::isClosed);
    assertThat(buffers()).isZero();
  }

  @Test
  void aCloseTakesEffectWhenTheLastThreadLeaves() throws Exception {
    Budget budget = Budget.of("request", 1 << 20);
    Scope request = Scope.create(ScopeOptions.defaults().withBudget(budget));
    Tensor input = together(request, 1, () -> tensor()).get(0);
    CyclicBarrier turn = new CyclicBarrier(4);
    Callable<Tensor> work =
        () -> {
          turn.await();
          turn.await();
          return input.add(1);
        };
    Future<List<Tensor>> results = one.submit(() -> together(request, 3, work));
    turn.await();
    request.close();
    assertThat(request.isClosed() && !input.isClosed()).isTrue();
    assertThatThrownBy(request::enter).isInstanceOf(ClosedException.class);
    turn.await();
    assertThat(results.get()).hasSize(3).allMatch(Tensor::isClosed);
    assertThat(budget.peakBytes()).isGreaterThanOrEqualTo(4000);
    assertThat(buffers()).isZero();
  }

  @Test
  void neitherItsOwnThreadNorOneThatHasEndedHoldsUpAClose() throws Exception {
    Scope request = Scope.create();
    try (Scope.Binding inside = request.enter()) {
      tensor();
      Thread careless =
          new Thread(
              () -> {
                request.enter();
                Scope.open();
                tensor();
              });
      careless.start();
      careless.join();
      request.close();
      assertThat(buffers()).isZero();
    }
  }

  @Test
  void whatGuestsAbandonGoesToTheCollector() throws Exception {
    together(Scope.create(), 4, () -> List.of(tensor(), Scope.open(), tensor()).size());
    for (int round = 0; round < 20 && buffers() > 0; round++) {
      collect();
    }
    assertThat(buffers()).isZero();
  }

  @Test
  void anExecutorCarriesTheScopeAndItsOptions() throws Exception {
    Budget budget = Budget.of("request", 1 << 20);
    ScopeOptions options =
        ScopeOptions.defaults().withBudget(budget).withThreads(1).withDevice(Device.virtual(0));
    Tensor made;
    try (Scope request = Scope.create(options)) {
      ExecutorService tasks = request.wrap(one);
      made = tasks.submit(() -> tensor()).get();
      assertThat(made.device()).isEqualTo(Device.virtual(0));
      assertThat(budget.usedBytes()).isGreaterThanOrEqualTo(1000);
      assertThat(tasks.submit(Tandem::threads).get()).isOne();
      assertThatThrownBy(tasks.submit(() -> Tensors.zeros(DType.INT8, 2 << 20))::get)
          .hasCauseInstanceOf(NativeMemoryException.class);
      assertThat(one.submit(() -> deviceOfNewTensors()).get()).isEqualTo(Device.cpu());
      assertThat(tasks.invokeAll(Collections.<Callable<Tensor>>nCopies(3, () -> tensor())))
          .allMatch(Future::isDone);
    }
    assertThat(made.isClosed()).isTrue();
    assertThat(budget.usedBytes()).isZero();
  }

  @Test
  void aQueuedTaskHoldsUpTheCloseAndALaterOneIsRejected() throws Exception {
    holdUpThePool();
    Scope request = Scope.create();
    Executor tasks = request.wrap((Executor) one);
    Tensor input = together(request, 1, () -> tensor()).get(0);
    CompletableFuture<Long> sum =
        CompletableFuture.supplyAsync(() -> input.add(1).sum().getLong(), tasks);
    request.close();
    assertThatThrownBy(() -> tasks.execute(() -> {}))
        .isInstanceOf(RejectedExecutionException.class);
    gate.countDown();
    assertThat(sum.get()).isEqualTo(1000);
    one.submit(() -> {}).get();
    assertThat(buffers()).isZero();
  }

  @Test
  void aTaskThatWillNeverRunHoldsUpNothing() throws Exception {
    holdUpThePool();
    Scope request = Scope.create();
    ExecutorService tasks = request.wrap(one);
    together(request, 1, () -> tensor());
    tasks.submit(() -> tensor()).cancel(false);
    Runnable dropped = new FutureTask<>(() -> tensor());
    tasks.execute(dropped);
    assertThat(tasks.shutdownNow()).hasSize(2).contains(dropped);
    assertThatThrownBy(() -> tasks.execute(dropped)).isInstanceOf(RejectedExecutionException.class);
    request.close();
    assertThat(buffers()).isZero();
  }

  @Test
  void aTaskOnTheCallersThreadPassesByItsInnerScopes() {
    Tensor made;
    try (Scope request = Scope.create();
        Scope.Binding inside = request.enter()) {
      try (Scope step = Scope.open()) {
        made = CompletableFuture.supplyAsync(() -> tensor(), request.wrap(Runnable::run)).join();
        assertThatThrownBy(() -> step.wrap(one)).hasMessageContaining("Scope.create()");
      }
      assertThat(made.isClosed()).isFalse();
    }
    assertThat(made.isClosed()).isTrue();
  }

  /** Has the pool's thread stay in the scope until the gate opens. */
  private Future<?> accompany(Scope scope) throws InterruptedException {
    CountDownLatch entered = new CountDownLatch(1);
    Future<?> stay =
        one.submit(
            () -> {
              try (Scope.Binding inside = scope.enter()) {
                entered.countDown();
                return gate.await(1, TimeUnit.HOURS);
              }
            });
    entered.await();
    return stay;
  }

  private static Tensor madeIn(Scope scope) {
    try (Scope.Binding inside = scope.enter()) {
      return tensor();
    }
  }

  private static Scope leftOpenIn(Scope scope) {
    try (Scope.Binding inside = scope.enter()) {
      return Scope.open();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void whereAThreadEntersDoesNotDependOnWhoWasFirst(boolean isSecond) throws Exception {
    try (Scope request = Scope.create()) {
      Future<?> other = isSecond ? accompany(request) : one.submit(() -> {});
      Tensor nested;
      try (Scope.Binding inside = request.enter();
          Scope step = Scope.open()) {
        nested = madeIn(request);
      }
      Scope inner = leftOpenIn(request);
      Tensor back = madeIn(request);
      gate.countDown();
      other.get();
      Tensor takenOver = one.submit(() -> madeIn(request)).get();
      inner.close();
      assertThat(List.of(nested, back, takenOver, madeIn(request)))
          .extracting(Tensor::isClosed)
          .containsExactly(false, true, true, false);
    }
    assertThat(buffers()).isZero();
  }

  @Test
  void aScopeThatIsLeftOpenGoesToNoThreadThatHasCompany() throws Exception {
    try (Scope request = Scope.create()) {
      Scope inner;
      try (Scope.Binding inside = request.enter()) {
        inner = Scope.open();
        Future<?> unused = accompany(request);
      }
      Tensor made = onThreads(1, () -> madeIn(request)).get(0);
      inner.close();
      assertThat(made.isClosed()).isFalse();
      gate.countDown();
    }
  }

  @Test
  void aScopeThatWasTakenOverCannotBeClosedUnderItsThread() throws Exception {
    try (Scope request = Scope.create()) {
      Scope inner = leftOpenIn(request);
      Future<?> other = accompany(request);
      assertThatThrownBy(inner::close).hasMessageContaining("found it open");
      gate.countDown();
      other.get();
      inner.close();
    }
  }

  @Test
  void aCancelInterruptsNoLaterTaskOfAForkJoinPool() throws Exception {
    ForkJoinPool pool = new ForkJoinPool(1, defaultForkJoinWorkerThreadFactory, null, true);
    try (Scope request = Scope.create()) {
      ExecutorService tasks = request.wrap(pool);
      Future<?> cancelled =
          tasks.submit(
              () -> {
                gate.countDown();
                while (!Thread.currentThread().isInterrupted()) {
                  LockSupport.park();
                }
              });
      gate.await();
      Future<Boolean> next = tasks.submit(Thread::interrupted);
      cancelled.cancel(true);
      assertThat(next.get(1, TimeUnit.MINUTES)).isFalse();
    } finally {
      pool.shutdown();
    }
  }

  @Test
  void anInterruptFromElsewhereOutlastsATask() throws Exception {
    ExecutorService callerRuns =
        new ThreadPoolExecutor(
            1, 1, 0, TimeUnit.SECONDS, new SynchronousQueue<>(), (task, pool) -> task.run());
    callerRuns.shutdown();
    try (Scope request = Scope.create()) {
      Future<?> task = request.wrap(callerRuns).submit(Thread.currentThread()::interrupt);
      assertThat(Thread.interrupted() && task.isDone()).isTrue();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"get", "timed get", "invokeAll", "invokeAny", "timed invokeAny"})
  void aTaskOfAForkJoinPoolOfOneThreadCanWaitForAnother(String how) throws Exception {
    ForkJoinPool pool = new ForkJoinPool(1);
    try (Scope request = Scope.create()) {
      ExecutorService tasks = request.wrap(pool);
      Callable<Integer> inner = () -> 7;
      Callable<Integer> outer =
          () ->
              switch (how) {
                case "get" -> tasks.submit(inner).get();
                case "timed get" -> tasks.submit(inner).get(1, TimeUnit.HOURS);
                case "invokeAll" -> tasks.invokeAll(List.of(inner)).get(0).get();
                case "invokeAny" -> tasks.invokeAny(List.of(inner));
                default -> tasks.invokeAny(List.of(inner), 1, TimeUnit.HOURS);
              };
      assertThat(tasks.submit(outer).get(1, TimeUnit.MINUTES)).isEqualTo(7);
    } finally {
      pool.shutdownNow();
    }
  }

  @Test
  void aStageThatFollowsTheCloseIsRejected() throws Exception {
    holdUpThePool();
    CompletableFuture<Long> second;
    try (Scope request = Scope.create()) {
      Executor tasks = request.wrap(one);
      second =
          CompletableFuture.supplyAsync(() -> tensor(), tasks)
              .thenApplyAsync(Tensor::length, tasks);
    }
    gate.countDown();
    assertThatThrownBy(second::get).hasCauseInstanceOf(RejectedExecutionException.class);
  }

  private static Device deviceOfNewTensors() {
    try (Tensor probe = tensor()) {
      return probe.device();
    }
  }
}

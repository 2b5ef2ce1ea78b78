package dev.tandem.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.InteropDataBuffer;
import dev.tandem.internal.lifetime.Collector;
import dev.tandem.testing.ChildJvm;
import dev.tandem.testing.Counted;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@SuppressWarnings("UnnecessaryAsync") // A holder can drop its object for certain.
class LimitsTest extends Counted {
  private static Scope under(Budget budget) {
    return Scope.open(ScopeOptions.defaults().withBudget(budget));
  }

  @Test
  void aChildCountsAgainstItsParentUntilItsStorageIsFreed() {
    Budget service = Budget.of("service", 1000);
    Budget request = service.child("request", 600);
    Tensor kept;
    try (Scope scope = under(request)) {
      kept = Tensors.zeros(DType.INT8, 500).keep();
      assertThatThrownBy(kept::dup)
          .isInstanceOf(NativeMemoryException.class)
          .hasMessageContainingAll("\"request\"", "500", "600");
    }
    try (Scope scope = under(service.child("other", 600))) {
      assertThatThrownBy(() -> Tensors.zeros(DType.INT8, 501)).hasMessageContaining("\"service\"");
    }
    assertThat(List.of(service.usedBytes(), request.usedBytes())).containsOnly(500L);
    kept.close();
    assertThat(List.of(service.usedBytes(), service.peakBytes())).containsExactly(0L, 500L);
  }

  @Test
  void anOpThatRunsOutMidwayLeaksNothingAndChangesNoOperand() {
    Tensor values = Tensors.arange(DType.FLOAT64, 4096).reshape(64, 64);
    Tensor target = values.dup();
    List<Runnable> ops =
        List.of(
            () -> target.addi(target.transpose()),
            () -> target.to(Device.virtual(0)).addi(values),
            () -> target.topK(32, 0),
            () -> target.transpose().mmul(values.castTo(DType.INT16)),
            () -> target.argSort(0));
    for (Runnable op : ops) {
      Throwable failure;
      int failures = 0;
      do {
        target.assign(values);
        Budget budget = Budget.of("tight", 2048L * failures);
        try (Scope scope = under(budget)) {
          failure = catchThrowable(op::run);
        }
        assertThat(budget.usedBytes()).isZero();
        if (failure != null) {
          failures++;
          assertThat(failure).isInstanceOf(NativeMemoryException.class);
          assertThat(target.contentEquals(values)).isTrue();
        }
      } while (failure != null);
      assertThat(failures).isPositive();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"-XX:-DisableExplicitGC", "-XX:+DisableExplicitGC"})
  void aProgramThatClosesNothingCompletesUnderALimit(String flag) throws Exception {
    assertThat(ChildJvm.run(Careless.class, "-Dtandem.memory.limit=1g", flag))
        .isEqualTo("made 40 GiB");
  }

  @Test
  void theThreadsFollowTheJvmsCountOfProcessors() throws Exception {
    assertThat(ChildJvm.run(Threads.class, "-XX:ActiveProcessorCount=1")).isEqualTo("1");
    assertThat(ChildJvm.run(Threads.class, "-XX:ActiveProcessorCount=7")).isEqualTo("7");
  }

  static final class Threads {
    public static void main(String[] args) {
      System.out.println(Tandem.threads());
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void tinyTensorsKeepTheProcessUnderItsLimit() throws Exception {
    String grown =
        ChildJvm.run(
            Hoarding.class,
            "-Dtandem.memory.limit=128m",
            "-XX:+UseSerialGC",
            "-Xms96m",
            "-Xmx96m",
            "-XX:+AlwaysPreTouch");
    // The JVM's compiler takes some too.
    assertThat(Long.parseLong(grown) >> 20).isBetween(64L, 128L + 24);
  }

  static final class Hoarding {
    public static void main(String[] args) throws IOException {
      Tensors.zeros(DType.INT8, 1).close();
      long before = resident();
      try (Scope scope = Scope.open()) {
        try {
          while (true) {
            Tensors.zeros(DType.INT8, 1);
          }
        } catch (NativeMemoryException e) {
          System.out.println(resident() - before);
        }
      }
    }

    private static long resident() throws IOException {
      return 4096 * Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ", 0)[1]);
    }
  }

  @Test
  void whereNothingIsCollectedTheExceptionSaysSoAndGivesTheFigures() throws Exception {
    assertThat(
            ChildJvm.run(
                Careless.class,
                "-Dtandem.memory.limit=1g",
                "-XX:+UnlockExperimentalVMOptions",
                "-XX:+UseEpsilonGC"))
        .contains(
            "refuses to collect",
            "cannot allocate 67108864 bytes",
            "1073741824 allowed",
            "Largest holders: 67108864 bytes");
  }

  @Test
  void abandonedScopesAreCollectedAtALimit() throws Exception {
    ScopeOptions options = ScopeOptions.defaults().withBudget(Budget.of("tasks", 2500));
    for (int i = 0; i < 4; i++) {
      try (Scope.Binding binding = Scope.create(options).enter()) {
        Tensors.zeros(DType.INT8, 1000);
      }
    }
    AtomicInteger made = new AtomicInteger();
    for (int i = 0; i < 4; i++) {
      Thread thread =
          new Thread(
              () -> {
                Scope.open(options);
                made.addAndGet((int) Tensors.zeros(DType.INT8, 1000).length());
              });
      thread.start();
      thread.join();
    }
    assertThat(made).hasValue(4000);
    collect();
  }

  @Test
  void aRequestThatNothingFreedWouldHelpIsRefusedWithoutACollection() {
    MemorySpace managed = MemorySpace.device(Device.virtual(0));
    Memory.setManager(managed, new MemoryManager() {});
    try (Tensor unscoped = Tensors.zeros(DType.INT8, 1).detach()) {
      long collections = Collector.collections();
      assertThatThrownBy(() -> Tensors.zeros(managed, DType.INT8, 1L << 50))
          .isInstanceOf(NativeMemoryException.class);
      try (Scope scope = under(Budget.of("service", 100).child("request", 1000))) {
        assertThatThrownBy(() -> Tensors.zeros(DType.INT8, 101))
            .isInstanceOf(NativeMemoryException.class);
      }
      assertThat(Collector.collections()).isEqualTo(collections);
    } finally {
      Memory.unsetManager(managed);
    }
  }

  @Test
  void gcFreesWhatSurvivedAnEarlierCollection() {
    AtomicReference<Tensor> cache = new AtomicReference<>(Tensors.zeros(DType.INT8, 100).detach());
    Memory.gc();
    assertThat(bytes()).isEqualTo(100);
    cache.set(null);
    Memory.gc();
    assertThat(bytes()).isZero();
  }

  static final class Careless {
    public static void main(String[] args) {
      try {
        for (int i = 0; i < 640; i++) {
          Tensors.zeros(DType.INT8, 64 << 20).setLong(0, 1);
        }
        System.out.println("made 40 GiB");
      } catch (NativeMemoryException e) {
        System.out.println(e.getMessage());
      }
    }
  }

  @Test
  void atTheLimitScopedProgramsLoseTheCacheButPayForNoCollection() throws Exception {
    assertThat(ChildJvm.run(Scoped.class, "-Dtandem.memory.limit=40m"))
        .isEqualTo("refused after 0 collections");
  }

  static final class Scoped {
    public static void main(String[] args) {
      Memory.setPressureThreshold(1);
      try (Scope scope = Scope.open()) {
        InteropDataBuffer.allocate(16, DType.INT8, false).markConstant();
        for (int mib : new int[] {9, 35, 7, 38}) {
          Tensors.zeros(DType.INT8, mib << 20).close();
        }
        Tensors.zeros(DType.INT8, 30 << 20);
        try {
          Tensors.zeros(DType.INT8, 30 << 20);
        } catch (NativeMemoryException e) {
          System.out.println("refused after " + Collector.collections() + " collections");
        }
      }
    }
  }
}

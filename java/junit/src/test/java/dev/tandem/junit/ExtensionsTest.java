package dev.tandem.junit;

import static dev.tandem.DType.FLOAT32;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs the sample classes below in a JUnit of their own, with two tests at a time. */
final class ExtensionsTest {
  private static final CyclicBarrier BOTH = new CyclicBarrier(2);

  @Test
  void eachTestsScopeClosesWhatItMade() {
    assertThat(run(Scoped.class).getFailures()).isEmpty();
    assertThat(Scoped.MADE).allMatch(Tensor::isClosed);
    assertThat(Scoped.MADE).extracting(Tensor::device).contains(Device.cpu(), Device.virtual(0));
  }

  @Test
  void onlyTheLeakingTestFailsAndItsLineIsNamed() {
    TestExecutionSummary summary = run(Checked.class);
    assertThat(summary.getTestsSucceededCount()).isEqualTo(1);
    assertThat(summary.getFailures().get(0).getException())
        .hasMessageContaining("left 1 open")
        .hasMessageEndingWith("leaksAView(ExtensionsTest.java:" + Checked.line + ")");
  }

  private static TestExecutionSummary run(Class<?> sample) {
    String parallel = "junit.jupiter.execution.parallel.";
    SummaryGeneratingListener listener = new SummaryGeneratingListener();
    LauncherFactory.create()
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(selectClass(sample))
                .configurationParameter(parallel + "enabled", "true")
                .configurationParameter(parallel + "mode.default", "concurrent")
                .configurationParameter(parallel + "config.strategy", "fixed")
                .configurationParameter(parallel + "config.fixed.parallelism", "3")
                .build(),
            listener);
    return listener.getSummary();
  }

  @ExtendWith(ScopeExtension.class)
  static final class Scoped {
    static final Queue<Tensor> MADE = new ConcurrentLinkedQueue<>();

    @ParameterizedTest
    @DeviceSource
    void closesNothing(Device device) {
      MADE.add(Tensors.zeros(FLOAT32, 3).to(device));
    }
  }

  @ExtendWith(LeakCheckExtension.class)
  static final class Checked {
    static volatile int line;

    @Test
    void leaksAView() throws Exception {
      BOTH.await(1, MINUTES);
      try (Tensor closed = Tensors.zeros(FLOAT32, 3)) {
        closed.transpose();
        line = new Throwable().getStackTrace()[0].getLineNumber() - 1;
      }
      BOTH.await(1, MINUTES);
    }

    @Test
    void closesEverything() throws Exception {
      BOTH.await(1, MINUTES);
      try (Scope scope = Scope.open()) {
        for (int i = 0; i < 200; i++) {
          Tensors.zeros(FLOAT32, 3).transpose();
        }
      }
      BOTH.await(1, MINUTES);
    }
  }
}

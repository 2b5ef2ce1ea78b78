package dev.tandem.oracle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tandem;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.call.Call;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemoryStats;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** One test an op: all its cases, on each device, instruction set and number of threads. */
final class OracleTest {
  private static final int FAILURES_SHOWN = 6;

  /** Runs each case once, on the first GPU alone. */
  private static final boolean ON_CUDA = Boolean.getBoolean("oracle.cuda");

  /** The ops of the table that ran for a case with a result; a refusal proves no kernel. */
  private final Set<String> reached = new HashSet<>();

  private boolean expectsResult;

  @TestFactory
  Stream<DynamicTest> agreesWithNumPy() {
    Call.observe(
        op -> {
          if (expectsResult) {
            reached.add(op);
          }
        });
    File folder = new File(System.getProperty("oracle.cases"));
    Stream<DynamicTest> ops =
        Arrays.stream(folder.listFiles((unused, name) -> name.endsWith(".jsonl")))
            .sorted()
            .map(file -> new Family(file.toPath()))
            .flatMap(this::tests);
    return System.getProperty("oracle.filter").isEmpty()
        ? Stream.concat(ops, Stream.of(dynamicTest("every op has a case", this::checkCoverage)))
        : ops;
  }

  private Stream<DynamicTest> tests(Family family) {
    return family.ops.keySet().stream()
        .map(op -> dynamicTest(family.name + ":" + op, () -> check(family, family.ops.get(op))));
  }

  private void checkCoverage() {
    List<String> missed = new ArrayList<>(List.of(NativeOps.opNames().split(" ")));
    missed.removeAll(reached);
    assertThat(missed).as("ops of the table that no oracle case reached").isEmpty();
  }

  private void check(Family family, List<Case> cases) {
    if (cases.stream().allMatch(test -> test.expected().kind.equals("refusal"))) {
      fail("Every case is a refusal. Is the reference broken? " + cases.get(0).expected().text);
    }
    List<Trial> passing = new ArrayList<>(cases.stream().map(c -> new Trial(family, c)).toList());
    List<String> failures = new ArrayList<>();
    String sets = ON_CUDA ? NativeOps.instructionSet() : NativeOps.instructionSets();
    for (Device device :
        ON_CUDA ? List.of(Device.cuda(0)) : List.of(Device.cpu(), Device.virtual(0))) {
      for (String instructions : sets.split(" ", 0)) {
        NativeOps.selectInstructionSet(instructions);
        for (int threads = 1; threads <= (ON_CUDA ? 1 : 2); threads++) {
          Tandem.setThreads(threads);
          for (Iterator<Trial> trials = passing.iterator(); trials.hasNext(); ) {
            Trial trial = trials.next();
            try {
              run(trial, device, threads);
            } catch (Mismatch e) {
              trials.remove();
              failures.add(
                  "%s on %s, %s, %d thread(s)%n    %s"
                      .formatted(trial.test, device, instructions, threads, e.getMessage()));
            }
          }
        }
      }
    }
    if (!failures.isEmpty()) {
      fail(report(failures, cases.size()));
    }
  }

  /** The scope only cleans up: the case itself closes its operands and its result. */
  private void run(Trial trial, Device device, int threads) throws Mismatch {
    expectsResult = !trial.test.expected().kind.equals("refusal");
    MemoryStats before = Memory.stats();
    try (Scope scope = Scope.open()) {
      trial.run(device, threads > 1);
      MemoryStats after = Memory.stats();
      long buffers = after.liveBuffers() - before.liveBuffers();
      long bytes = after.liveBytes() - before.liveBytes();
      if (buffers != 0 || bytes != 0) {
        throw new Mismatch("left " + buffers + " buffers and " + bytes + " bytes live");
      }
    }
  }

  /** Shows failures from all over the list, since neighbours tend to share a cause. */
  private static String report(List<String> failures, int cases) {
    StringBuilder text = new StringBuilder(failures.size() + " of " + cases + " cases failed");
    int shown = Math.min(failures.size(), FAILURES_SHOWN);
    for (int i = 0; i < shown; i++) {
      text.append("\n  ").append(failures.get(i * failures.size() / shown));
    }
    return text.toString();
  }
}

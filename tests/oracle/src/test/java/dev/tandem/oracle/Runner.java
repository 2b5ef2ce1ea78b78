package dev.tandem.oracle;

import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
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
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Runs an op's cases on each device, instruction set and number of threads. */
final class Runner {
  private static final int FAILURES_SHOWN = 6;

  /** Runs each case on the first GPU alone, where none may fall back to the host. */
  private static final boolean ON_CUDA = Boolean.getBoolean("oracle.cuda");

  /** How often a case runs on the GPU. From the third time on, its launches are replayed. */
  private static final int CUDA_RUNS = Integer.getInteger("oracle.cudaRuns", 1);

  /** The ops of the table that ran for a case with a result; a refusal proves no kernel. */
  private final Set<String> reached = new HashSet<>();

  private boolean expectsResult;

  Runner() {
    Call.observe(
        op -> {
          if (expectsResult) {
            reached.add(op);
          }
        });
  }

  /** Runs the cases in a folder without JUnit, as the GPU bundle does. */
  public static void main(String[] arguments) {
    Runner runner = new Runner();
    int failed = 0;
    for (Family family : families(arguments[0]).toList()) {
      for (String op : family.ops.keySet()) {
        Optional<String> failure = runner.check(family, op);
        failure.ifPresent(text -> System.out.println(family.name + ":" + op + ": " + text));
        failed += failure.isPresent() ? 1 : 0;
      }
      int cases = family.ops.values().stream().mapToInt(List::size).sum();
      System.out.printf("%d ops, %d cases, %d ops failed%n", family.ops.size(), cases, failed);
    }
    System.exit(Math.min(failed, 1));
  }

  static Stream<Family> families(String folder) {
    return Arrays.stream(new File(folder).listFiles((unused, name) -> name.endsWith(".jsonl")))
        .sorted()
        .map(file -> new Family(file.toPath()));
  }

  /** The ops of the native table that no case has reached so far. */
  List<String> unreached() {
    return Stream.of(NativeOps.opNames().split(" ")).filter(op -> !reached.contains(op)).toList();
  }

  /** Says what went wrong, if anything did. */
  Optional<String> check(Family family, String op) {
    List<Case> cases = family.ops.get(op);
    if (cases.stream().allMatch(test -> test.expected().kind.equals("refusal"))) {
      return Optional.of(
          "Every case is a refusal. Is the reference broken? " + cases.get(0).expected().text);
    }
    List<Trial> passing = new ArrayList<>(cases.stream().map(c -> new Trial(family, c)).toList());
    List<String> failures = new ArrayList<>();
    String sets = ON_CUDA ? NativeOps.instructionSet() : NativeOps.instructionSets();
    for (Device device :
        ON_CUDA ? List.of(Device.cuda(0)) : List.of(Device.cpu(), Device.virtual(0))) {
      for (String instructions : sets.split(" ", 0)) {
        NativeOps.selectInstructionSet(instructions);
        for (int threads : ON_CUDA ? List.of(1) : threadCounts()) {
          Tandem.setThreads(threads);
          for (Iterator<Trial> trials = passing.iterator(); trials.hasNext(); ) {
            Trial trial = trials.next();
            try {
              for (int turn = 0; turn < (ON_CUDA ? CUDA_RUNS : 1); turn++) {
                run(trial, device, threads > 1 || turn > 0);
              }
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
    return failures.isEmpty() ? Optional.empty() : Optional.of(report(failures, cases.size()));
  }

  /** Enough to cut work as a larger machine would, and to leave some for the work inside tasks. */
  private static List<Integer> threadCounts() {
    return List.of(1, Math.max(6, Runtime.getRuntime().availableProcessors()));
  }

  /** The scope only cleans up: the case itself closes its operands and its result. */
  private void run(Trial trial, Device device, boolean repeat) throws Mismatch {
    expectsResult = !trial.test.expected().kind.equals("refusal");
    MemoryStats before = Memory.stats();
    try (Scope scope = Scope.open(ScopeOptions.defaults().withDevice(device))) {
      trial.run(device, repeat);
      MemoryStats after = Memory.stats();
      long buffers = after.liveBuffers() - before.liveBuffers();
      long bytes = after.liveBytes() - before.liveBytes();
      if (buffers != 0 || bytes != 0) {
        throw new Mismatch("left " + buffers + " buffers and " + bytes + " bytes live");
      }
      if (ON_CUDA && after.hostFallbacks() != before.hostFallbacks()) {
        throw new Mismatch("fell back to the host");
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

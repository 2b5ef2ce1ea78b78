package dev.tandem.bench;

import static dev.tandem.DType.FLOAT32;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import dev.tandem.random.Rng;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Prints one figure about memory for python/probes.py. Each needs a new JVM, and Linux. */
final class Probes {
  private static final long BIG = 16 << 20;

  private Probes() {}

  public static void main(String[] arguments) throws IOException {
    Rng rng = Rng.seeded(1);
    System.out.println(
        switch (arguments[0]) {
          case "faults" -> faults();
          case "burst" -> burst();
          case "search" ->
              peak(
                  TandemCases.search(
                      rng.normal(FLOAT32, 200_000, 384), rng.normal(FLOAT32, 100, 384)));
          case "fused" -> peak(TandemCases.fused(big(), big(), big(), big(), big())) - 4 * BIG;
          case "npy" -> FileCases.peakBeyondArray();
          case "members" -> FileCases.memberGrowth();
          case "encoder-peak" -> EncoderCases.peakPercent();
          case "encoder-first" -> EncoderCases.firstCalls();
          case "encoder-growth" -> EncoderCases.growth();
          case "training-peak" -> TrainingCases.peakBytes();
          case "scaling" -> Scaling.percent(arguments[1]);
          default -> throw new IllegalArgumentException("no probe " + arguments[0]);
        });
  }

  private static Tensor big() {
    return Tensors.ones(FLOAT32, BIG);
  }

  /** The most native memory in use during the work, beyond what was live before it. */
  private static long peak(Work work) {
    long before = Memory.stats().liveBytes();
    work.release(work.run());
    return Memory.stats().peakBytes() - before;
  }

  private static long faults() throws IOException {
    Work work = TandemCases.add(big(), big());
    long faults = 0;
    for (int pass = 0; pass < 3; pass++) {
      long before = minorFaults();
      for (int i = 0; i < 20; i++) {
        work.release(work.run());
      }
      faults = minorFaults() - before;
    }
    return faults;
  }

  private static long burst() throws IOException {
    Tensors.ones(FLOAT32, 1).close();
    long before = residentBytes();
    try (Scope scope = Scope.open()) {
      for (int i = 0; i < 64; i++) {
        big();
      }
    }
    Memory.gc();
    return residentBytes() - before;
  }

  static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }

  static long residentBytes() throws IOException {
    return statusBytes("VmRSS");
  }

  static long statusBytes(String field) throws IOException {
    String status = Files.readString(Path.of("/proc/self/status"));
    return 1024 * Long.parseLong(status.replaceAll("(?s).*" + field + ":\\s*(\\d+).*", "$1"));
  }

  private static long minorFaults() throws IOException {
    return Long.parseLong(Files.readString(Path.of("/proc/self/stat")).split(" ", 0)[9]);
  }
}

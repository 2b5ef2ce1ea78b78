package dev.tandem;

import dev.tandem.internal.Events;
import dev.tandem.internal.Gpus;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Scopes;
import dev.tandem.memory.Memory;
import java.util.Objects;

/** Facts and settings of the whole library. */
public final class Tandem {
  private static volatile PrintOptions printOptions = PrintOptions.defaults();

  private Tandem() {}

  /** {@return the version, such as 1.2.3} */
  public static String version() {
    return NativeOps.version();
  }

  /** {@return the vector instructions in use: avx512, avx2, neon or baseline} */
  public static String instructionSet() {
    return NativeOps.instructionSet();
  }

  /** {@return the most threads that an op called from here may use, the caller's included} */
  public static int threads() {
    return Math.min(NativeOps.threads(), Scopes.threadCap());
  }

  /**
   * Sets the most threads that an op may use. It starts at {@link Runtime#availableProcessors}.
   * Results do not depend on it.
   *
   * @param threads from 1 to 1024
   */
  public static void setThreads(int threads) {
    NativeOps.setThreads(threads);
  }

  /** {@return whether float32 products on a GPU may use TF32} At first they may not. */
  public static boolean isTf32Allowed() {
    return NativeOps.cudaAllowsTf32();
  }

  /**
   * Lets float32 matrix products and convolutions on a GPU of sm_80 or later round their factors to
   * TF32, which has 11 significant bits in place of 24. Tensor cores then run them several times as
   * fast. Sums stay in float32. It holds for every thread, from the next op on, and has no effect
   * on the CPU, or on attention or the search for neighbours.
   *
   * @param allowed whether to allow it
   */
  public static void setTf32Allowed(boolean allowed) {
    NativeOps.cudaAllowTf32(allowed);
  }

  /**
   * Logs each allocation, release and transfer at INFO, to the {@link System.Logger} named {@code
   * dev.tandem}, and traces as {@link Memory#setTracing} does.
   *
   * @param verbose whether to log
   */
  public static void setVerbose(boolean verbose) {
    Events.setVerbose(verbose);
  }

  /** {@return how {@link Tensor#toString()} and {@link Tensor#toHtml()} write a tensor} */
  public static PrintOptions printOptions() {
    return printOptions;
  }

  /**
   * Sets {@link #printOptions} for every thread, as at the top of a notebook.
   *
   * @param options {@link PrintOptions#defaults} goes back to the start
   */
  public static void setPrintOptions(PrintOptions options) {
    printOptions = Objects.requireNonNull(options, "options");
  }

  /** {@return the version, platform, instruction set, threads, devices and memory, for people} */
  public static String report() {
    return String.join(
        "\n",
        "Tandem " + version(),
        "platform: %s %s, Java %s"
            .formatted(
                System.getProperty("os.name"), System.getProperty("os.arch"), Runtime.version()),
        "instruction set: " + instructionSet(),
        "threads: " + threads(),
        "devices: " + Device.all(),
        Gpus.report(),
        Memory.report());
  }
}

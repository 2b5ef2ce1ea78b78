package dev.tandem.internal;

import dev.tandem.Device;
import dev.tandem.internal.loader.NativeLibrary;
import dev.tandem.memory.Memory;
import java.io.File;

/** Looks for CUDA, when this class is first used. */
public final class Gpus {
  private static final String MISSING = discover();
  private static final int COUNT = MISSING.isEmpty() ? NativeOps.cudaCount() : 0;

  private Gpus() {}

  private static String discover() {
    // The library must be loaded before its folder is known.
    NativeOps.version();
    String folder = NativeLibrary.privateFolder;
    return NativeOps.cudaDiscover(
        System.getProperty("tandem.cuda.path", ""),
        folder.isEmpty() ? "" : folder + File.separator + "kernels",
        !"false".equals(System.getProperty("tandem.cuda.verify")));
  }

  /** How many there are. */
  public static int count() {
    return COUNT;
  }

  /** Why there is none, or an empty string. */
  public static String missing() {
    return MISSING;
  }

  /** The libraries and the GPUs, or why there is none, for people. */
  public static String report() {
    if (COUNT == 0) {
      return "CUDA is unavailable: " + MISSING;
    }
    StringBuilder text = new StringBuilder(NativeOps.cudaReport());
    for (int i = 0; i < COUNT; i++) {
      Device gpu = Device.cuda(i);
      String problem = NativeOps.cudaProblem(i);
      text.append(
          "\n%s: %s, sm_%d, %d bytes, limit %d%s"
              .formatted(
                  gpu,
                  gpu.name(),
                  gpu.computeCapability(),
                  gpu.totalMemory(),
                  Memory.limit(gpu),
                  problem.isEmpty() ? "" : "; runs no kernels: " + problem));
    }
    return text.toString();
  }
}

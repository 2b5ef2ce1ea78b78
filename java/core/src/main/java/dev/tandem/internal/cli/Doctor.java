package dev.tandem.internal.cli;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tandem;
import java.io.PrintStream;
import java.util.List;

/** Reports the platform, and tests and times its devices if asked to. */
final class Doctor {
  private static final String SELF_TEST = "--self-test";
  private static final String BENCHMARK = "--benchmark";

  private static final List<DType> DTYPES =
      List.of(DType.FLOAT32, DType.FLOAT64, DType.FLOAT16, DType.BFLOAT16, DType.INT32, DType.BOOL);

  private Doctor() {}

  /** Says whether all that it tested is well. */
  static boolean run(List<String> options, PrintStream out) throws Arguments.Misuse {
    for (String option : options) {
      if (!option.equals(SELF_TEST) && !option.equals(BENCHMARK)) {
        throw new Arguments.Misuse("doctor has no option " + option);
      }
    }
    out.println(Tandem.report());
    boolean well = true;
    for (Device device : Device.all()) {
      if (device != Device.cpu() && options.contains(SELF_TEST)) {
        SelfTest test = SelfTest.run(device, DTYPES);
        test.failures().forEach(out::println);
        out.println("self-test of " + device + ": " + test);
        well &= test.failures().isEmpty();
      }
    }
    if (options.contains(BENCHMARK)) {
      List<Device> gpus = Device.all().stream().filter(Device::isCuda).toList();
      gpus.forEach(gpu -> GpuBenchmark.run(gpu, 1, out));
      if (gpus.isEmpty()) {
        out.println("benchmark: skipped, as there is no GPU");
      }
    }
    return well;
  }
}

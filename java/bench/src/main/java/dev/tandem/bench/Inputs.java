package dev.tandem.bench;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.io.Npy;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;

/** Makes a case's inputs, by the steps that python/workers.py describes. */
final class Inputs {
  private Inputs() {}

  static Tensor read(Path file, String steps, Device device) throws IOException {
    try (Scope scope = Scope.open()) {
      Tensor input = Npy.read(file).to(device);
      for (String step : steps.split(" ", 0)) {
        input = apply(input, step.split("=", 2));
      }
      return input.detach();
    }
  }

  private static Tensor apply(Tensor input, String[] step) {
    return switch (step[0]) {
      case "cast" -> input.castTo(DType.valueOf(step[1].toUpperCase(Locale.ROOT)));
      case "repeat" -> repeat(input, step[1]);
      case "contiguous" -> input;
      case "transposed" -> input.rank() < 2 ? input : input.matrixTranspose();
      case "sliced" -> input.get("..., 1:-1");
      case "stepped" -> input.get("::2");
      case "channelsLast" -> input.permute(0, 3, 1, 2);
      default -> throw new IllegalArgumentException("no step " + step[0]);
    };
  }

  private static Tensor repeat(Tensor input, String sizes) {
    long[] shape = Arrays.stream(sizes.split("x", 0)).mapToLong(Long::parseLong).toArray();
    long length = Arrays.stream(shape).reduce(1, Math::multiplyExact);
    long times = (length + input.length() - 1) / input.length();
    return input.ravel().tile(times).get(":" + length).reshape(shape);
  }
}

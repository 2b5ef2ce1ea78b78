package dev.tandem.bench;

import static dev.tandem.internal.Ops.LINEAR;
import static dev.tandem.internal.Ops.RELU;

import dev.tandem.Tensor;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Epilogue;
import java.util.List;

/** The one op that a compiled function makes of a linear layer and its ReLU. */
final class Rectified {
  private static final long[] WORDS = {1, RELU.id(), 0};

  private Rectified() {}

  static Tensor linear(Tensor input, Tensor weight) {
    return Epilogue.of(Call.of(LINEAR).input(input).input(weight), List.of(), 0, WORDS).run();
  }
}

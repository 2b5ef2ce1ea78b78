package dev.tandem.internal.grad;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;

/** The rules of ops on packed blocks, which are constants. The rounding of an input is left out. */
final class QuantizedRules {
  /** The bytes of a weight that are unpacked at a time. */
  private static final long PART_BYTES = 4 << 20;

  private QuantizedRules() {}

  static void addTo(Rules rules) {
    rules.constant(Ops.QUANTIZE, Ops.DEQUANTIZE);
    rules.add(Ops.QUANTIZED_LINEAR, Saves.input(1).forGradientOf(0), QuantizedRules::linear);
    rules.add(Ops.QUANTIZED_SEARCH, Saves.EVERYTHING, QuantizedRules::search);
  }

  private static void linear(Step step) {
    Tensor g = ProductRules.rows(step.gradient());
    if (step.needs(0)) {
      step.give(0, product(step.wide(g), step.input(1), step.ints()[0]).reshape(step.shape(0)));
    }
    if (step.needs(2)) {
      step.give(2, step.wide(g).sum(0));
    }
  }

  /** {@code g} times the unpacked weight, of which only a part exists at a time. */
  private static Tensor product(Tensor g, Tensor blocks, long format) {
    long rows = Math.max(1, PART_BYTES / Math.max(1, blocks.size(1)));
    Tensor total = part(g, blocks, format, Index.until(rows));
    for (long first = rows; first < blocks.size(0); first += rows) {
      try (Tensor part = part(g, blocks, format, Index.interval(first, first + rows))) {
        total.addi(part);
      }
    }
    return total;
  }

  private static Tensor part(Tensor g, Tensor blocks, long format, Index rows) {
    try (Scope scope = Scope.open()) {
      return g.get(Index.all(), rows).mmul(unpacked(blocks.get(rows), format, g.dtype())).keep();
    }
  }

  private static void search(Step step) {
    Tensor found = step.input(0).take(ProductRules.rows(step.result(1)), 0);
    ProductRules.ofFound(step, unpacked(found, step.ints()[2], DType.FLOAT32));
  }

  private static Tensor unpacked(Tensor blocks, long format, DType dtype) {
    return Call.of(Ops.DEQUANTIZE).input(blocks).ints(format, dtype.code()).run();
  }
}

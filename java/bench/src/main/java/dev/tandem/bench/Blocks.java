package dev.tandem.bench;

import static dev.tandem.nn.Quantization.Q8_0;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.TopK;
import dev.tandem.nn.Nn;
import dev.tandem.nn.Quantized;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;

/** The small suite's calls on Q8_0, whose operands and results have to be tensors. */
final class Blocks {
  private Blocks() {}

  static Tensor quantize(Tensor floats) {
    return Quantized.of(floats, Q8_0).tensors().get(0);
  }

  static Tensor dequantize(Tensor blocks) {
    try (Quantized packed = Quantized.ofBlocks(blocks, Q8_0)) {
      return packed.dequantize(DType.FLOAT32);
    }
  }

  static Tensor linear(Tensor input, Tensor blocks) {
    try (Quantized weight = Quantized.ofBlocks(blocks, Q8_0)) {
      return Nn.linear(input, weight);
    }
  }

  static TopK search(Tensor queries, Tensor blocks) {
    try (Quantized corpus = Quantized.ofBlocks(blocks, Q8_0)) {
      return Neighbors.search(corpus, queries, 2, Metric.DOT);
    }
  }
}

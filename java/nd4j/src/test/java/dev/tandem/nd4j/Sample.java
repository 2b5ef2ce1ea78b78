package dev.tandem.nd4j;

import dev.tandem.DType;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The same seeded values, which each library builds in its own way. */
final class Sample {
  final DType dtype;
  final Order order;
  final long[] shape;
  final double[] values;

  private Sample(DType dtype, Order order, int rank, Random random) {
    this.dtype = dtype;
    this.order = order;
    shape = random.longs(rank, 1, 6).toArray();
    long length = Arrays.stream(shape).reduce(1, (a, b) -> a * b);
    values = random.ints(length, 0, dtype == DType.BOOL ? 2 : 100).asDoubleStream().toArray();
  }

  /** Every real dtype in both orders, at ranks 0 to 4. */
  static List<Sample> all() {
    Random random = new Random(8);
    List<Sample> samples = new ArrayList<>();
    for (DType dtype : EnumSet.complementOf(EnumSet.of(DType.COMPLEX64, DType.COMPLEX128))) {
      for (int rank = 0; rank <= 4; rank++) {
        samples.add(new Sample(dtype, Order.C, rank, random));
        if (rank > 1) {
          samples.add(new Sample(dtype, Order.F, rank, random));
        }
      }
    }
    return samples;
  }

  Tensor tensor() {
    return Tensors.of(values).reshape(shape).castTo(dtype).dup(order);
  }

  INDArray array() {
    DataType type = DataType.fromInt(dtype.code());
    if (shape.length == 0) {
      return Nd4j.scalar(values[0]).castTo(type);
    }
    return Nd4j.createFromArray(values)
        .reshape(shape)
        .castTo(type)
        .dup(order == Order.C ? 'c' : 'f');
  }

  @Override
  public String toString() {
    return dtype + Arrays.toString(shape) + order;
  }
}

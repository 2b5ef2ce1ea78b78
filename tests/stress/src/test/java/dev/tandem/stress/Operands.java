package dev.tandem.stress;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.util.Arrays;

/** New tensors of every dtype, layout and device. */
final class Operands {
  private static final DType[] DTYPES = DType.values();

  private final World world;
  private final Dice dice;
  private final Numbers numbers;

  Operands(World world, Dice dice) {
    this.world = world;
    this.dice = dice;
    this.numbers = new Numbers(dice);
  }

  DType dtype() {
    return dice.oneIn(2) ? DType.FLOAT32 : dice.pick(DTYPES);
  }

  /** Axes are mostly of one size, so that operands often fit each other. */
  long[] shape() {
    long[] shape = new long[dice.oneIn(2) ? 2 : dice.below(5)];
    Arrays.setAll(shape, axis -> dice.oneIn(8) ? dice.below(5) : 2);
    return shape;
  }

  /** A layer's input, which is often of images. */
  long[] batch() {
    return dice.oneIn(2) ? shape() : new long[] {2, 2, 2, 2};
  }

  Tensor any() {
    if (dice.oneIn(20_000)) {
      // Large enough for the thread pool.
      return make(dtype(), new long[] {300, 300}, dice.pick(world.devices));
    }
    return make(dtype(), shape(), dice.pick(world.devices));
  }

  Tensor make(DType dtype, long[] shape, Device device) {
    double[] values = new double[(int) Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
    for (int i = 0; i < values.length; i++) {
      values[i] =
          dtype.realType().isFloatingPoint()
              ? numbers.real()
              : dice.below(dice.oneIn(30) ? 200 : 2);
    }
    try (Tensor vector = Tensors.of(values);
        Tensor cast = vector.castTo(dtype);
        Tensor shaped = cast.reshape(shape);
        Tensor laidOut = layOut(shaped)) {
      if (dtype.isComplex()) {
        try (Tensor imaginary = cast.imag();
            Tensor reversed = vector.flip()) {
          imaginary.assign(reversed);
        }
      }
      return laidOut.to(device);
    }
  }

  private Tensor layOut(Tensor tensor) {
    return switch (dice.below(8)) {
      case 0 -> tensor.flip();
      case 1 -> tensor.dup(Order.F);
      default -> tensor;
    };
  }
}

package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.lifetime.Scopes;

/** The calls behind the methods of {@link Tensors} that fill a new tensor. */
public final class Creation {
  private Creation() {}

  /** Where the user's new tensors go. The library's own go to a device that their caller names. */
  public static Device defaultDevice() {
    return Scopes.device() instanceof Device chosen ? chosen : Device.cpu();
  }

  /** Closes a new tensor of the host's, and gives its elements on the default device. */
  public static Tensor placed(Tensor made) {
    Device device = defaultDevice();
    if (device == Device.cpu()) {
      return made;
    }
    try (made) {
      return made.to(device);
    }
  }

  public static Tensor full(Device device, DType dtype, double value, long... shape) {
    return Call.of(Ops.FULL).on(device).input(value).ints(dtypeAndShape(dtype, shape)).run();
  }

  public static Tensor full(Device device, DType dtype, long value, long... shape) {
    return Call.of(Ops.FULL).on(device).input(value).ints(dtypeAndShape(dtype, shape)).run();
  }

  /** The integers from 0 up to {@code end}, as int64. */
  public static Tensor positions(Device device, long end) {
    return arange(device, DType.INT64, 0, end, 1);
  }

  public static Tensor arange(Device device, DType dtype, long start, long end, long step) {
    if (step == 0) {
      throw new IllegalArgumentException("arange: the step cannot be 0");
    }
    // The distance between two longs, and the size of Long.MIN_VALUE, fit only without a sign.
    long span = step > 0 ? end - start : start - end;
    boolean empty = step > 0 ? end <= start : end >= start;
    long length = empty ? 0 : Long.divideUnsigned(span - 1, step > 0 ? step : -step) + 1;
    if (length < 0) {
      throw tooLong(start, end, step);
    }
    return Call.of(Ops.ARANGE)
        .on(device)
        .input(length > 0 ? start : 0)
        .input(length > 1 ? start + step : 0)
        .ints(dtype.code(), length)
        .run();
  }

  public static Tensor arange(Device device, DType dtype, double start, double end, double step) {
    double steps = (end - start) / step;
    if (step == 0 || Double.isNaN(steps)) {
      throw new IllegalArgumentException(
          "arange: from " + start + " to " + end + " in steps of " + step + " has no length");
    }
    if (steps >= 0x1p63) {
      throw tooLong(start, end, step);
    }
    // The quotient can underflow to 0 although the start is in the range.
    boolean empty = step > 0 ? end <= start : end >= start;
    long length = empty ? 0 : Math.max((long) Math.ceil(steps), 1);
    return Call.of(Ops.ARANGE)
        .on(device)
        .input(length > 0 ? start : 0)
        .input(length > 1 ? start + step : 0)
        .ints(dtype.code(), length)
        .run();
  }

  public static Tensor linspace(
      Device device, DType dtype, double start, double stop, long count, boolean endpoint) {
    return Call.of(Ops.LINSPACE)
        .on(device)
        .floats(start, stop)
        .ints(dtype.code(), count, endpoint ? 1 : 0)
        .run();
  }

  public static Tensor eye(Device device, DType dtype, long rows, long columns, long diagonal) {
    return Call.of(Ops.EYE).on(device).ints(dtype.code(), rows, columns, diagonal).run();
  }

  private static long[] dtypeAndShape(DType dtype, long[] shape) {
    long[] arguments = new long[1 + shape.length];
    arguments[0] = dtype.code();
    System.arraycopy(shape, 0, arguments, 1, shape.length);
    return arguments;
  }

  private static ShapeException tooLong(Number start, Number end, Number step) {
    return new ShapeException(
        String.format(
            "arange: from %s to %s in steps of %s has more than 2^63 - 1 elements",
            start, end, step));
  }
}

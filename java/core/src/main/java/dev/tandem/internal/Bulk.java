package dev.tandem.internal;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.backend.Locality;
import dev.tandem.internal.call.Recorder;
import dev.tandem.internal.ops.Copy;
import dev.tandem.internal.ops.Reshaping;
import dev.tandem.internal.ops.Zeros;
import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.function.Consumer;

/** Moves whole primitive arrays into and out of tensors, in C order. */
public final class Bulk {
  /** What every JVM can allocate. */
  public static final int LONGEST_ARRAY = Integer.MAX_VALUE - 8;

  private Bulk() {}

  /** The length of an array for {@code count} values. */
  public static int arrayLength(long count) {
    if (count > LONGEST_ARRAY) {
      throw new ShapeException(
          count + " elements are more than the " + LONGEST_ARRAY + " that a Java array holds");
    }
    return (int) count;
  }

  /** A new tensor of the array's own dtype. No shape means a vector. */
  public static Tensor tensorOf(Object array, long... shape) {
    long[] sizes = Reshaping.ofData("of", Array.getLength(array), shape);
    Tensor tensor = Zeros.onHost(dtypeOf(array.getClass().getComponentType()), sizes);
    move(tensor, 0, array, false);
    return tensor;
  }

  /** Fills {@code array}, as {@link Copy#checked} casts, and returns it. */
  public static <A> A read(Tensor tensor, A array) {
    DType dtype = check("copyTo", tensor, array);
    readDense("copyTo", tensor, dtype, dense -> move(dense, dense.offset(), array, true));
    return array;
  }

  /** Gives {@code reader} the elements contiguously, with the bits that they have as a dtype. */
  public static void readDense(String op, Tensor tensor, DType dtype, Consumer<Tensor> reader) {
    if (tensor.dtype().isComplex() && !dtype.isComplex() && dtype != DType.BOOL) {
      throw new DTypeException(
          "%s: an array would lack the imaginary parts of %s; copy viewAsReal(), real() or imag()"
              .formatted(op, tensor.dtype().numpyName()));
    }
    // A trace refuses it here, and so by its own name.
    Internals.owner(tensor).handle(op);
    if (isDirect(tensor, dtype)) {
      reader.accept(tensor);
    } else {
      try (Cancellation.Shield shield = Cancellation.shield();
          Tensor source = tensor.to(packerOf(tensor));
          Tensor dense = Copy.checked(source, dtype).run()) {
        reader.accept(dense);
      } catch (DTypeException e) {
        throw outOfRange(op, e);
      }
    }
  }

  /** Fills {@code tensor}, as {@link Copy#checked} casts, and returns it. */
  public static Tensor write(Tensor tensor, Object array) {
    requireWritable("copyFrom", tensor);
    Internals.owner(tensor).handle("copyFrom");
    beginWrite("copyFrom", tensor);
    if (isDirect(tensor, check("copyFrom", tensor, array))) {
      move(tensor, tensor.offset(), array, false);
    } else {
      try (Tensor host = tensor.to(Device.cpu());
          Tensor dense = tensorOf(array);
          Tensor shaped = Internals.view(dense, Layout.dense(tensor.shape(), Order.C))) {
        Copy.checked(shaped, host.dtype()).into(host);
      } catch (DTypeException e) {
        throw outOfRange("copyFrom", e);
      }
    }
    return tensor;
  }

  /** A view that only its device has current is packed there, so that nothing else moves. */
  private static Device packerOf(Tensor tensor) {
    boolean isPart = tensor.device() != Device.cpu() && tensor.isView() && !tensor.isContiguous();
    return isPart && tensor.locality() == Locality.DEVICE ? tensor.device() : Device.cpu();
  }

  private static DTypeException outOfRange(String op, DTypeException inner) {
    String cause = String.valueOf(inner.getMessage()).replaceFirst("^\\w+", op);
    return new DTypeException(cause + "; clip first, or castTo, which wraps around");
  }

  /** Every write that is not an op's begins here. It changes the write version. */
  public static void beginWrite(String op, Tensor tensor) {
    requireWritableLayout(op, tensor);
    Recorder recorder = Recorder.current();
    if (recorder != null) {
      recorder.beforeDirectWrite(op, tensor);
    }
    Internals.owner(tensor).noteWrite();
  }

  public static void requireWritableLayout(String op, Tensor tensor) {
    if (Internals.layout(tensor).isReadOnly()) {
      throw Failures.unchecked(
          Failures.READ_ONLY,
          op
              + ": the view is read-only, as broadcasts, windows and what a custom rule is given"
              + " are; dup() is writable");
    }
  }

  /** Also refuses a read-only buffer, for callers whose native call does not know their name. */
  public static void requireWritable(String op, Tensor tensor) {
    requireWritableLayout(op, tensor);
    if (Internals.owner(tensor).ask(op, NativeOps::dbIsReadOnly)) {
      throw Failures.unchecked(
          Failures.READ_ONLY, op + ": the buffer is read-only; dup() gives a writable copy");
    }
  }

  public static DType dtypeOf(Class<?> element) {
    return switch (element.getName()) {
      case "float" -> DType.FLOAT32;
      case "double" -> DType.FLOAT64;
      case "long" -> DType.INT64;
      case "int" -> DType.INT32;
      case "short" -> DType.INT16;
      case "char" -> DType.UINT16;
      case "byte" -> DType.INT8;
      case "boolean" -> DType.BOOL;
      default ->
          throw new DTypeException("of: " + element.getSimpleName() + " is not a primitive type");
    };
  }

  /** Copies between the array and the buffer's elements from {@code offset} on. */
  public static void move(Tensor tensor, long offset, Object array, boolean toArray) {
    long handle = Internals.owner(tensor).handle(toArray ? "copyTo" : "copyFrom");
    if (array instanceof float[] floats) {
      NativeOps.dbCopyFloats(handle, offset, floats, toArray);
    } else if (array instanceof double[] doubles) {
      NativeOps.dbCopyDoubles(handle, offset, doubles, toArray);
    } else if (array instanceof long[] longs) {
      NativeOps.dbCopyLongs(handle, offset, longs, toArray);
    } else if (array instanceof int[] ints) {
      NativeOps.dbCopyInts(handle, offset, ints, toArray);
    } else if (array instanceof short[] shorts) {
      NativeOps.dbCopyShorts(handle, offset, shorts, toArray);
    } else if (array instanceof byte[] bytes) {
      NativeOps.dbCopyBytes(handle, offset, bytes, toArray);
    } else if (array instanceof boolean[] booleans) {
      moveBooleans(handle, offset, booleans, toArray);
    } else {
      char[] chars = (char[]) array;
      short[] shorts = new short[chars.length];
      for (int i = 0; i < chars.length; i++) {
        shorts[i] = (short) chars[i];
      }
      NativeOps.dbCopyShorts(handle, offset, shorts, false);
    }
    Reference.reachabilityFence(tensor);
  }

  /** A stored truth value can be any byte, which a {@code boolean[]} must never hold. */
  private static void moveBooleans(long handle, long offset, boolean[] booleans, boolean toArray) {
    byte[] bytes = new byte[booleans.length];
    for (int i = 0; i < bytes.length && !toArray; i++) {
      bytes[i] = (byte) (booleans[i] ? 1 : 0);
    }
    NativeOps.dbCopyBytes(handle, offset, bytes, toArray);
    for (int i = 0; i < bytes.length && toArray; i++) {
      booleans[i] = bytes[i] != 0;
    }
  }

  private static DType check(String op, Tensor tensor, Object array) {
    checkLength(op, Array.getLength(array), Internals.layout(tensor).shape());
    return dtypeOf(array.getClass().getComponentType());
  }

  private static void checkLength(String op, int values, long[] shape) {
    long needed = Layout.lengthOf(shape);
    if (values != needed) {
      throw new ShapeException(
          op
              + ": the array has "
              + values
              + " values, but shape "
              + Arrays.toString(shape)
              + " has "
              + needed);
    }
  }

  private static boolean isDirect(Tensor tensor, DType array) {
    return tensor.isContiguous() && Copy.keepsBits(tensor.dtype(), array);
  }
}

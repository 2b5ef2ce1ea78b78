package dev.tandem.internal.exchange;

import dev.tandem.Complex;
import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.ops.Copy;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;

/**
 * Fills a new tensor with Java's values, a chunk at a time. Each goes straight to the dtype, so an
 * integer never passes through a double, and a float is rounded once.
 */
final class ElementWriter implements Nested.Sink {
  /** Those of 2^64 - 1. */
  private static final int MOST_DIGITS = 20;

  /** A shorter row is quicker to convert than to hand to a native call. */
  private static final int SHORTEST_BULK_ROW = 32;

  private final Tensor tensor;
  private final DType dtype;
  private final int size;
  private final boolean isInteger;

  /** The range of an integer dtype, as far as a {@code long} reaches. */
  private final long lowest;

  private final long highest;

  private final ByteBuffer chunk;
  private long bytesWritten;

  /** The dtype is no 16-bit float. */
  ElementWriter(Tensor tensor) {
    this.tensor = tensor;
    dtype = tensor.dtype();
    size = dtype.byteSize();
    isInteger = dtype.isInteger();
    int bits = Math.min(Byte.SIZE * size - (dtype.isUnsigned() ? 0 : 1), Long.SIZE - 1);
    highest = (1L << bits) - 1;
    lowest = dtype.isUnsigned() ? 0 : ~highest;
    chunk = RawBytes.chunkFor(tensor);
  }

  @Override
  public void element(Object value) {
    if (value instanceof Double number) {
      put(number.doubleValue());
    } else if (value instanceof Float number) {
      put(number.doubleValue());
    } else if (value instanceof Integer number) {
      put(number.longValue());
    } else if (value instanceof Long || value instanceof Short || value instanceof Byte) {
      put(((Number) value).longValue());
    } else if (value instanceof Boolean truth) {
      put(truth ? 1L : 0L);
    } else if (value instanceof Number number) {
      putOther(number);
    } else if (value instanceof Complex complex) {
      if (!dtype.isComplex()) {
        throw new DTypeException(dtype.numpyName() + " would drop the imaginary part");
      }
      putFloat(complex.real(), complex.imag());
    } else {
      throw Promotion.notANumber(value);
    }
  }

  @Override
  public void row(Object primitives) {
    int length = Array.getLength(primitives);
    if (length >= SHORTEST_BULK_ROW && hasSameBits(primitives)) {
      flush();
      Bulk.move(tensor, bytesWritten / size, primitives, false);
      bytesWritten += (long) length * size;
    } else if (primitives instanceof float[] floats) {
      for (double value : floats) {
        put(value);
      }
    } else if (primitives instanceof double[] doubles) {
      for (double value : doubles) {
        put(value);
      }
    } else if (primitives instanceof boolean[] truths) {
      for (boolean truth : truths) {
        put(truth ? 1L : 0L);
      }
    } else {
      boolean asBits = hasSameBits(primitives);
      for (int i = 0; i < length; i++) {
        if (asBits) {
          putBits(integerAt(primitives, i));
        } else {
          put(integerAt(primitives, i));
        }
      }
    }
  }

  /** Writes what has been gathered. */
  void flush() {
    if (chunk.position() > 0) {
      RawBytes.move(tensor, bytesWritten, chunk, chunk.position(), false);
      bytesWritten += chunk.position();
      chunk.clear();
    }
  }

  private boolean hasSameBits(Object primitives) {
    return Copy.keepsBits(Bulk.dtypeOf(primitives.getClass().getComponentType()), dtype);
  }

  private static long integerAt(Object array, int i) {
    if (array instanceof int[] ints) {
      return ints[i];
    } else if (array instanceof long[] longs) {
      return longs[i];
    } else if (array instanceof byte[] bytes) {
      return bytes[i];
    }
    return array instanceof short[] shorts ? shorts[i] : ((char[]) array)[i];
  }

  private void put(double value) {
    if (dtype == DType.BOOL) {
      putBits(value != 0 ? 1 : 0);
    } else if (!isInteger) {
      putFloat(value, 0);
    } else if (value > -0x1p63 && value < 0x1p63) {
      put((long) value);
    } else if (Double.isFinite(value)) {
      putInteger(new BigDecimal(value), value);
    } else {
      throw outOfRange(value);
    }
  }

  private void put(long value) {
    if (isInteger) {
      if (value < lowest || value > highest) {
        throw outOfRange(value);
      }
      putBits(value);
    } else {
      put(dtype.realType() == DType.FLOAT32 ? (double) (float) value : (double) value);
    }
  }

  /** A big number, or one of a parser's own class, whose text has all of its digits. */
  private void putOther(Number number) {
    if (!isInteger) {
      put(dtype.realType() == DType.FLOAT32 ? (double) number.floatValue() : number.doubleValue());
      return;
    }
    BigDecimal exact;
    try {
      exact = number instanceof BigDecimal decimal ? decimal : new BigDecimal(number.toString());
    } catch (NumberFormatException notDecimal) {
      put(number.doubleValue());
      return;
    }
    putInteger(exact, number);
  }

  private void putInteger(BigDecimal exact, Object shown) {
    // The digits are counted first, since 1e999999999 would take minutes to write out.
    long digits = exact.signum() == 0 ? 0 : (long) exact.precision() - exact.scale();
    if (digits > MOST_DIGITS) {
      throw outOfRange(shown);
    }
    BigInteger whole = digits <= 0 ? BigInteger.ZERO : exact.toBigInteger();
    if (whole.bitLength() < Long.SIZE) {
      put(whole.longValue());
    } else if (dtype == DType.UINT64 && whole.signum() > 0 && whole.bitLength() == Long.SIZE) {
      putBits(whole.longValue());
    } else {
      throw outOfRange(shown);
    }
  }

  private void putFloat(double real, double imag) {
    makeRoom();
    if (dtype == DType.FLOAT32) {
      chunk.putFloat((float) real);
    } else if (dtype == DType.FLOAT64) {
      chunk.putDouble(real);
    } else if (dtype == DType.COMPLEX64) {
      chunk.putFloat((float) real).putFloat((float) imag);
    } else {
      chunk.putDouble(real).putDouble(imag);
    }
  }

  private void putBits(long bits) {
    makeRoom();
    switch (size) {
      case 1 -> chunk.put((byte) bits);
      case 2 -> chunk.putShort((short) bits);
      case 4 -> chunk.putInt((int) bits);
      default -> chunk.putLong(bits);
    }
  }

  private void makeRoom() {
    if (!chunk.hasRemaining()) {
      flush();
    }
  }

  private DTypeException outOfRange(Object value) {
    return new DTypeException(dtype.numpyName() + " cannot hold " + value);
  }
}

package dev.tandem.internal.exchange;

import static dev.tandem.internal.JdkMembers.call;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.Buffers;
import dev.tandem.internal.JdkMembers;
import java.lang.reflect.Method;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * {@code java.lang.foreign.MemorySegment}, by reflection, since Java 17 has no such class. A
 * segment and a {@code ByteBuffer} of it share their owner, so what holds the one holds the other.
 */
public final class Segments {
  private static final String NAME = "java.lang.foreign.MemorySegment";

  /** Null before JDK 22, where it was a preview with other methods. */
  private static final @Nullable Class<?> TYPE =
      Runtime.version().feature() < 22 ? null : JdkMembers.type(NAME);

  /** Looked up when the first segment is at hand. */
  private static final class Methods {
    static final Method ADDRESS = method("address");
    static final Method BYTE_SIZE = method("byteSize");
    static final Method IS_NATIVE = method("isNative");
    static final Method AS_SLICE = method("asSlice", long.class, long.class);
    static final Method AS_BYTE_BUFFER = method("asByteBuffer");
    static final Method AS_READ_ONLY = method("asReadOnly");
    static final Method OF_BUFFER = method("ofBuffer", Buffer.class);
    static final Method REINTERPRET = method("reinterpret", long.class);

    static Method method(String name, Class<?>... parameters) {
      try {
        return Objects.requireNonNull(TYPE).getMethod(name, parameters);
      } catch (NoSuchMethodException e) {
        throw new LinkageError("MemorySegment has no " + name, e);
      }
    }
  }

  private Segments() {}

  /** Throws unless {@code type} is {@code MemorySegment}, or a class of segments. */
  public static void check(String op, Class<?> type) {
    if (TYPE == null) {
      throw new UnsupportedOperationException(op + ": a MemorySegment needs JDK 22 or later");
    } else if (!TYPE.isAssignableFrom(type)) {
      throw new IllegalArgumentException(op + ": " + type.getName() + " is not " + NAME);
    }
  }

  public static Tensor wrap(Object segment, DType dtype, long[] shape) {
    check("wrapSegment", segment.getClass());
    if (!(boolean) call(Methods.IS_NATIVE, segment)) {
      throw new IllegalArgumentException(
          "wrapSegment: the segment is on the heap; Tensors.of and copyOf copy an array");
    }
    long bytes = (long) call(Methods.BYTE_SIZE, segment);
    Object start = call(Methods.AS_SLICE, segment, 0L, Math.min(bytes, 1));
    ByteBuffer owner = (ByteBuffer) call(Methods.AS_BYTE_BUFFER, start);
    long address = (long) call(Methods.ADDRESS, segment);
    return Buffers.wrap("wrapSegment", owner, address, bytes, dtype, shape);
  }

  /** A segment of {@code bytes} that begins with {@code start}, and keeps what that keeps. */
  public static Object over(ByteBuffer start, long bytes) {
    Object segment = call(Methods.OF_BUFFER, Segments.class, start);
    if (bytes == start.remaining()) {
      return segment;
    }
    Object whole = call(Methods.REINTERPRET, segment, bytes);
    return start.isReadOnly() ? call(Methods.AS_READ_ONLY, whole) : whole;
  }
}

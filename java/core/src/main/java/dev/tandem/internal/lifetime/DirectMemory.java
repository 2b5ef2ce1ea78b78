package dev.tandem.internal.lifetime;

import static dev.tandem.internal.JdkMembers.field;
import static dev.tandem.internal.JdkMembers.get;

import dev.tandem.internal.JdkMembers;
import java.lang.reflect.Field;
import org.jspecify.annotations.Nullable;

/** The JDK's account of {@code ByteBuffer.allocateDirect}, whose limit no public method gives. */
final class DirectMemory {
  private static final @Nullable Class<?> BITS = JdkMembers.type("java.nio.Bits");
  private static final @Nullable Field LIMIT = field(BITS, "MAX_MEMORY");
  private static final @Nullable Field USED = field(BITS, "TOTAL_CAPACITY");

  private DirectMemory() {}

  /** The bytes that may still be allocated, as far as this JDK says. */
  static long left() {
    return get(LIMIT, DirectMemory.class) instanceof Number limit
            && get(USED, DirectMemory.class) instanceof Number used
        ? limit.longValue() - used.longValue()
        : Long.MAX_VALUE;
  }
}

package dev.tandem.spark;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.NotSerializableException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import org.apache.commons.io.input.ClassLoaderObjectInputStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.util.Utils;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag;

/**
 * An object as the bytes of Java's serialization, taken at once and opened at will.
 *
 * <p>Spark would serialize a function when a job starts, by when the tensors that it captured may
 * be closed, and would make their copies before the task has a scope to free them. This also gets
 * records past Kryo, which cannot read them.
 */
final class Shipped<T> implements Serializable {
  private static final long serialVersionUID = 1;

  private final byte[] bytes;

  /** Spark drops a broadcast or an accumulator that the driver no longer reaches. */
  @SuppressWarnings("UnusedVariable")
  private final transient @Nullable T original;

  Shipped(T value) {
    ByteBuffer buffer = serialize(value);
    this.bytes = new byte[buffer.remaining()];
    this.original = value;
    buffer.get(bytes);
  }

  /** A new copy. Its tensors join the current scope, as they would not with Spark's own stream. */
  @SuppressWarnings("unchecked") // The bytes are of a T.
  T open() {
    ClassLoader loader = Utils.getContextOrSparkClassLoader();
    try (ObjectInputStream in =
        new ClassLoaderObjectInputStream(loader, new ByteArrayInputStream(bytes))) {
      return (T) in.readObject();
    } catch (IOException | ClassNotFoundException failure) {
      throw TandemTask.unchecked(failure);
    }
  }

  static <T> ClassTag<T> tag() {
    return ClassTag.apply(Object.class);
  }

  private static ByteBuffer serialize(Object value) {
    try {
      return SparkEnv.get().closureSerializer().newInstance().serialize(value, tag());
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      if (failure instanceof NotSerializableException) {
        throw new IllegalArgumentException(
            "the function captures what cannot be serialized: " + failure.getMessage(), failure);
      }
      throw failure;
    }
  }
}

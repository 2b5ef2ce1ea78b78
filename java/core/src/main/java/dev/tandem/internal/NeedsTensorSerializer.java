package dev.tandem.internal;

import java.util.AbstractCollection;
import java.util.Iterator;

/**
 * Stops a serializer that copies a tensor's fields, which hold none of its elements. It is a
 * collection because Kryo, its relocated copies and Gson all ask one for its contents.
 *
 * <p>Kryo's {@code DefaultSerializer} cannot serve: on a public class, it makes {@code javac
 * -Xlint} warn in every project that lacks Kryo.
 */
public class NeedsTensorSerializer extends AbstractCollection<Object> {
  /** What the user should do instead. */
  protected String remedy() {
    return "with Kryo, call kryo.register(Tensor.class, new dev.tandem.kryo.TensorSerializer());"
        + " otherwise use Java's serialization or Npy";
  }

  @Override
  public final int size() {
    throw refusal();
  }

  @Override
  public final Iterator<Object> iterator() {
    throw refusal();
  }

  @Override
  public final String toString() {
    return "(elements in native memory)";
  }

  private UnsupportedOperationException refusal() {
    return new UnsupportedOperationException(
        "a tensor cannot be copied field by field, since its elements are in native memory: "
            + remedy());
  }
}

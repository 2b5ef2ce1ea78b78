package dev.tandem;

import dev.tandem.internal.Framework;
import dev.tandem.internal.io.Format;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.Sink;
import dev.tandem.io.FormatException;
import java.io.IOException;
import java.io.InvalidObjectException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;

/** What is serialized in a tensor's place. Streams hold this class's name, so it never moves. */
final class SerialTensor implements Serializable {
  private static final long serialVersionUID = 1;

  private transient Tensor tensor;

  SerialTensor(Tensor tensor) {
    this.tensor = tensor;
  }

  /**
   * Writes the elements in chunks, so a tensor of any size needs no heap.
   *
   * @serialData one byte each for the version (1), the dtype's code and the rank; then the sizes as
   *     int64 and the elements in C order, all little-endian
   */
  private void writeObject(ObjectOutputStream out) throws IOException {
    out.defaultWriteObject();
    NativeFiles.writer(Format.SERIAL, tensor).write(Sink.of(out));
  }

  private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
    in.defaultReadObject();
    try {
      tensor = Framework.PRESENT.deserialize(in);
    } catch (FormatException failure) {
      throw new InvalidObjectException("a serialized tensor is not valid: " + failure.getMessage());
    }
    try {
      if (in.read() >= 0) {
        throw new InvalidObjectException("a serialized tensor has more elements than its shape");
      }
    } catch (IOException | RuntimeException failure) {
      tensor.close();
      throw failure;
    }
  }

  private Object readResolve() throws InvalidObjectException {
    if (tensor == null) {
      throw new InvalidObjectException("a serialized tensor has no data");
    }
    return tensor;
  }
}

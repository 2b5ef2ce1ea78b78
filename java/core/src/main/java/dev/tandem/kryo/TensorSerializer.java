package dev.tandem.kryo;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import dev.tandem.Tensor;
import dev.tandem.internal.Framework;
import dev.tandem.internal.io.Format;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.Sink;
import java.io.IOException;

/**
 * Writes a tensor for Kryo 4 or 5, in the form that Java's serialization holds. Without it, Kryo
 * throws at the first tensor.
 *
 * <pre>{@code
 * kryo.register(Tensor.class, new TensorSerializer());
 * }</pre>
 */
public final class TensorSerializer extends Serializer<Tensor> {
  /** Makes the serializer, which holds no state. */
  public TensorSerializer() {}

  /** Writes the dtype, the shape and the elements. A view is written as its own elements. */
  @Override
  public void write(Kryo kryo, Output output, Tensor tensor) {
    try {
      NativeFiles.writer(Format.SERIAL, tensor).write(Sink.of(output));
    } catch (IOException failure) {
      throw new KryoException(failure);
    }
  }

  /** {@return a new tensor in the current scope, in C order and on the CPU} */
  @Override
  public Tensor read(Kryo kryo, Input input, Class<? extends Tensor> type) {
    try {
      return Framework.PRESENT.deserialize(input);
    } catch (IOException failure) {
      throw new KryoException("a serialized tensor is not valid: " + failure.getMessage(), failure);
    }
  }

  /** {@return a {@link Tensor#dup()}} */
  @Override
  public Tensor copy(Kryo kryo, Tensor original) {
    return original.dup();
  }
}

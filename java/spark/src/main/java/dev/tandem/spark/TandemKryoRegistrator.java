package dev.tandem.spark;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.io.Format;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.Sink;
import dev.tandem.internal.io.Source;
import java.io.IOException;
import java.util.List;
import org.apache.spark.serializer.KryoRegistrator;

/**
 * Teaches Kryo to write a {@link Tensor}. Name this class in {@code spark.kryo.registrator}. It
 * also registers all that {@link RowTensor} sends, for {@code spark.kryo.registrationRequired}.
 */
public final class TandemKryoRegistrator implements KryoRegistrator {
  /** Makes the registrator. Spark calls this. */
  public TandemKryoRegistrator() {}

  /**
   * Registers Tandem's classes.
   *
   * @param kryo where to register them
   */
  @Override
  public void registerClasses(Kryo kryo) {
    kryo.register(Tensor.class, new TensorSerializer());
    List.of(
            Tensor[].class,
            DType.class,
            byte[][].class,
            Object[].class,
            PackedTensor.class,
            PackedTensor[].class,
            SharedTensor.class,
            Shipped.class,
            StoredBlock.class,
            TensorType.class,
            StoredBlock[].class)
        .forEach(kryo::register);
  }

  /** Streams the bytes that Java's serialization holds. */
  private static final class TensorSerializer extends Serializer<Tensor> {
    @Override
    public void write(Kryo kryo, Output output, Tensor tensor) {
      try {
        NativeFiles.writer(Format.SERIAL, tensor).write(Sink.of(output));
      } catch (IOException failure) {
        throw new KryoException(failure);
      }
    }

    @Override
    public Tensor read(Kryo kryo, Input input, Class<Tensor> type) {
      ExecutorLimits.enforceInTask();
      try {
        return NativeFiles.read(Format.SERIAL, Source.of(input));
      } catch (IOException failure) {
        throw new KryoException(
            "a serialized tensor is not valid: " + failure.getMessage(), failure);
      }
    }

    @Override
    public Tensor copy(Kryo kryo, Tensor original) {
      return original.dup();
    }
  }
}

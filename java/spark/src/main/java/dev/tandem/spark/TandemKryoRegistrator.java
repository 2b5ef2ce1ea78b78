package dev.tandem.spark;

import com.esotericsoftware.kryo.Kryo;
import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.kryo.TensorSerializer;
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
            StoredBlock[].class,
            ColumnPart.class)
        .forEach(kryo::register);
  }
}

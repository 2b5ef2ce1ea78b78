package dev.tandem.spark;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Layout;
import java.util.Arrays;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UDTRegistration;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * The type of a column of whole tensors. It is stored as {@code struct<dtype: string, shape:
 * array<bigint>, data: binary>}, with NumPy's name for the dtype and little-endian elements in C
 * order. A tensor that Spark reads from such a column joins the thread's scope, if there is one.
 */
public final class TensorType extends UserDefinedType<Tensor> {
  private static final long serialVersionUID = 1;

  private static final StructType STORED =
      new StructType()
          .add("dtype", DataTypes.StringType, false)
          .add("shape", DataTypes.createArrayType(DataTypes.LongType, false), false)
          .add("data", DataTypes.BinaryType, false);

  /** Makes the type, for a schema. */
  public TensorType() {}

  /**
   * {@return the encoder of a {@code Dataset<Tensor>}} Once it has been called, {@code
   * Encoders.bean} also takes beans with tensors in them.
   */
  public static synchronized Encoder<Tensor> encoder() {
    if (!UDTRegistration.exists(Tensor.class.getName())) {
      UDTRegistration.register(Tensor.class.getName(), TensorType.class.getName());
    }
    return Encoders.bean(Tensor.class);
  }

  /** {@return the struct that a tensor is stored as} */
  @Override
  public DataType sqlType() {
    return STORED;
  }

  /** {@return {@code Tensor.class}} */
  @Override
  public Class<Tensor> userClass() {
    return Tensor.class;
  }

  /** {@return the name in a printed schema} */
  @Override
  public String typeName() {
    return "tensor";
  }

  /**
   * {@return a copy of a tensor, as Spark holds it}
   *
   * @param tensor of under 2 GiB
   */
  @Override
  public Object serialize(Tensor tensor) {
    long bytes = PackedTensor.byteCount(tensor);
    if (bytes > Bulk.LONGEST_ARRAY) {
      throw new ShapeException(
          "a tensor of %d bytes is over the 2 GiB that a row holds; use a RowTensor"
              .formatted(bytes));
    }
    byte[] data = new byte[(int) bytes];
    PackedTensor.copy(tensor, data);
    return new GenericInternalRow(
        new Object[] {
          UTF8String.fromString(tensor.dtype().numpyName()),
          UnsafeArrayData.fromPrimitiveArray(tensor.shape()),
          data
        });
  }

  /**
   * {@return a new tensor on the CPU}
   *
   * @param datum what {@link #serialize} gave
   */
  @Override
  public Tensor deserialize(Object datum) {
    InternalRow row = (InternalRow) datum;
    if (row.isNullAt(0) || row.isNullAt(1) || row.isNullAt(2)) {
      throw new IllegalArgumentException("a stored tensor lacks its dtype, its shape or its data");
    }
    DType dtype = dtypeNamed(row.getUTF8String(0).toString());
    long[] shape = row.getArray(1).toLongArray();
    byte[] data = row.getBinary(2);
    int size = dtype.byteSize();
    if (data.length % size != 0 || data.length / size != Layout.lengthOf(shape)) {
      throw new ShapeException(
          "a stored tensor has %d bytes, which is wrong for %s of shape %s"
              .formatted(data.length, dtype.numpyName(), Arrays.toString(shape)));
    }
    return new PackedTensor(dtype, shape, data).unpack();
  }

  private static DType dtypeNamed(String name) {
    return Arrays.stream(DType.values())
        .filter(dtype -> dtype.numpyName().equals(name))
        .findFirst()
        .orElseThrow(() -> new DTypeException("a stored tensor has the unknown dtype " + name));
  }
}

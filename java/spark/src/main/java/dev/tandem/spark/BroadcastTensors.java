package dev.tandem.spark;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.sql.SparkSession;

/** Many tensors, in one broadcast for each dtype: Spark takes milliseconds for even a small one. */
final class BroadcastTensors implements Serializable, AutoCloseable {
  private static final long serialVersionUID = 1;

  private final EnumMap<DType, BroadcastTensor> joined = new EnumMap<>(DType.class);
  private final DType[] dtypes;
  private final long[][] shapes;

  /** Where each tensor starts and ends among those of its dtype. */
  private final long[][] places;

  private BroadcastTensors(int count) {
    dtypes = new DType[count];
    shapes = new long[count][];
    places = new long[count][];
  }

  static BroadcastTensors of(SparkSession spark, List<Tensor> tensors) {
    BroadcastTensors made = new BroadcastTensors(tensors.size());
    Map<DType, List<Tensor>> parts = new EnumMap<>(DType.class);
    Map<DType, Long> ends = new EnumMap<>(DType.class);
    try (Scope scope = Scope.open()) {
      for (int i = 0; i < tensors.size(); i++) {
        Tensor tensor = tensors.get(i);
        long end = ends.merge(tensor.dtype(), tensor.length(), Long::sum);
        made.dtypes[i] = tensor.dtype();
        made.shapes[i] = tensor.shape();
        made.places[i] = new long[] {end - tensor.length(), end};
        parts
            .computeIfAbsent(tensor.dtype(), dtype -> new ArrayList<>())
            .add(tensor.to(Device.cpu()).reshape(tensor.length()));
      }
      parts.forEach(
          (dtype, list) ->
              made.joined.put(dtype, BroadcastTensor.of(spark, Tensors.concat(0, list))));
    } catch (RuntimeException failure) {
      made.close();
      throw failure;
    }
    return made;
  }

  /** A read-only view of each, in the current scope. */
  List<Tensor> values() {
    Map<DType, Tensor> all = new EnumMap<>(DType.class);
    joined.forEach((dtype, broadcast) -> all.put(dtype, broadcast.value()));
    List<Tensor> values = new ArrayList<>();
    for (int i = 0; i < dtypes.length; i++) {
      Tensor whole = Objects.requireNonNull(all.get(dtypes[i]));
      values.add(whole.get(Index.interval(places[i][0], places[i][1])).reshape(shapes[i]));
    }
    return values;
  }

  @Override
  public void close() {
    joined.values().forEach(BroadcastTensor::close);
  }
}

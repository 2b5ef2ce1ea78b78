package dev.tandem.spark;

import dev.tandem.ClosedException;
import dev.tandem.Tensor;
import dev.tandem.backend.InteropDataBuffer;
import dev.tandem.internal.NeedsTensorSerializer;
import dev.tandem.memory.Memory;
import org.apache.spark.util.KnownSizeEstimation;

/** Tells Spark how large a tensor is, so that it spills and evicts in time. */
final class Footprint extends NeedsTensorSerializer implements KnownSizeEstimation {
  /** About what a tensor takes beside its elements. */
  private static final long OVERHEAD = 512;

  private final Tensor tensor;

  Footprint(Tensor tensor) {
    this.tensor = tensor;
  }

  /** Spark manages only its heap, so a tensor takes the share of that which it has of the limit. */
  @Override
  public long estimatedSize() {
    double scale = (double) Runtime.getRuntime().maxMemory() / Math.max(1, Memory.limit());
    return (long) (scale * (OVERHEAD + bytes()));
  }

  /** A view keeps all of its buffer alive, together with the buffer's other owners. */
  private long bytes() {
    try (InteropDataBuffer buffer = tensor.buffer()) {
      long own = Math.min(tensor.length(), buffer.length());
      long share = buffer.length() / Math.max(1, buffer.useCount() - 1);
      return Math.max(own, share) * tensor.dtype().byteSize();
    } catch (ClosedException closed) {
      return 0;
    }
  }

  @Override
  protected String remedy() {
    return "on Spark, set spark.kryo.registrator=%s; elsewhere, %s"
        .formatted(TandemKryoRegistrator.class.getName(), super.remedy());
  }
}

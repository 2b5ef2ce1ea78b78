package dev.tandem;

import dev.tandem.internal.Internals;
import java.util.List;

/** The best few along an axis: best first, with ties going to the lower index. */
public final class TopK extends TensorGroup<TopK> {
  static {
    Internals.install(Internals.TopKAccess.class, TopK::new);
  }

  TopK(Tensor values, Tensor indices) {
    super(List.of("values", "indices"), values, indices);
  }

  /** Returns the best values. */
  public Tensor values() {
    return tensors().get(0);
  }

  /** Returns their INT64 indices along the axis. */
  public Tensor indices() {
    return tensors().get(1);
  }
}

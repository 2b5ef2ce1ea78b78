package dev.tandem.spark;

import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The value of a broadcast, with this JVM's native copies of it. Spark's memory store closes an
 * {@link AutoCloseable} that it drops. One that Spark kept on disk is left to the garbage
 * collector.
 */
final class SharedTensor implements Serializable, AutoCloseable {
  private static final long serialVersionUID = 1;

  private final PackedTensor packed;
  private transient @Nullable Map<Device, Tensor> copies;
  private transient boolean dropped;

  SharedTensor(PackedTensor packed) {
    this.packed = packed;
  }

  /** A read-only view in the current scope. */
  synchronized Tensor viewOn(Device device) {
    if (copies == null) {
      copies = new HashMap<>();
    }
    return copies.computeIfAbsent(device, this::copyTo).broadcastTo(packed.shape());
  }

  private Tensor copyTo(Device device) {
    // This scope is inside no other, so no task's budget applies.
    try (Scope apart = Scope.create();
        Scope.Binding entered = apart.enter()) {
      Tensor host = packed.unpack();
      return (device == Device.cpu() ? host : host.dup(device)).detach();
    }
  }

  synchronized boolean wasDropped() {
    return dropped;
  }

  @Override
  public synchronized void close() {
    dropped = true;
    if (copies != null) {
      // A tensor itself ignores a close by the memory store. Each reader has an owner of its own.
      copies.values().forEach(copy -> Internals.owner(copy).close());
      copies = null;
    }
  }
}

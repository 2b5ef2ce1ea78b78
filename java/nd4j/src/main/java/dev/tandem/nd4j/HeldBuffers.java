package dev.tandem.nd4j;

import java.lang.ref.Reference;
import java.util.IdentityHashMap;
import org.nd4j.linalg.api.buffer.DataBuffer;

/** Keeps ND4J from freeing memory that tensors use. It never closes a buffer marked constant. */
final class HeldBuffers {
  /** The number of holds on each buffer that was marked here. Buffers compare by their elements. */
  private static final IdentityHashMap<DataBuffer, Integer> HOLDS = new IdentityHashMap<>();

  private HeldBuffers() {}

  /** Holds the memory of a buffer, or of the one that it is a view of, until the result runs. */
  static synchronized Runnable hold(DataBuffer data) {
    DataBuffer root = rootOf(data);
    boolean marks = !root.isConstant() || HOLDS.containsKey(root);
    if (marks) {
      HOLDS.merge(root, 1, Integer::sum);
      root.setConstant(true);
    }
    return () -> {
      if (marks) {
        release(root);
      }
      Reference.reachabilityFence(data);
    };
  }

  private static synchronized void release(DataBuffer root) {
    if (HOLDS.merge(root, -1, Integer::sum) == 0) {
      HOLDS.remove(root);
      root.setConstant(false);
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private static DataBuffer rootOf(DataBuffer data) {
    DataBuffer parent = data.underlyingDataBuffer();
    return parent == null || parent == data ? data : rootOf(parent);
  }
}

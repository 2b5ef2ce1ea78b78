package dev.tandem.arrow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Lease;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.memory.Memory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.memory.AllocationListener;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.ValueVector;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/**
 * Gives each test an allocator and a scope, and then wants all memory back without a collection.
 */
abstract class WithArrow {
  /** What Arrow has allocated and not freed, whoever holds it. */
  final AtomicLong arrowBytes = new AtomicLong();

  final BufferAllocator allocator =
      new RootAllocator(
          new AllocationListener() {
            @Override
            public void onAllocation(long size) {
              arrowBytes.addAndGet(size);
            }

            @Override
            public void onRelease(long size) {
              arrowBytes.addAndGet(-size);
            }
          },
          Long.MAX_VALUE);

  private final List<ValueVector> vectors = new ArrayList<>();
  private Scope scope;

  @BeforeEach
  void openScope() {
    scope = Scope.open();
  }

  @AfterEach
  void countersReturnToZero() {
    // In this order Arrow closes under the tensors that are still open.
    try (Scope last = scope) {
      vectors.forEach(ValueVector::close);
      allocator.close();
    }
    assertThat(arrowBytes).hasValue(0);
    assertThat(Memory.stats().liveBuffers()).isZero();
    assertThat(Memory.stats().liveBytes() + Memory.stats().pendingBytes()).isZero();
  }

  <V extends ValueVector> V closedLater(V vector) {
    vectors.add(vector);
    return vector;
  }

  /** 0, 1, 2 and so on. */
  static Float4Vector counting(BufferAllocator allocator, int length) {
    Float4Vector vector = new Float4Vector("counting", allocator);
    vector.allocateNew(length);
    for (int i = 0; i < length; i++) {
      vector.set(i, (float) i);
    }
    vector.setValueCount(length);
    return vector;
  }

  static long address(Tensor contiguous) {
    try (Lease lease = contiguous.lease()) {
      return lease.address();
    }
  }
}

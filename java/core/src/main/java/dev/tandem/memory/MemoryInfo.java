package dev.tandem.memory;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A snapshot of one space's allocator. Sizes are rounded up to the step size. */
public final class MemoryInfo {
  private final long[] figures;

  MemoryInfo(long... figures) {
    this.figures = figures;
  }

  /** {@return the bytes held from the system: in use and cached} */
  public long allocatedBytes() {
    return figures[0];
  }

  /** {@return the blocks held from the system: in use and cached} */
  public long allocatedBuffers() {
    return figures[1];
  }

  /** {@return the bytes in use} */
  public long lockedBytes() {
    return figures[2];
  }

  /** {@return the blocks in use} */
  public long lockedBuffers() {
    return figures[3];
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof MemoryInfo that && Arrays.equals(figures, that.figures);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(figures);
  }

  @Override
  public String toString() {
    return "allocatedBytes="
        + allocatedBytes()
        + ", allocatedBuffers="
        + allocatedBuffers()
        + ", lockedBytes="
        + lockedBytes()
        + ", lockedBuffers="
        + lockedBuffers();
  }
}

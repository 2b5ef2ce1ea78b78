package dev.tandem.memory;

import dev.tandem.internal.Abi;
import java.util.Objects;

/**
 * Native memory as a {@link MemoryManager} sees it: from {@link ManagerContext#nativeAlloc}, or a
 * slice of such a block. It gives no access to the bytes. {@code equals} is identity.
 */
public final class Block {
  /** A slice starts at a multiple of this. */
  public static final int ALIGNMENT = Abi.Limit.ALIGNMENT;

  final ManagerHeap.Root root;
  final long offset;
  private final long size;

  Block(ManagerHeap.Root root, long offset, long size) {
    this.root = root;
    this.offset = offset;
    this.size = size;
  }

  /** {@return its size in bytes} */
  public long size() {
    return size;
  }

  /**
   * {@return a part of this block}
   *
   * @param start the part's first byte, a multiple of {@link #ALIGNMENT}
   * @param bytes the part's size
   */
  public Block slice(long start, long bytes) {
    Objects.checkFromIndexSize(start, bytes, size);
    if (start % ALIGNMENT != 0) {
      throw new IllegalArgumentException(
          "a slice must start at a multiple of " + ALIGNMENT + ", not at " + start);
    }
    return new Block(root, offset + start, bytes);
  }

  @Override
  public String toString() {
    return "Block(" + size + " bytes at offset " + offset + ")";
  }
}

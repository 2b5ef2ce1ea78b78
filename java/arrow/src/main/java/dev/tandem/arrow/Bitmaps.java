package dev.tandem.arrow;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Lease;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.MemorySpace;
import java.lang.ref.Reference;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;

/** Arrow's booleans and its marks of nulls: eight to a byte, from the lowest bit up. */
final class Bitmaps {
  private static final long LOWEST_BITS = 0x0101010101010101L;
  private static final long LOWER_BITS = 0x7f7f7f7f7f7f7f7fL;

  /** Bit {@code i} of byte {@code i}. */
  private static final long DIAGONAL = 0x8040201008040201L;

  /** A product with it has the lowest bit of byte {@code i} in bit {@code 56 + i}. */
  private static final long GATHER = 0x0102040810204080L;

  private Bitmaps() {}

  static long bytesFor(long bits) {
    return (bits + 7) / Byte.SIZE;
  }

  static boolean isSet(ArrowBuf bits, long index) {
    return (bits.getByte(index >> 3) >> (index & 7) & 1) != 0;
  }

  /** The first clear bit from {@code start} on, or {@code end} if there is none before that. */
  static long firstClear(ArrowBuf bits, long start, long end) {
    long index = start;
    while (index < end) {
      if (index % Long.SIZE == 0 && end - index >= Long.SIZE && bits.getLong(index >> 3) == -1) {
        index += Long.SIZE;
      } else if (isSet(bits, index)) {
        index++;
      } else {
        break;
      }
    }
    return index;
  }

  /** A new vector of booleans, which is a view that needs a scope. */
  static Tensor unpack(ArrowBuf bits, long start, long end) {
    long first = start / Byte.SIZE;
    long bytes = bytesFor(end) - first;
    Tensor flags = Tensors.zeros(MemorySpace.unpinnedHost(), DType.BOOL, bytes * Byte.SIZE);
    try (Lease lease = flags.leaseWritable()) {
      ArrowBuf out = SharedMemory.over(lease, flags.length());
      for (long i = 0; i < bytes; i++) {
        long copies = Byte.toUnsignedLong(bits.getByte(first + i)) * LOWEST_BITS;
        out.setLong(i * Byte.SIZE, areNonzero(copies & DIAGONAL));
      }
      Reference.reachabilityFence(lease);
    }
    return flags.get(Index.interval(start % Byte.SIZE, start % Byte.SIZE + end - start));
  }

  /** A new buffer with the bits of a contiguous vector of booleans. */
  static ArrowBuf pack(Tensor flags, BufferAllocator allocator) {
    long length = flags.length();
    ArrowBuf bits = allocator.buffer(bytesFor(length));
    try (Lease lease = flags.lease()) {
      ArrowBuf in = SharedMemory.over(lease, length);
      for (long at = 0; at < length; at += Byte.SIZE) {
        long eight = length - at >= Byte.SIZE ? in.getLong(at) : tail(in, at);
        bits.setByte(at / Byte.SIZE, (int) ((areNonzero(eight) * GATHER) >>> 56));
      }
      Reference.reachabilityFence(lease);
    } catch (RuntimeException | Error e) {
      bits.close();
      throw e;
    }
    return bits;
  }

  private static long tail(ArrowBuf bytes, long start) {
    long word = 0;
    for (long at = bytes.capacity() - 1; at >= start; at--) {
      word = word << Byte.SIZE | Byte.toUnsignedLong(bytes.getByte(at));
    }
    return word;
  }

  /** Turns each byte that is not 0 into 1. */
  private static long areNonzero(long bytes) {
    return (((bytes & LOWER_BITS) + LOWER_BITS) | bytes) >>> 7 & LOWEST_BITS;
  }
}

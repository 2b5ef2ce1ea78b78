package dev.tandem.spark;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.io.Elements;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** A tensor's elements on the heap, in several arrays if one cannot hold them. Immutable. */
final class PackedTensor implements Serializable {
  static final int CHUNK_BYTES = 64 << 20;

  private static final long serialVersionUID = 1;

  private final DType dtype;
  private final long[] shape;
  private final byte[][] chunks;

  PackedTensor(DType dtype, long[] shape, byte[]... chunks) {
    this.dtype = dtype;
    this.shape = shape;
    this.chunks = chunks;
  }

  static PackedTensor of(Tensor tensor) {
    long bytes = byteCount(tensor);
    byte[][] chunks = new byte[Math.toIntExact(Split.partsOf(bytes, CHUNK_BYTES))][];
    Arrays.setAll(
        chunks, i -> new byte[(int) Math.min(CHUNK_BYTES, bytes - (long) i * CHUNK_BYTES)]);
    copy(tensor, chunks);
    return new PackedTensor(tensor.dtype(), tensor.shape(), chunks);
  }

  static long byteCount(Tensor tensor) {
    return Math.multiplyExact(tensor.length(), tensor.dtype().byteSize());
  }

  /** Fills arrays that together have exactly the bytes of {@code tensor}. */
  static void copy(Tensor tensor, byte[]... chunks) {
    try {
      Elements.write(tensor, new Filler(chunks));
    } catch (IOException impossible) {
      throw new UncheckedIOException(impossible);
    }
  }

  long[] shape() {
    return shape;
  }

  /** A new tensor in the current scope. */
  Tensor unpack() {
    return read(0, shape);
  }

  /** Some of its rows, as a new tensor in the current scope. */
  Tensor unpack(long first, long rows) {
    return read(first * form().rowBytes(), form().shape(rows));
  }

  Form form() {
    return Form.of(dtype, shape);
  }

  private Tensor read(long position, long[] shape) {
    List<ByteArrayInputStream> parts =
        Arrays.stream(chunks).map(ByteArrayInputStream::new).toList();
    long before = position;
    for (ByteArrayInputStream part : parts) {
      before -= part.skip(before);
    }
    InputStream in = new SequenceInputStream(Collections.enumeration(parts));
    try {
      return Elements.read(in, dtype, shape, false);
    } catch (IOException damaged) {
      throw new UncheckedIOException(damaged);
    }
  }

  private static final class Filler extends OutputStream {
    private final byte[][] chunks;
    private int chunk;
    private int position;

    Filler(byte[][] chunks) {
      this.chunks = chunks;
    }

    @Override
    public void write(int value) {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
      for (int done = 0; done < length; ) {
        if (position == chunks[chunk].length) {
          chunk++;
          position = 0;
        }
        int count = Math.min(length - done, chunks[chunk].length - position);
        System.arraycopy(bytes, offset + done, chunks[chunk], position, count);
        position += count;
        done += count;
      }
    }
  }
}

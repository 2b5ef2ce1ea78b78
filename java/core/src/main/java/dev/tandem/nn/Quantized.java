package dev.tandem.nn;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Floats that are packed into blocks along their last axis, at 4.5 to 8.5 bits each. {@link
 * Nn#linear(Tensor, Quantized)}, {@link Nn#embedding(Tensor, Quantized)} and {@code
 * Neighbors.search} take a matrix of them as it is.
 *
 * <p>It owns one UINT8 tensor of GGUF's bytes, and so is closed with its scope, or kept or
 * detached, as a tensor is. No gradient flows into it.
 */
public final class Quantized extends TensorGroup<Quantized> {
  private final Tensor blocks;
  private final Quantization quantization;

  private Quantized(Tensor blocks, Quantization quantization) {
    super(List.of("blocks"), blocks);
    this.blocks = blocks;
    this.quantization = quantization;
  }

  /**
   * {@return the floats, rounded and packed on their device} A block with an element that is NaN,
   * infinite or too large for a float16 scale unpacks to elements that are not finite.
   *
   * @param floats of any floating-point dtype, usually a matrix {@code [out, in]}
   * @param quantization the format
   * @throws ShapeException if the last axis is not a multiple of the format's block size
   */
  public static Quantized of(Tensor floats, Quantization quantization) {
    return new Quantized(
        Call.of(Ops.QUANTIZE).input(floats).ints(quantization.code()).run(), quantization);
  }

  /**
   * {@return a new owner of bytes that are packed already} Nothing is copied, so they may be those
   * of a mapped file, at any alignment.
   *
   * @param blocks UINT8, with whole blocks along its last axis
   * @param quantization their format
   */
  public static Quantized ofBlocks(Tensor blocks, Quantization quantization) {
    if (blocks.dtype() != DType.UINT8) {
      throw new DTypeException("ofBlocks: blocks must be uint8, not " + blocks.dtype().numpyName());
    }
    int bytes = quantization.blockBytes();
    if (blocks.rank() == 0 || blocks.size(-1) % bytes != 0) {
      throw new ShapeException(
          "ofBlocks: %s needs rows of a multiple of %d bytes, not shape %s"
              .formatted(quantization, bytes, Arrays.toString(blocks.shape())));
    }
    return new Quantized(Internals.share("ofBlocks", blocks), quantization);
  }

  /** {@return a new owner of the bytes, whose last axis is a row's blocks} */
  public Tensor blocks() {
    return Internals.share("blocks", blocks);
  }

  /** {@return the format} */
  public Quantization quantization() {
    return quantization;
  }

  /** {@return the shape of the elements} */
  public long[] shape() {
    long[] shape = blocks.shape();
    shape[shape.length - 1] = size(-1);
    return shape;
  }

  /** {@return the elements along an axis, which counts from the end if it is negative} */
  public long size(int axis) {
    long size = blocks.size(axis);
    boolean isLast = axis == -1 || axis == blocks.rank() - 1;
    return isLast ? size / quantization.blockBytes() * quantization.blockSize() : size;
  }

  /** {@return the bytes of all its blocks} */
  public long byteSize() {
    return blocks.length();
  }

  /** {@return where its ops run} */
  public Device device() {
    return blocks.device();
  }

  /** {@return whether it was closed, by itself or by its scope} */
  public boolean isClosed() {
    return blocks.isClosed();
  }

  /** {@return a new owner of the same blocks, as {@link Tensor#to(Device)} gives} */
  public Quantized to(Device device) {
    return new Quantized(blocks.to(device), quantization);
  }

  /**
   * {@return a view of a range of the first axis, as {@link Index#interval} picks it}
   *
   * @throws ShapeException if it has only the axis of its blocks
   */
  public Quantized rows(long from, long to) {
    if (blocks.rank() < 2) {
      throw new ShapeException("rows: " + this + " is a single row");
    }
    return new Quantized(blocks.get(Index.interval(from, to)), quantization);
  }

  /** {@return the elements, in a floating-point dtype} FLOAT32 holds them as GGUF defines them. */
  public Tensor dequantize(DType dtype) {
    return unpacked(blocks, dtype);
  }

  @Override
  public String toString() {
    return quantization + Arrays.toString(shape());
  }

  Tensor linear(Tensor input, @Nullable Tensor bias) {
    Call call = Call.of(Ops.QUANTIZED_LINEAR).input(input).input(blocks).ints(quantization.code());
    return (bias == null ? call : call.input(bias)).run();
  }

  Tensor embedding(Tensor ids) {
    try (Tensor picked = Call.of(Ops.EMBEDDING).input(blocks).input(ids).ints(0).run()) {
      return unpacked(picked, DType.FLOAT32);
    }
  }

  private Tensor unpacked(Tensor bytes, DType dtype) {
    int code = Objects.requireNonNull(dtype, "dtype").code();
    return Call.of(Ops.DEQUANTIZE).input(bytes).ints(quantization.code(), code).run();
  }
}

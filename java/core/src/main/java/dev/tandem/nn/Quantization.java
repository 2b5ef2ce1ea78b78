package dev.tandem.nn;

import dev.tandem.ShapeException;
import dev.tandem.internal.Abi.QuantizedBlock;
import dev.tandem.internal.Abi.QuantizedFormat;

/**
 * The formats of a {@link Quantized}, with GGUF's names and bytes. Each cuts a row into blocks, and
 * stores small integers and the scales that turn them back into floats.
 */
public enum Quantization {
  /** 8.5 bits an element: blocks of 32 with one scale. */
  Q8_0(QuantizedFormat.Q8_0, QuantizedBlock.ELEMENTS, QuantizedBlock.Q8_0_BYTES),
  /** 4.5 bits an element: blocks of 32 with one scale. */
  Q4_0(QuantizedFormat.Q4_0, QuantizedBlock.ELEMENTS, QuantizedBlock.Q4_0_BYTES),
  /** 5.5 bits an element: blocks of 32 with one scale. */
  Q5_0(QuantizedFormat.Q5_0, QuantizedBlock.ELEMENTS, QuantizedBlock.Q5_0_BYTES),
  /** 4.5 bits an element: blocks of 256, with a scale and a minimum for each 32. */
  Q4_K(QuantizedFormat.Q4K, QuantizedBlock.K_ELEMENTS, QuantizedBlock.Q4_K_BYTES),
  /** 5.5 bits an element: blocks of 256, with a scale and a minimum for each 32. */
  Q5_K(QuantizedFormat.Q5K, QuantizedBlock.K_ELEMENTS, QuantizedBlock.Q5_K_BYTES),
  /** 6.6 bits an element: blocks of 256, with a scale for each 16. */
  Q6_K(QuantizedFormat.Q6K, QuantizedBlock.K_ELEMENTS, QuantizedBlock.Q6_K_BYTES);

  private final int code;
  private final int blockSize;
  private final int blockBytes;

  Quantization(int code, int blockSize, int blockBytes) {
    this.code = code;
    this.blockSize = blockSize;
    this.blockBytes = blockBytes;
  }

  /** {@return GGUF's number for this type} */
  public int code() {
    return code;
  }

  /** {@return the elements of a block} */
  public int blockSize() {
    return blockSize;
  }

  /** {@return the bytes of a block} */
  public int blockBytes() {
    return blockBytes;
  }

  /**
   * {@return the bytes of a row of that many elements}
   *
   * @throws ShapeException if they are not whole blocks
   */
  public long rowBytes(long columns) {
    if (columns < 0 || columns % blockSize != 0) {
      throw new ShapeException(
          "%s needs rows of a multiple of %d elements, not %d".formatted(this, blockSize, columns));
    }
    return Math.multiplyExact(columns / blockSize, blockBytes);
  }
}

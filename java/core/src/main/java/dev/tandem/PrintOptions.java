package dev.tandem;

/**
 * How a tensor is written as text or HTML, with the meaning of NumPy's {@code set_printoptions}.
 * Pass them to {@link Tensor#toString(PrintOptions)}, or to {@link Tandem#setPrintOptions} for all
 * tensors. Immutable.
 */
public final class PrintOptions {
  private static final PrintOptions DEFAULTS = new PrintOptions(8, 75, 1000, 3, false);

  private final int precision;
  private final int lineWidth;
  private final long threshold;
  private final int edgeItems;
  private final boolean suppressSmall;

  private PrintOptions(
      int precision, int lineWidth, long threshold, int edgeItems, boolean suppressSmall) {
    requireAtLeast("precision", precision, 0);
    requireAtLeast("line width", lineWidth, 1);
    requireAtLeast("threshold", threshold, 0);
    requireAtLeast("number of edge items", edgeItems, 1);
    this.precision = precision;
    this.lineWidth = lineWidth;
    this.threshold = threshold;
    this.edgeItems = edgeItems;
    this.suppressSmall = suppressSmall;
  }

  /** {@return NumPy's defaults, whatever {@link Tandem#setPrintOptions} has set} */
  public static PrintOptions defaults() {
    return DEFAULTS;
  }

  /**
   * {@return these options with another precision than 8}
   *
   * @param precision the most digits after the point; a number has no more than tell it from its
   *     neighbours in the dtype
   */
  public PrintOptions withPrecision(int precision) {
    return new PrintOptions(precision, lineWidth, threshold, edgeItems, suppressSmall);
  }

  /**
   * {@return these options with another width than 75}
   *
   * @param lineWidth the characters in a line of text, past which a row goes on in the next
   */
  public PrintOptions withLineWidth(int lineWidth) {
    return new PrintOptions(precision, lineWidth, threshold, edgeItems, suppressSmall);
  }

  /**
   * {@return these options with another threshold than 1,000}
   *
   * @param threshold a tensor of more elements shows only the ends of each axis
   */
  public PrintOptions withThreshold(long threshold) {
    return new PrintOptions(precision, lineWidth, threshold, edgeItems, suppressSmall);
  }

  /**
   * {@return these options with another number of edge items than 3}
   *
   * @param edgeItems how many positions an abbreviated axis shows at each end, at least 1
   */
  public PrintOptions withEdgeItems(int edgeItems) {
    return new PrintOptions(precision, lineWidth, threshold, edgeItems, suppressSmall);
  }

  /**
   * {@return these options with NumPy's {@code suppress}, which is off at first}
   *
   * @param suppressSmall whether small numbers are rounded, perhaps to 0, where they would have all
   *     numbers written with exponents
   */
  public PrintOptions withSuppressSmall(boolean suppressSmall) {
    return new PrintOptions(precision, lineWidth, threshold, edgeItems, suppressSmall);
  }

  /** {@return the most digits after the point} */
  public int precision() {
    return precision;
  }

  /** {@return the characters in a line} */
  public int lineWidth() {
    return lineWidth;
  }

  /** {@return the most elements of a tensor that is not abbreviated} */
  public long threshold() {
    return threshold;
  }

  /** {@return the positions at each end of an abbreviated axis} */
  public int edgeItems() {
    return edgeItems;
  }

  /** {@return whether small numbers are written without exponents} */
  public boolean suppressSmall() {
    return suppressSmall;
  }

  private static void requireAtLeast(String what, long value, long least) {
    if (value < least) {
      throw new IllegalArgumentException(
          "the " + what + " must be at least " + least + ", not " + value);
    }
  }

  @Override
  public String toString() {
    return "PrintOptions(precision=%s, lineWidth=%s, threshold=%s, edgeItems=%s, suppressSmall=%s)"
        .formatted(precision, lineWidth, threshold, edgeItems, suppressSmall);
  }
}

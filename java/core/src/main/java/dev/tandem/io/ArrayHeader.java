package dev.tandem.io;

import dev.tandem.DType;
import dev.tandem.Order;
import dev.tandem.internal.io.Facts;
import java.util.Arrays;

/** What a file says of an array, known without reading its elements. */
public final class ArrayHeader {
  private final Facts facts;

  ArrayHeader(Facts facts) {
    this.facts = facts;
  }

  /** {@return the type of the elements} */
  public DType dtype() {
    return facts.dtype();
  }

  /** {@return the size of each axis} */
  public long[] shape() {
    return facts.layout().shape().clone();
  }

  /** {@return the number of axes} */
  public int rank() {
    return facts.layout().rank();
  }

  /** {@return the number of elements} */
  public long length() {
    return facts.layout().length();
  }

  /** {@return the order that the elements are stored in} */
  public Order order() {
    return facts.order();
  }

  /** {@return the bytes in one element} */
  public int elementSize() {
    return dtype().byteSize();
  }

  @Override
  public String toString() {
    return dtype().numpyName() + " " + Arrays.toString(shape()) + " in " + order() + " order";
  }
}

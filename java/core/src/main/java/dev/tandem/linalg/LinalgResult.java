package dev.tandem.linalg;

import dev.tandem.Tensor;

/**
 * Tensors that one call gave. The accessors return those tensors themselves, and not new owners.
 *
 * @param <R> the class of the result
 */
public abstract sealed class LinalgResult<R extends LinalgResult<R>> implements AutoCloseable
    permits Eigh, Lstsq, Qr, Slogdet, Svd {
  private final Tensor[] parts;

  LinalgResult(Tensor[] parts) {
    this.parts = parts;
  }

  final Tensor part(int index) {
    return parts[index];
  }

  /**
   * Calls {@link Tensor#keep} on each tensor.
   *
   * @return this result
   */
  public final R keep() {
    for (Tensor part : parts) {
      part.keep();
    }
    return self();
  }

  /**
   * Calls {@link Tensor#detach} on each tensor.
   *
   * @return this result
   */
  public final R detach() {
    for (Tensor part : parts) {
      part.detach();
    }
    return self();
  }

  /** Closes each tensor. */
  @Override
  public final void close() {
    for (Tensor part : parts) {
      part.close();
    }
  }

  @SuppressWarnings("unchecked") // Each permitted class names itself as R.
  private R self() {
    return (R) this;
  }
}

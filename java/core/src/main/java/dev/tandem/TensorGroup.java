package dev.tandem;

import java.util.List;
import java.util.StringJoiner;

/**
 * Tensors that one call gave, which are kept, detached and closed together. The accessors return
 * those tensors themselves, and not new owners. Extend it for a result of your own.
 *
 * @param <G> the class that extends it
 */
public abstract class TensorGroup<G extends TensorGroup<G>> implements AutoCloseable {
  private final List<String> names;
  private final List<Tensor> tensors;

  /**
   * Takes over some tensors.
   *
   * @param names what {@link #toString} calls each
   * @param tensors as many as there are names
   */
  protected TensorGroup(List<String> names, Tensor... tensors) {
    if (names.size() != tensors.length) {
      throw new IllegalArgumentException(tensors.length + " tensors cannot be named " + names);
    }
    this.names = List.copyOf(names);
    this.tensors = List.of(tensors);
  }

  /** {@return the tensors, in the order of NumPy's tuple} */
  public final List<Tensor> tensors() {
    return tensors;
  }

  /** {@return this group, after {@link Tensor#keep()} of each tensor} */
  public final G keep() {
    tensors.forEach(Tensor::keep);
    return self();
  }

  /** {@return this group, after {@link Tensor#keep(Scope)} of each tensor} */
  public final G keep(Scope scope) {
    tensors.forEach(tensor -> tensor.keep(scope));
    return self();
  }

  /** {@return this group, after {@link Tensor#detach} of each tensor} */
  public final G detach() {
    tensors.forEach(Tensor::detach);
    return self();
  }

  /** Closes each tensor. Closing twice is fine. */
  @Override
  public final void close() {
    tensors.forEach(Tensor::close);
  }

  @Override
  public String toString() {
    StringJoiner lines = new StringJoiner("\n");
    for (int i = 0; i < names.size(); i++) {
      lines.add(names.get(i) + ": " + tensors.get(i));
    }
    return lines.toString();
  }

  @SuppressWarnings("unchecked") // Each class names itself as G.
  private G self() {
    return (G) this;
  }
}

package dev.tandem.signal;

import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import java.util.List;

/** A recursive filter in two forms, as float64. */
public final class Filter extends TensorGroup<Filter> {
  Filter(Tensor b, Tensor a, Tensor sos) {
    super(List.of("b", "a", "sos"), b, a, sos);
  }

  /** {@return the numerator, for {@link Signal#lfilter}} */
  public Tensor b() {
    return tensors().get(0);
  }

  /** {@return the denominator, for {@link Signal#lfilter}} */
  public Tensor a() {
    return tensors().get(1);
  }

  /**
   * {@return the second-order sections, for {@link Signal#sosfilt}} They stay accurate at high
   * orders and narrow bands, where the two polynomials do not.
   */
  public Tensor sos() {
    return tensors().get(2);
  }
}

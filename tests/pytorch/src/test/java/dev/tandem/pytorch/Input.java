package dev.tandem.pytorch;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.random.Rng;
import java.util.function.UnaryOperator;

/** Draws one operand of a case. */
interface Input {
  /** The kinds of values that every case gets. */
  enum Values {
    RANDOM,
    /** The halves from -1 to 1, so that elements are equal and lie on kinks. */
    TIED,
    ZEROS
  }

  Tensor draw(Values values, DType dtype, Rng rng);

  static Input floats(long... shape) {
    return (values, dtype, rng) ->
        switch (values) {
          case RANDOM -> rng.normal(dtype, shape);
          case TIED -> rng.integers(-2, 3, DType.INT64, shape).castTo(dtype).div(2);
          case ZEROS -> Tensors.zeros(dtype, shape);
        };
  }

  /** Integers below {@code count}, which repeat. */
  static Input indices(long count, long... shape) {
    return (values, dtype, rng) -> rng.integers(0, count, DType.INT64, shape);
  }

  static Input mask(long... shape) {
    return (values, dtype, rng) -> rng.bernoulli(0.6, shape);
  }

  /** Brings the values into an op's domain. */
  default Input then(UnaryOperator<Tensor> change) {
    return (values, dtype, rng) -> change.apply(draw(values, dtype, rng));
  }

  /** For an op that has no gradient at ties, as with the vectors of equal eigenvalues. */
  default Input untied() {
    return (values, dtype, rng) -> draw(Values.RANDOM, dtype, rng);
  }
}

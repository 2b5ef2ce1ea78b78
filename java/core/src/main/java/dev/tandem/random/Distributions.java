package dev.tandem.random;

import static dev.tandem.random.Variates.draw;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi.Law;

/**
 * The named distributions of an {@link Rng}, with the parameters of NumPy's {@code Generator}.
 *
 * <p>Parameters are numbers, or tensors that broadcast to the shape. Without a shape, the result
 * has that of the parameters. It is on their device, and no gradient reaches them. A parameter that
 * is out of range throws an {@link IllegalArgumentException}. Floats are drawn in FLOAT64, and then
 * rounded to the dtype.
 */
public sealed interface Distributions permits Rng {
  /** {@return as {@link Rng#normal(double, double, DType, long...)}, element by element} */
  default Tensor normal(Tensor mean, Tensor deviation, DType dtype, long... shape) {
    return draw(this, "normal", Law.NORMAL, mean, deviation, dtype, shape);
  }

  /** {@return as {@link Rng#bernoulli(double, long...)}, element by element} */
  default Tensor bernoulli(Tensor probability, long... shape) {
    return draw(this, "bernoulli", Law.BERNOULLI, probability, 0.0, DType.BOOL, shape);
  }

  /** {@return the exponentials of normal numbers with that mean and standard deviation} */
  default Tensor logNormal(double mean, double deviation, DType dtype, long... shape) {
    return draw(this, "logNormal", Law.LOG_NORMAL, mean, deviation, dtype, shape);
  }

  /** {@return as {@link #logNormal(double, double, DType, long...)}, element by element} */
  default Tensor logNormal(Tensor mean, Tensor deviation, DType dtype, long... shape) {
    return draw(this, "logNormal", Law.LOG_NORMAL, mean, deviation, dtype, shape);
  }

  /** {@return exponential numbers} The scale is their mean, and the reciprocal of the rate. */
  default Tensor exponential(double scale, DType dtype, long... shape) {
    return draw(this, "exponential", Law.EXPONENTIAL, scale, 0.0, dtype, shape);
  }

  /** {@return as {@link #exponential(double, DType, long...)}, element by element} */
  default Tensor exponential(Tensor scale, DType dtype, long... shape) {
    return draw(this, "exponential", Law.EXPONENTIAL, scale, 0.0, dtype, shape);
  }

  /** {@return numbers from the Laplace, or double exponential, distribution} */
  default Tensor laplace(double location, double scale, DType dtype, long... shape) {
    return draw(this, "laplace", Law.LAPLACE, location, scale, dtype, shape);
  }

  /** {@return as {@link #laplace(double, double, DType, long...)}, element by element} */
  default Tensor laplace(Tensor location, Tensor scale, DType dtype, long... shape) {
    return draw(this, "laplace", Law.LAPLACE, location, scale, dtype, shape);
  }

  /** {@return numbers from the logistic distribution} */
  default Tensor logistic(double location, double scale, DType dtype, long... shape) {
    return draw(this, "logistic", Law.LOGISTIC, location, scale, dtype, shape);
  }

  /** {@return as {@link #logistic(double, double, DType, long...)}, element by element} */
  default Tensor logistic(Tensor location, Tensor scale, DType dtype, long... shape) {
    return draw(this, "logistic", Law.LOGISTIC, location, scale, dtype, shape);
  }

  /** {@return numbers from the Gumbel distribution of maxima} */
  default Tensor gumbel(double location, double scale, DType dtype, long... shape) {
    return draw(this, "gumbel", Law.GUMBEL, location, scale, dtype, shape);
  }

  /** {@return as {@link #gumbel(double, double, DType, long...)}, element by element} */
  default Tensor gumbel(Tensor location, Tensor scale, DType dtype, long... shape) {
    return draw(this, "gumbel", Law.GUMBEL, location, scale, dtype, shape);
  }

  /** {@return numbers from the Cauchy distribution} */
  default Tensor cauchy(double location, double scale, DType dtype, long... shape) {
    return draw(this, "cauchy", Law.CAUCHY, location, scale, dtype, shape);
  }

  /** {@return as {@link #cauchy(double, double, DType, long...)}, element by element} */
  default Tensor cauchy(Tensor location, Tensor scale, DType dtype, long... shape) {
    return draw(this, "cauchy", Law.CAUCHY, location, scale, dtype, shape);
  }

  /** {@return numbers from the Rayleigh distribution} */
  default Tensor rayleigh(double scale, DType dtype, long... shape) {
    return draw(this, "rayleigh", Law.RAYLEIGH, scale, 0.0, dtype, shape);
  }

  /** {@return as {@link #rayleigh(double, DType, long...)}, element by element} */
  default Tensor rayleigh(Tensor scale, DType dtype, long... shape) {
    return draw(this, "rayleigh", Law.RAYLEIGH, scale, 0.0, dtype, shape);
  }

  /** {@return numbers from the Weibull distribution of shape {@code alpha} and scale 1} */
  default Tensor weibull(double alpha, DType dtype, long... shape) {
    return draw(this, "weibull", Law.WEIBULL, alpha, 0.0, dtype, shape);
  }

  /** {@return as {@link #weibull(double, DType, long...)}, element by element} */
  default Tensor weibull(Tensor alpha, DType dtype, long... shape) {
    return draw(this, "weibull", Law.WEIBULL, alpha, 0.0, dtype, shape);
  }

  /**
   * {@return numbers from the Lomax distribution, as NumPy's {@code pareto} does} With 1 added,
   * they have the classical Pareto distribution.
   */
  default Tensor pareto(double alpha, DType dtype, long... shape) {
    return draw(this, "pareto", Law.PARETO, alpha, 0.0, dtype, shape);
  }

  /** {@return as {@link #pareto(double, DType, long...)}, element by element} */
  default Tensor pareto(Tensor alpha, DType dtype, long... shape) {
    return draw(this, "pareto", Law.PARETO, alpha, 0.0, dtype, shape);
  }

  /**
   * {@return numbers from the gamma distribution of shape {@code alpha}} Their mean is {@code alpha
   * * scale}.
   */
  default Tensor gamma(double alpha, double scale, DType dtype, long... shape) {
    return draw(this, "gamma", Law.GAMMA, alpha, scale, dtype, shape);
  }

  /** {@return as {@link #gamma(double, double, DType, long...)}, element by element} */
  default Tensor gamma(Tensor alpha, Tensor scale, DType dtype, long... shape) {
    return draw(this, "gamma", Law.GAMMA, alpha, scale, dtype, shape);
  }

  /** {@return numbers from the chi-square distribution with {@code df} degrees of freedom} */
  default Tensor chiSquare(double df, DType dtype, long... shape) {
    return draw(this, "chiSquare", Law.CHI_SQUARE, df, 0.0, dtype, shape);
  }

  /** {@return as {@link #chiSquare(double, DType, long...)}, element by element} */
  default Tensor chiSquare(Tensor df, DType dtype, long... shape) {
    return draw(this, "chiSquare", Law.CHI_SQUARE, df, 0.0, dtype, shape);
  }

  /** {@return numbers from Student's t distribution with {@code df} degrees of freedom} */
  default Tensor studentT(double df, DType dtype, long... shape) {
    return draw(this, "studentT", Law.STUDENT_T, df, 0.0, dtype, shape);
  }

  /** {@return as {@link #studentT(double, DType, long...)}, element by element} */
  default Tensor studentT(Tensor df, DType dtype, long... shape) {
    return draw(this, "studentT", Law.STUDENT_T, df, 0.0, dtype, shape);
  }

  /** {@return numbers from the beta distribution} Their mean is {@code alpha / (alpha + beta)}. */
  default Tensor beta(double alpha, double beta, DType dtype, long... shape) {
    return draw(this, "beta", Law.BETA, alpha, beta, dtype, shape);
  }

  /** {@return as {@link #beta(double, double, DType, long...)}, element by element} */
  default Tensor beta(Tensor alpha, Tensor beta, DType dtype, long... shape) {
    return draw(this, "beta", Law.BETA, alpha, beta, dtype, shape);
  }

  /** {@return numbers from the F distribution with those degrees of freedom} */
  default Tensor f(double numeratorDf, double denominatorDf, DType dtype, long... shape) {
    return draw(this, "f", Law.FISHER, numeratorDf, denominatorDf, dtype, shape);
  }

  /** {@return as {@link #f(double, double, DType, long...)}, element by element} */
  default Tensor f(Tensor numeratorDf, Tensor denominatorDf, DType dtype, long... shape) {
    return draw(this, "f", Law.FISHER, numeratorDf, denominatorDf, dtype, shape);
  }

  /** {@return INT64 counts of the trials up to and including the first success} */
  default Tensor geometric(double probability, long... shape) {
    return draw(this, "geometric", Law.GEOMETRIC, probability, 0.0, DType.INT64, shape);
  }

  /** {@return as {@link #geometric(double, long...)}, element by element} */
  default Tensor geometric(Tensor probability, long... shape) {
    return draw(this, "geometric", Law.GEOMETRIC, probability, 0.0, DType.INT64, shape);
  }

  /** {@return INT64 counts from the Poisson distribution, whose mean is at most 9e18} */
  default Tensor poisson(double mean, long... shape) {
    return draw(this, "poisson", Law.POISSON, mean, 0.0, DType.INT64, shape);
  }

  /** {@return as {@link #poisson(double, long...)}, element by element} */
  default Tensor poisson(Tensor mean, long... shape) {
    return draw(this, "poisson", Law.POISSON, mean, 0.0, DType.INT64, shape);
  }

  /** {@return INT64 counts of the successes in at most 9e15 trials} */
  default Tensor binomial(long trials, double probability, long... shape) {
    return draw(this, "binomial", Law.BINOMIAL, trials, probability, DType.INT64, shape);
  }

  /** {@return as {@link #binomial(long, double, long...)}, element by element} */
  default Tensor binomial(Tensor trials, Tensor probability, long... shape) {
    return draw(this, "binomial", Law.BINOMIAL, trials, probability, DType.INT64, shape);
  }

  /** {@return INT64 counts of the failures before that many successes, which need not be whole} */
  default Tensor negativeBinomial(double successes, double probability, long... shape) {
    return draw(
        this,
        "negativeBinomial",
        Law.NEGATIVE_BINOMIAL,
        successes,
        probability,
        DType.INT64,
        shape);
  }

  /** {@return as {@link #negativeBinomial(double, double, long...)}, element by element} */
  default Tensor negativeBinomial(Tensor successes, Tensor probability, long... shape) {
    return draw(
        this,
        "negativeBinomial",
        Law.NEGATIVE_BINOMIAL,
        successes,
        probability,
        DType.INT64,
        shape);
  }

  /**
   * {@return vectors from the Dirichlet distribution, each of which adds up to 1}
   *
   * @param alpha positive concentrations {@code [..., k]}
   * @param shape that of the result without its last axis
   */
  default Tensor dirichlet(Tensor alpha, DType dtype, long... shape) {
    return Variates.dirichlet(this, alpha, dtype, shape);
  }

  /**
   * {@return INT64 vectors of how often each of {@code k} outcomes came in so many trials} It
   * counts as one draw for each binary digit of {@code k - 1}, and at least one.
   *
   * @param weights finite weights {@code [..., k]} of 0 or more; they need not add up to 1
   * @param shape that of the result without its last axis
   */
  default Tensor multinomial(long trials, Tensor weights, long... shape) {
    return Variates.multinomial(this, trials, weights, shape);
  }

  /** {@return as {@link #multinomial(long, Tensor, long...)}, with trials for each vector} */
  default Tensor multinomial(Tensor trials, Tensor weights, long... shape) {
    return Variates.multinomial(this, trials, weights, shape);
  }

  /**
   * {@return vectors from the multivariate normal distribution} They are the mean plus a factor of
   * the covariance times standard normal numbers, and gradients do pass through that.
   *
   * @param mean {@code [..., k]}
   * @param covariance symmetric matrices {@code [..., k, k]}, which may be singular
   * @param shape that of the result without its last axis
   * @throws IllegalArgumentException if a covariance is not symmetric, or has an eigenvalue below
   *     0, beyond what rounding explains
   */
  default Tensor multivariateNormal(Tensor mean, Tensor covariance, DType dtype, long... shape) {
    return Variates.multivariateNormal((Rng) this, mean, covariance, dtype, shape);
  }
}

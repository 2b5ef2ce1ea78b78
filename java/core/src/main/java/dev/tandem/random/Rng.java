package dev.tandem.random;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.trace.Action;
import dev.tandem.internal.trace.Trace;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A source of random tensors, on the counter-based generator Philox4x32-10. It is not fit for
 * cryptography.
 *
 * <p>The values of a call depend only on the seed, the arguments and the number of calls before it,
 * so they are the same on any thread count, instruction set and device. Those of the methods
 * declared here are also the same in every version of Tandem. A call that throws may count too.
 * Threads may share a generator; each call then gets values of its own.
 */
public final class Rng implements Distributions {
  private static final long[] NONE = {};

  private volatile long seed;
  private final AtomicLong draws = new AtomicLong();

  private Rng(long seed) {
    this.seed = seed;
  }

  /**
   * {@return a new generator}
   *
   * @param seed any number; different seeds, even neighbours, give independent values
   */
  public static Rng seeded(long seed) {
    Trace.giveUp("makes a generator");
    return new Rng(seed);
  }

  /** {@return its seed} */
  public long seed() {
    Trace trace = Trace.current();
    if (trace != null) {
      trace.guard(this, () -> seed);
    }
    return seed;
  }

  /** {@return how many draws it has made} With the seed, that is its whole state. */
  public long draws() {
    Trace.refuse("draws", "reads a count that later calls would not");
    return draws.get();
  }

  @Override
  public String toString() {
    return "Rng(seed " + seed + ", " + draws.get() + " draws)";
  }

  /** Goes on as a generator with that {@link #seed} and that many {@link #draws} would. */
  public void restore(long seed, long draws) {
    Trace.refuse("restore", "sets a generator, which later calls would not do");
    this.seed = seed;
    this.draws.set(draws);
  }

  /** {@return floating-point numbers spread evenly from 0 up to but not including 1} */
  public Tensor uniform(DType dtype, long... shape) {
    return uniform(0, 1, dtype, shape);
  }

  /**
   * {@return floating-point numbers spread evenly from {@code low} up to but not including {@code
   * high}} Both are rounded to the dtype first.
   */
  public Tensor uniform(double low, double high, DType dtype, long... shape) {
    return draw(Call.of(Ops.UNIFORM).floats(low, high), shape, dtype.code());
  }

  /** {@return floating-point numbers from the normal distribution with mean 0 and variance 1} */
  public Tensor normal(DType dtype, long... shape) {
    return normal(0, 1, dtype, shape);
  }

  /** {@return floating-point numbers from a normal distribution with that standard deviation} */
  public Tensor normal(double mean, double deviation, DType dtype, long... shape) {
    return draw(Call.of(Ops.NORMAL).floats(mean, deviation), shape, dtype.code());
  }

  /**
   * {@return integers from {@code low} up to but not including {@code high}, all exactly as likely}
   * The values do not depend on the dtype, which must hold the whole range.
   */
  public Tensor integers(long low, long high, DType dtype, long... shape) {
    return draw(Call.of(Ops.INTEGERS), shape, low, high, dtype.code());
  }

  /** {@return BOOL values, each true with a probability from 0 to 1} */
  public Tensor bernoulli(double probability, long... shape) {
    return draw(Call.of(Ops.BERNOULLI).floats(probability), shape);
  }

  /** {@return the INT64 numbers from 0 up to but not including {@code size}, in random order} */
  public Tensor permutation(long size) {
    if (size < 0) {
      throw new IllegalArgumentException("permutation: the size cannot be " + size);
    }
    return choice(size, size, false);
  }

  /** {@return a copy with the slices along the first axis in random order} */
  public Tensor permutation(Tensor tensor) {
    return choice(tensor, rows("permutation", tensor), false);
  }

  /** {@return the tensor, with the slices along its first axis put in random order, in place} */
  public Tensor shuffle(Tensor tensor) {
    try (Tensor shuffled = choice(tensor, rows("shuffle", tensor), false)) {
      return tensor.assign(shuffled);
    }
  }

  /**
   * {@return an INT64 vector of {@code count} numbers below {@code population}, all as likely}
   *
   * @param replace whether a number may come more than once
   */
  public Tensor choice(long population, long count, boolean replace) {
    return choice(Creation.defaultDevice(), population, count, replace);
  }

  private Tensor choice(Device device, long population, long count, boolean replace) {
    if (population < 0 || count < 0 || (count > population && (!replace || population == 0))) {
      throw new IllegalArgumentException(
          "choice: cannot draw " + count + " from a population of " + population);
    }
    return replace && population > 0
        ? draw(Call.of(Ops.INTEGERS), device, new long[] {count}, 0, population, DType.INT64.code())
        : draw(Call.of(Ops.PERMUTATION), device, NONE, population, count);
  }

  /**
   * {@return an INT64 vector of {@code count} numbers below {@code population}, drawn by weight}
   *
   * @param replace whether a number may come more than once; if not, each is drawn from those left
   * @param weights a finite weight of 0 or more for each number; they need not add up to 1
   */
  public Tensor choice(long population, long count, boolean replace, Tensor weights) {
    if (weights.rank() != 1 || weights.length() != population) {
      throw new ShapeException(
          String.format(
              "choice: a population of %s needs a vector of as many weights, not shape %s",
              population, Arrays.toString(weights.shape())));
    }
    return draw(Call.of(Ops.CHOICE).input(weights), weights.device(), NONE, count, replace ? 1 : 0);
  }

  /**
   * {@return slices along the first axis, at positions from {@link #choice(long, long, boolean)}}
   */
  public Tensor choice(Tensor population, long count, boolean replace) {
    try (Tensor chosen = choice(population.device(), rows("choice", population), count, replace)) {
      return population.take(chosen, 0);
    }
  }

  /**
   * {@return slices along the first axis, at positions from {@link #choice(long, long, boolean,
   * Tensor)}}
   */
  public Tensor choice(Tensor population, long count, boolean replace, Tensor weights) {
    try (Tensor chosen = choice(rows("choice", population), count, replace, weights)) {
      return population.take(chosen, 0);
    }
  }

  /**
   * {@return an INT64 class for each row of logits, drawn by their softmax}
   *
   * @param logits floats of shape {@code [..., classes]}; a class of −∞ is never drawn
   * @throws IllegalArgumentException if a row has NaN or +∞, or no finite logit
   */
  public Tensor categorical(Tensor logits) {
    return categorical(logits, 1, 0, 1);
  }

  /**
   * {@return {@link #categorical(Tensor)} with a temperature, from the likeliest classes} The three
   * settings apply in their order. Classes that tie with the last that is kept are kept too.
   *
   * @param temperature divides the logits; 0 gives the first of the likeliest classes
   * @param topK how many of the likeliest classes to keep, or 0 for all
   * @param topP keeps the fewest of those whose share of the probability is this or more
   */
  public Tensor categorical(Tensor logits, double temperature, long topK, double topP) {
    Call call = Call.of(Ops.CATEGORICAL).input(logits).floats(temperature, topP);
    return draw(call, logits.device(), NONE, topK);
  }

  /** The integer arguments of the next call: seed, draw, the op's own, and then the shape. */
  private Tensor draw(Call call, long[] shape, long... own) {
    return draw(call, Creation.defaultDevice(), shape, own);
  }

  Tensor draw(Call call, Device device, long[] shape, long... own) {
    long[] arguments = new long[2 + own.length + shape.length];
    arguments[0] = seed();
    System.arraycopy(own, 0, arguments, 2, own.length);
    System.arraycopy(shape, 0, arguments, 2 + own.length, shape.length);
    Trace trace = Trace.current();
    call.on(device).ints(arguments);
    return (trace == null
            ? call.input(draws.getAndIncrement())
            : call.operand(trace.number(new Draw())))
        .run();
  }

  /** Gives the number of the next draw, in each call of a compiled function. */
  private final class Draw implements Action {
    @Override
    public Object run() {
      return draws.getAndIncrement();
    }

    /** Once another thread has drawn, the number stays spent. */
    @Override
    public void undo(@Nullable Object value) {
      if (value instanceof Long draw) {
        draws.compareAndSet(draw + 1, draw);
      }
    }
  }

  private static long rows(String op, Tensor tensor) {
    if (tensor.rank() == 0) {
      throw new ShapeException(op + ": a tensor of rank 0 has no slices to draw");
    }
    return tensor.size(0);
  }
}

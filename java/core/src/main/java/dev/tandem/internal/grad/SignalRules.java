package dev.tandem.internal.grad;

import static dev.tandem.internal.ops.SignalOps.along;
import static dev.tandem.internal.ops.SignalOps.convolve;
import static dev.tandem.internal.ops.SignalOps.onAxis;
import static dev.tandem.internal.ops.SignalOps.span;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.ops.SignalOps;
import dev.tandem.internal.ops.Zeros;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The rules of Fourier transforms and filters, whose transposes are ops of the same kinds. */
final class SignalRules {
  private SignalRules() {}

  static void addTo(Rules rules) {
    rules.add(Ops.FFT, Saves.NOTHING, step -> give(step, back(step, Ops.FFT, step.gradient())));
    rules.add(Ops.RFFT, ProductRules.OTHER_FACTOR, SignalRules::rfft);
    rules.add(
        Ops.IRFFT,
        Saves.NOTHING,
        step -> give(step, weighted(step, back(step, Ops.RFFT, step.gradient()), 2)));
    rules.add(Ops.UPFIRDN, ProductRules.OTHER_FACTOR, SignalRules::upfirdn);
    rules.add(
        Ops.IIR_FILTER,
        (step, slot) -> slot == 1 || slot == 2 || (slot >= 0 && (step.needs(1) || step.needs(2))),
        SignalRules::cascade);
  }

  /** The transform with the other sign, and the same scale. */
  private static Tensor back(Step step, Op op, Tensor gradient) {
    long[] ints = step.ints().clone();
    ints[0] = step.flag(0) ? 0 : 1;
    return Call.of(op).input(gradient).ints(ints).run();
  }

  private static int lastAxis(Step step) {
    return step.axis(step.ints().length - 1, 0);
  }

  /** Multiplies the bins of a half spectrum that stand for their mirror images too. */
  private static Tensor weighted(Step step, Tensor bins, double weight) {
    int axis = lastAxis(step);
    DType dtype = bins.dtype().realType();
    Tensor weights = Creation.full(bins.device(), dtype, 1, bins.size(axis));
    weights.get(Index.interval(1, (step.ints()[2] + 1) / 2)).assign(weight);
    return bins.mul(onAxis(weights, axis, bins.rank()));
  }

  /** Undoes the cut or the zeros that the input got. */
  private static Tensor fitted(Step step, Tensor gradient) {
    int axis = lastAxis(step);
    return span(gradient, axis, 0, step.shape(0)[axis]);
  }

  private static void give(Step step, Tensor gradient) {
    step.give(0, fitted(step, gradient));
  }

  private static void rfft(Step step) {
    Tensor g = fitted(step, back(step, Ops.IRFFT, weighted(step, step.gradient(), 0.5)));
    int axis = lastAxis(step);
    if (step.needs(0)) {
      step.give(0, step.inputCount() == 1 ? g : g.mul(onAxis(step.input(1), axis, g.rank())));
    }
    if (step.needs(1)) {
      step.give(1, g.mul(step.input(0)).moveAxis(axis, -1));
    }
  }

  private static void upfirdn(Step step) {
    long up = step.ints()[0];
    long down = step.ints()[1];
    long start = step.ints()[2];
    long length = last(step.shape(0));
    long taps = last(step.shape(1));
    Tensor g = step.wide(step.gradient());
    if (step.needs(0)) {
      step.give(
          0, SignalOps.upfirdn(g, step.input(1).flip(-1), down, up, taps - 1 - start, length));
    }
    if (step.needs(1)) {
      // The gradient, with zeros for the results that were dropped, filters the signal.
      long count = Math.max((g.size(-1) - 1) * down + 1, 0);
      Tensor one = Creation.full(g.device(), g.dtype(), 1, 1);
      Tensor spread = down == 1 ? g : SignalOps.upfirdn(g, one, down, 1, 0, count);
      step.give(
          1,
          SignalOps.upfirdn(step.input(0), spread.flip(-1), up, 1, start + count - taps, taps)
              .flip(-1));
    }
  }

  private static long last(long[] shape) {
    return shape[shape.length - 1];
  }

  /**
   * A section solves a ∗ y + a₀ z' = b ∗ x + a₀ z, where its first state z lies at the start of the
   * signal and its last state z' just past the end. Each gradient follows from the adjoint of that
   * equation, which is the same recursion backwards in time.
   */
  private static void cascade(Step step) {
    int axis = step.axis(0, 0);
    long length = step.shape(0)[axis];
    long order = Math.max(step.shape(1)[1], step.shape(2)[1]) - 1;
    Tensor b = span(Precision.as(step.input(1), DType.FLOAT64), 1, 0, order + 1);
    Tensor a = span(Precision.as(step.input(2), DType.FLOAT64), 1, 0, order + 1);
    int count = Math.toIntExact(b.size(0));
    boolean hasCoefficients = step.needs(1) || step.needs(2);
    Tensor first = hasCoefficients && step.inputCount() > 3 ? lines(step.input(3), axis + 1) : null;

    Tensor[] signals = new Tensor[count + 1];
    Tensor[] lasts = new Tensor[count];
    for (int s = 0; hasCoefficients && s < count; s++) {
      signals[s] = s == 0 ? lines(step.input(0), axis) : signals[s];
      Tensor state = first == null ? null : row(first, s);
      Tensor[] results = SignalOps.cascade(signals[s], row(b, s), row(a, s), -1, state);
      signals[s + 1] = results[0];
      lasts[s] = results[1];
    }

    Tensor ofLast = step.gradient(1);
    Tensor g = step.gradient(0);
    g = g != null ? g : Zeros.like(Objects.requireNonNull(ofLast), step.shape(0));
    g = lines(g, axis);
    Tensor[][] found = new Tensor[3][count];
    for (int s = count - 1; s >= 0; s--) {
      Tensor lead = a.get(Index.point(s), Index.point(0));
      Tensor tail = ofLast == null ? null : lines(ofLast.get(Index.point(s)), axis).div(lead);
      Tensor adjoint = adjoint(g, row(a, s), tail);
      Tensor head = along(adjoint, -1, Index.until(order));
      g = convolve(adjoint, b.get(Index.point(s)).flip(0), order, length);
      found[2][s] = head.mul(lead).moveAxis(-1, axis);
      if (hasCoefficients) {
        Tensor ofLead = tail == null ? Zeros.like(lead) : tail.mul(lasts[s]).sum().neg();
        ofLead = first == null ? ofLead : ofLead.add(head.mul(row(first, s)).sum());
        found[0][s] = lags(adjoint, signals[s], order);
        found[1][s] =
            span(ofLead.reshape(1), 0, 0, order + 1).sub(lags(adjoint, signals[s + 1], order));
      }
    }
    step.give(0, g.moveAxis(-1, axis));
    for (int input = 1; input <= 3; input++) {
      if (step.needs(input)) {
        Tensor all = Tensors.stack(0, found[input - 1]);
        step.give(input, input == 3 ? all : span(all, 1, 0, step.shape(input)[1]));
      }
    }
  }

  /** In float64, with time last. */
  private static Tensor lines(Tensor x, int axis) {
    return Precision.as(x, DType.FLOAT64).moveAxis(axis, -1);
  }

  /** That of one section, as a matrix. A single row serves every section. */
  private static Tensor row(Tensor rows, int section) {
    return rows.size(0) == 1 ? rows : rows.get(Index.interval(section, section + 1));
  }

  /** Solves the transposed recursion, whose elements past the signal's end are {@code tail}. */
  private static Tensor adjoint(Tensor g, Tensor a, @Nullable Tensor tail) {
    long length = g.size(-1);
    long order = a.size(1) - 1;
    if (tail != null) {
      g = g.sub(convolve(tail, a.reshape(-1).flip(0), order - length, length));
    }
    Tensor one = Creation.full(g.device(), g.dtype(), 1, 1, 1);
    Tensor head = SignalOps.cascade(g.flip(-1), one, a, -1, null)[0].flip(-1);
    return tail == null ? span(head, -1, 0, length + order) : Tensors.concat(-1, head, tail);
  }

  /** The sum of {@code adjoint[n + k] × x[n]} over time and lines, for each k up to the order. */
  private static Tensor lags(Tensor adjoint, Tensor x, long order) {
    return convolve(adjoint, x.flip(-1), x.size(-1) - 1, order + 1).reshape(-1, order + 1).sum(0);
  }
}

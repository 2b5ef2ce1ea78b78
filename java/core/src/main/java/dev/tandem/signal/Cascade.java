package dev.tandem.signal;

import static dev.tandem.internal.ops.SignalOps.along;
import static dev.tandem.internal.ops.SignalOps.span;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.ops.SignalOps;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A recursive filter as sections, with a row for each. It lives within one scope. */
final class Cascade {
  private final String method;
  private final Tensor b;
  private final Tensor a;

  /** Whether its states have an axis of sections. */
  private final boolean hasSections;

  private Cascade(String method, Tensor b, Tensor a, boolean hasSections) {
    this.method = method;
    this.b = b;
    this.a = a;
    this.hasSections = hasSections;
  }

  static Cascade ofPolynomials(String method, Tensor b, Tensor a) {
    Checks.vector(method, "b", b);
    Checks.vector(method, "a", a);
    return new Cascade(method, b.expandDims(0), a.expandDims(0), false);
  }

  static Cascade ofSections(String method, Tensor sos) {
    if (sos.rank() != 2 || sos.size(0) == 0 || sos.size(1) != 6) {
      throw new ShapeException(
          method + ": sos needs shape [sections, 6], not " + Arrays.toString(sos.shape()));
    }
    Checks.real(method, "sos", sos);
    Index half = Index.until(3);
    return new Cascade(method, along(sos, 1, half), along(sos, 1, Index.from(3)), true);
  }

  private long order() {
    return Math.max(b.size(1), a.size(1)) - 1;
  }

  Filtered apply(Tensor x, int axis, @Nullable Tensor state) {
    int resolved = Layout.axis(method, axis, x.rank());
    if (state != null) {
      requireState(x, resolved, state);
    }
    Tensor[] results = run(x, resolved, state == null || hasSections ? state : state.expandDims(0));
    return new Filtered(results[0], hasSections ? results[1] : results[1].squeeze(0));
  }

  private void requireState(Tensor x, int axis, Tensor state) {
    int added = hasSections ? 1 : 0;
    long[] shape = new long[x.rank() + added];
    shape[0] = b.size(0);
    System.arraycopy(x.shape(), 0, shape, added, x.rank());
    shape[added + axis] = order();
    boolean fits = state.rank() == shape.length;
    for (int i = 0; fits && i < shape.length; i++) {
      fits = state.size(i) == shape[i] || (state.size(i) == 1 && i >= added && i != added + axis);
    }
    if (!fits) {
      throw new ShapeException(
          "%s: the state needs shape %s, not %s"
              .formatted(method, Arrays.toString(shape), Arrays.toString(state.shape())));
    }
  }

  private Tensor[] run(Tensor x, int axis, @Nullable Tensor states) {
    DType dtype = DType.resultType(x.dtype(), b.dtype(), a.dtype());
    dtype = states == null ? dtype : DType.resultType(dtype, states.dtype());
    if (dtype.isComplex()) {
      // The two parts are two lines.
      Tensor pairs = states == null ? null : Precision.as(states, dtype).viewAsReal();
      Tensor[] parts = run(Precision.as(x, dtype).viewAsReal(), axis, pairs);
      return new Tensor[] {Pairs.asComplex(parts[0]), Pairs.asComplex(parts[1])};
    } else if (a.size(1) > 1) {
      return SignalOps.cascade(x, b, a, axis, states);
    } else if (a.getDouble(0, 0) == 0) {
      throw new IllegalArgumentException(method + ": the denominator starts with 0");
    }
    // A recursion would feed a NaN or an infinity back for ever, even by a factor of 0.
    DType wide = Checks.inexact(dtype);
    Tensor taps = Precision.as(b, wide).div(Precision.as(a, wide)).squeeze(0);
    Tensor lines = x.moveAxis(axis, -1);
    long length = x.size(axis);
    Tensor y = SignalOps.convolve(lines, taps, 0, length);
    Tensor last = SignalOps.convolve(lines, taps, length, order());
    if (states != null) {
      Tensor first = states.squeeze(0).moveAxis(axis, -1);
      Index head = Index.until(Math.min(length, order()));
      along(y, -1, head).addi(along(first, -1, head));
      last.addi(span(first, -1, length, length + order()));
    }
    DType result = dtype.isFloatingPoint() ? dtype : wide;
    return new Tensor[] {
      Precision.as(y.moveAxis(-1, axis), result),
      Precision.as(last.moveAxis(-1, axis).expandDims(0), result)
    };
  }

  /** The state after an input of 1 for ever, in the filter's own form and dtype. */
  Tensor steadyState() {
    DType dtype = DType.resultType(b.dtype(), a.dtype());
    Tensor states = Precision.as(steadyStates(), dtype.isFloatingPoint() ? dtype : DType.FLOAT64);
    return hasSections ? states : states.squeeze(0);
  }

  private Tensor steadyStates() {
    Tensor top = span(Precision.as(b, DType.FLOAT64), 1, 0, order() + 1);
    Tensor bottom = span(Precision.as(a, DType.FLOAT64), 1, 0, order() + 1);
    Tensor lead = bottom.get(":, :1");
    Tensor total = bottom.sum(true, 1);
    if (lead.eq(0).logicalOr(total.eq(0)).any().getBoolean()) {
      throw new IllegalArgumentException(
          method + ": a denominator starts with 0 or sums to 0, so there is no steady state");
    }
    Tensor gains = top.sum(true, 1).div(total);
    Tensor own = top.sub(bottom.mul(gains)).get(":, 1:").flip(1).cumsum(1).flip(1).div(lead);
    return own.mul(gains.cumprod(0, true).get(":-1"));
  }

  /**
   * Filters forwards and then backwards. To spare the ends a transient, the signal is continued by
   * point reflection, and each pass starts in the steady state of its first sample.
   */
  Tensor bothWays(Tensor x, int axis) {
    int resolved = Layout.axis(method, axis, x.rank());
    long length = x.size(resolved);
    long border = 3 * (order() * b.size(0) + 1 - (hasSections ? unusedOrders() : 0));
    if (length <= border) {
      throw new ShapeException(
          "%s: this filter needs more than %d samples, not %d".formatted(method, border, length));
    }
    DType dtype = Checks.inexact(DType.resultType(x.dtype(), b.dtype(), a.dtype()));
    Tensor lines = Precision.as(x, dtype).moveAxis(resolved, -1);
    Tensor y =
        Tensors.concat(
            -1, reflected(lines, border).flip(-1), lines, reflected(lines.flip(-1), border));
    long[] shape = new long[x.rank() + 1];
    Arrays.fill(shape, 1);
    shape[0] = b.size(0);
    shape[x.rank()] = order();
    Tensor steady = Precision.as(steadyStates(), dtype.realType()).reshape(shape);
    for (int pass = 0; pass < 2; pass++) {
      y = run(y, x.rank() - 1, steady.mul(along(y, -1, Index.until(1))))[0].flip(-1);
    }
    return span(y, -1, border, border + length).moveAxis(-1, resolved).dup();
  }

  /** The samples after the first, turned about it. */
  private static Tensor reflected(Tensor lines, long count) {
    return span(lines, -1, 0, 1).mul(2).sub(span(lines, -1, 1, count + 1));
  }

  /** First-order sections, as SciPy counts them. */
  private long unusedOrders() {
    return Math.min(b.get(":, 2").eq(0).sum().getLong(), a.get(":, 2").eq(0).sum().getLong());
  }
}

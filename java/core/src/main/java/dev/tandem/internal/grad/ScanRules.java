package dev.tandem.internal.grad;

import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Ops;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.trace.Trace;

/** The rules of cumulative sums and products. They work along the last axis of views. */
final class ScanRules {
  private ScanRules() {}

  static void addTo(Rules rules) {
    rules.add(Ops.CUMSUM, Saves.NOTHING, step -> give(step, sumsFromEnd(gradient(step))));
    rules.add(
        Ops.NAN_CUMSUM,
        Saves.INPUTS,
        step -> give(step, Tensors.where(elements(step).isNaN(), 0, sumsFromEnd(gradient(step)))));
    rules.add(
        Ops.CUMPROD, Saves.INPUTS, step -> give(step, ofProducts(elements(step), gradient(step))));
    rules.add(
        Ops.NAN_CUMPROD,
        Saves.INPUTS,
        step -> {
          Tensor skipped = elements(step).isNaN();
          Tensor factors = Tensors.where(skipped, 1, elements(step));
          give(step, Tensors.where(skipped, 0, ofProducts(factors, gradient(step))));
        });
  }

  private static Tensor elements(Step step) {
    return step.input(0).moveAxis(step.axis(0, 0), -1);
  }

  /** Without that of the empty total, which is a constant. */
  private static Tensor gradient(Step step) {
    Tensor lines = step.gradient().moveAxis(step.axis(0, 0), -1);
    return step.flag(1) ? lines.get("..., 1:") : lines;
  }

  private static void give(Step step, Tensor lines) {
    step.give(0, lines.moveAxis(-1, step.axis(0, 0)));
  }

  private static Tensor sumsFromEnd(Tensor lines) {
    return lines.flip(-1).cumsum(-1).flip(-1);
  }

  private static Tensor ofProducts(Tensor factors, Tensor gradient) {
    if (factors.length() == 0) {
      return gradient;
    }
    Tensor x = Precision.conjugate(factors).castTo(Precision.widened(factors.dtype()));
    Tensor products = x.cumprod(-1, true);
    Tensor through = products.get("..., 1:");
    // A trace must hold for any values.
    if (Trace.current() == null
        && through.lazy().abs().gte(x.dtype().smallestNormal()).all().eval().getBoolean()) {
      return sumsFromEnd(gradient.mul(through)).div(x);
    }
    // A zero cannot be divided out. So solve s[i] = g[i] + x[i + 1] s[i + 1], in steps that double.
    Tensor sums = gradient;
    Tensor links = ahead(x, 1);
    for (long reach = 1; reach < x.size(-1); reach *= 2) {
      sums = links.mul(ahead(sums, reach)).addi(sums);
      links = links.mul(ahead(links, reach));
    }
    return sums.mul(products.get("..., :-1"));
  }

  /** Each line moved towards its start, with zeros after it. */
  private static Tensor ahead(Tensor lines, long by) {
    long[][] widths = new long[lines.rank()][2];
    widths[lines.rank() - 1][1] = by;
    return lines.get(Index.ellipsis(), Index.from(by)).pad(widths);
  }
}

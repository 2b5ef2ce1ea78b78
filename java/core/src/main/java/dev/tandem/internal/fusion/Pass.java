package dev.tandem.internal.fusion;

import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.Ops;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.Pressure;
import dev.tandem.internal.call.Call;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One fused call: elementwise steps, and perhaps a reduction of their result. */
final class Pass {
  /** Fewer elements may be stored for a reduction without asking the memory manager. */
  private static final int LEAST_REDUCED = 1 << 18;

  final Term root;

  /** Each is a tensor, or the root of an earlier pass. */
  final Object[] inputs;

  private final Node.@Nullable Reduce closing;

  /** The integer arguments for the faster plan. */
  private final long[] ints;

  /** The bytes of intermediates in the faster plan, once a run has asked. Races give equal ones. */
  private @Nullable Long stored;

  /** {@code earlier} has the roots of the passes before it. */
  Pass(Term root, Set<Term> earlier) {
    this.root = root;
    closing = root.node instanceof Node.Reduce reduce ? reduce : null;
    Steps body = new Steps(closing == null ? root : root.operands[0], earlier);
    inputs = body.inputs();
    if (closing != null && closing.folds) {
      ints = body.words(3 + closing.ints.length);
      ints[1] = closing.op.id();
      ints[2] = closing.ints.length;
      System.arraycopy(closing.ints, 0, ints, 3, closing.ints.length);
    } else {
      ints = body.words(1);
    }
    ints[0] = 1;
  }

  /** {@code results} has those of the earlier passes that it reads. */
  Tensor run(Map<Term, Tensor> results, @Nullable Tensor out) {
    Tensor[] tensors = tensors(results);
    long staged = out == null || closing != null ? 0 : stagedBytes(tensors, out);
    boolean roomy = isRoomy(tensors, out, staged);
    Call call = call(tensors, roomy);
    if (closing != null && !closing.folds) {
      try (Tensor elements = call.run()) {
        return closing.run(elements, out);
      }
    }
    if (!roomy && out != null && staged > bytes(out)) {
      // One copy of the result then stands in for the copies of several operands.
      try (Tensor apart = out.dup()) {
        return out.assign(call.into(apart));
      }
    }
    return finish(call, out);
  }

  Call toCall() {
    return call(tensors(Map.of()), true);
  }

  String explain(Map<Term, Tensor> results) {
    Tensor[] tensors = tensors(results);
    String text = call(tensors, isRoomy(tensors, null, 0)).inspect(NativeOps::fusionPlan);
    return closing == null || closing.folds
        ? text
        : text + "stored, for " + closing.op.name() + "\n";
  }

  private static Tensor finish(Call call, @Nullable Tensor out) {
    return out == null ? call.run() : call.into(out);
  }

  private Tensor[] tensors(Map<Term, Tensor> results) {
    Tensor[] tensors = new Tensor[inputs.length];
    for (int i = 0; i < tensors.length; i++) {
      tensors[i] =
          inputs[i] instanceof Tensor leaf
              ? leaf
              : Objects.requireNonNull(results.get((Term) inputs[i]));
    }
    return tensors;
  }

  private Call call(Tensor[] tensors, boolean mayStore) {
    Call call =
        closing != null && closing.folds
            ? Call.of(Ops.FUSED_REDUCE).floats(closing.floats)
            : Call.of(Ops.FUSED);
    for (Tensor tensor : tensors) {
      call.input(tensor);
    }
    if (mayStore) {
      return call.ints(ints);
    }
    long[] sparing = ints.clone();
    sparing[0] = 0;
    return call.ints(sparing);
  }

  /** Whether the memory manager allows the faster plan. */
  private boolean isRoomy(Tensor[] tensors, @Nullable Tensor out, long staged) {
    Long parts = stored;
    if (parts == null) {
      parts = mayStore(tensors) ? call(tensors, true).inspect(NativeOps::fusionBytes) : 0L;
      stored = parts;
    }
    long bytes = parts + staged;
    if (bytes == 0) {
      return true;
    }
    Device device = Device.cpu();
    for (Tensor tensor : tensors) {
      device = tensor.device() == Device.cpu() ? device : tensor.device();
    }
    return !Pressure.jit(out == null ? device : out.device(), bytes);
  }

  /** Whether the faster plan may store enough to ask about, which takes a few microseconds. */
  private boolean mayStore(Tensor[] tensors) {
    double length = commonLength(tensors);
    int head = closing != null && closing.folds ? 3 + closing.ints.length : 1;
    // Only a broadcast to many elements repeats enough work to store a part of it.
    return (head > 1 && length >= LEAST_REDUCED)
        || (length >= Abi.FusionParts.LEAST_LENGTH
            && Steps.hasOpApartFrom(
                ints, head, tensors.length, i -> tensors[i].length() >= length));
  }

  /** That of the shape that they broadcast to, if they do. */
  private static double commonLength(Tensor[] tensors) {
    Layout first = Internals.layout(tensors[0]);
    boolean alike = true;
    int rank = first.rank();
    for (int i = 1; i < tensors.length; i++) {
      alike &= first.hasShapeOf(Internals.layout(tensors[i]));
      rank = Math.max(rank, tensors[i].rank());
    }
    double length = 1;
    for (int back = 1; !alike && back <= rank; back++) {
      long size = 0;
      for (Tensor tensor : tensors) {
        long[] shape = Internals.layout(tensor).shape();
        size = Math.max(size, back <= shape.length ? shape[shape.length - back] : 1);
      }
      length *= size;
    }
    return alike ? (double) first.length() : length;
  }

  /**
   * The bytes of the operands that are copied first, because writing {@code out} would spoil them.
   */
  private static long stagedBytes(Tensor[] tensors, Tensor out) {
    long bytes = 0;
    for (Tensor tensor : tensors) {
      boolean shares = Internals.owner(tensor).identity() == Internals.owner(out).identity();
      if (shares && crosses(Pairs.layoutOf(tensor), Pairs.layoutOf(out))) {
        bytes += bytes(tensor);
      }
    }
    return bytes;
  }

  private static boolean crosses(Layout a, Layout b) {
    return !a.isSameAs(b) && a.mayMeet(b);
  }

  private static long bytes(Tensor tensor) {
    return tensor.length() * tensor.dtype().byteSize();
  }
}

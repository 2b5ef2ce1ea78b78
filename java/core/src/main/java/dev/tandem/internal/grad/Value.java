package dev.tandem.internal.grad;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.Zeros;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An input, or a storage's contents between two writes, and the gradient that it has so far. Ops
 * read it through any layout, so this is the one rule of every view. Temporaries belong to the
 * caller's scope.
 *
 * <p>It is always real: complex elements, and their gradients, count as {@link Pairs}. So the
 * gradient of z is dL/dx + i dL/dy, as in PyTorch, and views of the parts need no rule either.
 */
final class Value {
  /** Where the elements lie. It does not overlap itself, and the gradient has its shape. */
  final Layout layout;

  final DType dtype;
  final Device device;

  /** Inside a checkpoint, the call that gave it, and as which result. */
  @Nullable Recomputation origin;

  int resultIndex;

  private final Tape tape;
  private @Nullable Tensor gradient;

  /** Whether the gradient has the strides of {@link #layout}, in a buffer from {@link #spread}. */
  private boolean spread;

  Value(Tape tape, Layout layout, DType dtype, Device device) {
    this.tape = tape;
    this.layout = layout;
    this.dtype = dtype;
    this.device = device;
  }

  static Value of(Tape tape, Tensor tensor) {
    return new Value(tape, Pairs.layoutOf(tensor), tensor.dtype().realType(), tensor.device());
  }

  /** The contents after the next write. */
  Value next() {
    return new Value(tape, layout, dtype, device);
  }

  boolean hasGradient() {
    return gradient != null;
  }

  /** Hands the gradient over, as a tensor that the caller closes. */
  @Nullable Tensor take() {
    Tensor taken = gradient;
    gradient = null;
    spread = false;
    return taken;
  }

  /** As {@link #add(Layout, Tensor)}, for a tensor of dtype {@code readAs} with that layout. */
  void add(DType readAs, Layout read, Tensor part) {
    if (readAs.isComplex()) {
      part = part.dtype() == readAs ? part : replaced(part, part.castTo(readAs));
      add(Pairs.ofBothParts(read), replaced(part, part.viewAsReal()));
    } else {
      // A real operand of a complex op can move only along the real axis.
      add(read, part.dtype().isComplex() ? replaced(part, part.real()) : part);
    }
  }

  /** A gradient that this gave, which it takes over, for a tensor of {@code dtype}. */
  static Tensor as(DType dtype, Tensor gradient) {
    return dtype.isComplex() ? replaced(gradient, Pairs.asComplex(gradient)) : gradient;
  }

  /** Adds the gradient of a read through {@code read}, and takes over {@code part}. */
  private void add(Layout read, Tensor part) {
    if (read.length() == 0) {
      part.close();
      return;
    }
    part = part.device() == device ? part : replaced(part, part.dup(device));
    if (!read.isSameAs(layout) && read.overlapsItself()) {
      int[] repeated = Strides.broadcastAxes(read);
      if (repeated.length > 0) {
        part = replaced(part, part.sum(true, repeated));
        read = new Layout(part.shape(), read.strides(), read.offset());
      }
    }
    part = part.dtype() == dtype ? part : replaced(part, part.castTo(dtype));
    if (Strides.areRearrangements(read, layout)) {
      addWhole(
          read.isSameAs(layout) ? part : replaced(part, Strides.rearrange(part, read, layout)));
      return;
    }
    if (read.overlapsItself()) {
      Layout span = Strides.span(read);
      Tensor positions = Creation.positions(part.device(), span.length());
      Index each = Index.of(Internals.view(positions, read.at(read.offset() - span.offset())));
      gradientAt(span).addAt(each, part).close();
    } else {
      gradientAt(read).addi(part).close();
    }
    part.close();
  }

  /**
   * Undoes a write through {@code written}. It returns the gradient of the new elements, which the
   * caller closes, and passes that of the others on to the contents {@code before}.
   */
  Tensor undoWrite(Layout written, @Nullable Value before) {
    if (Strides.areRearrangements(written, layout)) {
      Tensor whole = Objects.requireNonNull(take());
      return replaced(whole, Strides.rearrange(whole, layout, written));
    }
    Tensor own;
    try (Tensor part = gradientAt(written)) {
      own = part.dup();
      part.assign(0);
    }
    Tensor rest = Objects.requireNonNull(take());
    if (before != null) {
      // No op read the earlier contents after the write, so they have no gradient yet.
      before.gradient = rest;
      before.spread = true;
    } else {
      rest.close();
    }
    return own;
  }

  private void addWhole(Tensor part) {
    Tensor sum = gradient;
    if (sum == null) {
      keep(part);
    } else if (isSoleOwner(sum)) {
      sum.addi(part);
      part.close();
    } else {
      keep(isSoleOwner(part) ? part.addi(sum) : replaced(part, part.add(sum)));
    }
  }

  /** The elements of the gradient that {@code part} means, as a view to write to. */
  private Tensor gradientAt(Layout part) {
    Tensor whole = gradient;
    if (whole == null || !isSoleOwner(whole) || !(spread || isDenseAlike(whole))) {
      whole = spread(whole);
    }
    return Internals.view(whole, part.at(part.offset() - layout.offset() + whole.offset()));
  }

  private boolean isDenseAlike(Tensor whole) {
    return layout.isContiguous() && whole.isContiguous();
  }

  private Tensor spread(@Nullable Tensor earlier) {
    Layout span = Strides.span(layout);
    try (Tensor buffer = Zeros.of(dtype, device, span.length())) {
      Tensor whole = Internals.view(buffer, layout.at(layout.offset() - span.offset()));
      Tensor kept = keep(earlier == null ? whole : whole.assign(earlier));
      spread = true;
      return kept;
    }
  }

  private Tensor keep(Tensor whole) {
    Tensor kept = replaced(whole, tape.hold(whole));
    Tensor earlier = take();
    if (earlier != null) {
      earlier.close();
    }
    gradient = kept;
    return kept;
  }

  /** Whether nobody else can see a write to it. */
  static boolean isSoleOwner(Tensor tensor) {
    return Internals.owner(tensor).owners("Grad") == 1 && !Internals.layout(tensor).isReadOnly();
  }

  private static Tensor replaced(Tensor old, Tensor next) {
    old.close();
    return next;
  }
}

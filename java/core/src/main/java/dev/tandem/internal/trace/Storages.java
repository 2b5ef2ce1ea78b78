package dev.tandem.internal.trace;

import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.internal.DTypes;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.lifetime.Owner;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The slot that each storage is in a trace. Views need no record, since they share a storage. */
final class Storages {
  /** The owners that the function used and did not make. */
  final Set<Owner> captured = new LinkedHashSet<>();

  final List<Owner> constants = new ArrayList<>();

  private final Map<Long, Slot> slots = new HashMap<>();
  private final Map<Long, Fresh> fresh = new HashMap<>();
  private final List<Step> steps;

  /** New zeros that no op has taken yet. Java may still fill them, as {@code Tensors.of} does. */
  private static final class Fresh {
    final long length;
    boolean isTouched;

    Fresh(long length) {
      this.length = length;
    }
  }

  /** It adds to {@code steps} those that make the tensors which no op has made. */
  Storages(List<Step> steps) {
    this.steps = steps;
  }

  @Nullable Slot find(Owner owner) {
    return slots.get(owner.identity());
  }

  /** Gives the tensor's storage a new slot. */
  Ref add(Tensor tensor, Slot.Kind kind) {
    Slot slot = new Slot(kind, tensor.dtype(), kind == Slot.Kind.LOCAL ? tensor.length() : 0);
    slots.put(Internals.owner(tensor).identity(), slot);
    return new Ref(slot, tensor);
  }

  void capture(Owner owner) {
    if (captured.add(owner) && find(owner) == null) {
      Slot slot = new Slot(Slot.Kind.CAPTURED, DTypes.ofHandle(owner.identity()), 0);
      slot.owner = owner;
      slots.put(owner.identity(), slot);
    }
  }

  void addZeros(Tensor zeros) {
    fresh.put(Internals.owner(zeros).identity(), new Fresh(zeros.length()));
  }

  /** Whether Java may get at the elements, which it then counts as having written. */
  boolean touch(Owner owner) {
    Fresh zeros = fresh.get(owner.identity());
    if (zeros != null) {
      zeros.isTouched = true;
    }
    return zeros != null;
  }

  /** Null if the function got the storage in a way that a replay cannot repeat. */
  @Nullable Ref of(Tensor tensor) {
    Owner owner = Internals.owner(tensor);
    Fresh zeros = fresh.remove(owner.identity());
    if (zeros != null) {
      Layout vector = Layout.dense(new long[] {zeros.length}, Order.C);
      Ref whole = add(Internals.tensor(owner, vector, tensor.device(), false), Slot.Kind.LOCAL);
      Call call =
          zeros.isTouched
              ? Call.of(Ops.COPY)
              : Call.of(Ops.FULL).on(tensor.device()).ints(whole.slot().dtype.code(), zeros.length);
      Object[] source = {zeros.isTouched ? constantOf(whole.model()) : (Object) 0L};
      steps.add(new Step(call, source, new Ref[] {whole}, 0, false, steps.size()));
    }
    Slot slot = find(owner);
    if (slot == null) {
      return null;
    }
    slot.hasPairs |= tensor.dtype().isComplex();
    return new Ref(slot, tensor);
  }

  private Ref constantOf(Tensor vector) {
    Layout layout = Internals.layout(vector);
    Tensor onHost = Internals.tensor(Internals.owner(vector), layout, Device.cpu(), false);
    try (Tensor copy = Call.of(Ops.COPY).input(onHost).runUnrecorded()) {
      Slot slot = new Slot(Slot.Kind.CONSTANT, vector.dtype(), 0);
      Owner owner = Internals.owner(copy).share(Trace.USE, null);
      constants.add(owner);
      slot.owner = owner;
      return new Ref(slot, Internals.tensor(owner, layout, vector.device(), false));
    }
  }
}

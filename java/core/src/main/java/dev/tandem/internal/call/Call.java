package dev.tandem.internal.call;

import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Cancellation;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.lifetime.Handles;
import dev.tandem.internal.lifetime.Region;
import dev.tandem.internal.lifetime.Scopes;
import dev.tandem.internal.profile.Span;
import dev.tandem.internal.trace.Trace;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One op with its operands and arguments. It finds or prepares its {@link PreparedCall}, and then
 * crosses JNI once. An operand is a tensor, or a {@link Double} or {@link Long} as a weak number.
 */
public final class Call {
  private static final int MOST_PACKED = 4;
  private static final int PACKED_BITS = 12;
  private static final long[] NONE = {};
  private static final Tensor[] NO_TENSORS = {};
  private static final String SIZED_BY_VALUES =
      "finds the shape of a result from values, as a mask, nonzero and unique do, and a later call"
          + " could need another; keep the shape with where, or do this outside the function";

  private static @Nullable Consumer<String> observer;

  final Op op;
  long flags;
  int inputCount;
  long[] ints = NONE;
  long[] floats = NONE;

  // Most ops have few inputs, which then need no array.
  @Nullable Object first;
  @Nullable Object second;
  @Nullable Object third;
  private @Nullable List<Object> later;

  private int intermediates;

  private Call(Op op) {
    this.op = op;
  }

  public static Call of(Op op) {
    return new Call(op);
  }

  /** Tells {@code names} of each op that runs from now on, so tests can see what they reach. */
  public static void observe(@Nullable Consumer<String> names) {
    observer = names;
  }

  public Call input(Tensor tensor) {
    return add(Objects.requireNonNull(tensor, "a tensor is null"));
  }

  /** A weak number. */
  public Call input(double number) {
    return add(number);
  }

  /** A weak number. */
  public Call input(long number) {
    return add(number);
  }

  public Call operand(Object operand) {
    return add(Objects.requireNonNull(operand, "an operand is null"));
  }

  private Call add(Object input) {
    switch (inputCount++) {
      case 0 -> first = input;
      case 1 -> second = input;
      case 2 -> third = input;
      default -> {
        later = later == null ? new ArrayList<>() : later;
        later.add(input);
      }
    }
    return this;
  }

  @SuppressWarnings("NullAway") // Those below the count are set.
  public Object inputAt(int index) {
    return index == 0 ? first : index == 1 ? second : index == 2 ? third : later.get(index - 3);
  }

  /**
   * Its arguments, exactly, in the low 48 bits. It is negative unless they are a few small
   * integers, and the call has at most so many inputs and names no device.
   */
  long packedArguments(int inputs) {
    if (inputCount > inputs
        || floats.length != 0
        || ints.length > MOST_PACKED
        || flags >> Abi.Frame.DEVICE_SHIFT != 0) {
      return -1;
    }
    long packed = 0;
    for (long value : ints) {
      // No field is 0, so their number shows.
      long field = value + (1 << (PACKED_BITS - 1));
      if (field <= 0 || field >= 1 << PACKED_BITS) {
        return -1;
      }
      packed = packed << PACKED_BITS | field;
    }
    return packed;
  }

  /** Of its arguments, and its inputs from the third on. */
  long hashOfTheRest() {
    long hash = 0;
    for (int i = 2; i < inputCount; i++) {
      hash = OperandKey.mix(hash, OperandKey.of(inputAt(i)));
    }
    for (long value : ints) {
      hash = OperandKey.mix(hash + 1, value);
    }
    for (long value : floats) {
      hash = OperandKey.mix(hash + 1, value);
    }
    return OperandKey.mix(hash ^ hash >>> Integer.SIZE, 0) >>> Short.SIZE;
  }

  /** Appends integer arguments. */
  public Call ints(long... values) {
    ints = ints.length == 0 ? values : joined(ints, values);
    return this;
  }

  /** Appends integer arguments. */
  public Call ints(int... values) {
    return ints(Layout.widen(values));
  }

  /** Appends an integer argument. */
  public Call ints(long value) {
    return ints(new long[] {value});
  }

  /** Appends two integer arguments. */
  public Call ints(long value, long next) {
    return ints(new long[] {value, next});
  }

  /** Appends an integer argument, and then some axes. */
  public Call ints(long value, int[] axes) {
    long[] values = new long[1 + axes.length];
    values[0] = value;
    for (int i = 0; i < axes.length; i++) {
      values[1 + i] = axes[i];
    }
    return ints(values);
  }

  /** Appends floating-point arguments. */
  public Call floats(double... values) {
    long[] bits = values.length == 0 ? NONE : new long[values.length];
    for (int i = 0; i < bits.length; i++) {
      bits[i] = Double.doubleToRawLongBits(values[i]);
    }
    floats = floats.length == 0 ? bits : joined(floats, bits);
    return this;
  }

  private static long[] joined(long[] head, long[] tail) {
    long[] both = Arrays.copyOf(head, head.length + tail.length);
    System.arraycopy(tail, 0, both, head.length, tail.length);
    return both;
  }

  public Call flags(long set) {
    flags = set;
    return this;
  }

  /** Has it run on {@code device}, unless an operand is on one. It comes after any flags. */
  public Call on(Device device) {
    flags |= (device.id() + 1L) << Abi.Frame.DEVICE_SHIFT;
    return this;
  }

  /** The op's one result. */
  public Tensor run() {
    Recorder recorder = Recorder.current();
    return recorder != null && isMarked() ? recorder.run(copy(), NO_TENSORS)[0] : runUnrecorded();
  }

  public Tensor runUnrecorded() {
    Trace trace = Trace.current();
    if (trace != null) {
      return trace.run(copy(), NO_TENSORS)[0];
    }
    PreparedCall prepared = PreparedCall.of(this, null);
    if (!prepared.fitsRegisters) {
      return runAll(prepared, NO_TENSORS)[0];
    }
    Region region = scopeFor(prepared, false);
    return prepared.result(0, cross(prepared, third, region), region);
  }

  /** The one element of the op's result, which has rank 0. No tensor is made for it. */
  public long runToLong() {
    if (Trace.current() != null) {
      Trace.refuse(op.name(), SIZED_BY_VALUES);
    }
    flags |= Abi.Frame.BY_VALUE;
    PreparedCall prepared = PreparedCall.of(this, null);
    return cross(prepared, third, scopeFor(prepared, false));
  }

  /** Writes the op's one result to {@code out}, and returns that. */
  public Tensor into(Tensor out) {
    Bulk.requireWritableLayout(op.name(), Objects.requireNonNull(out, "the output is null"));
    Recorder recorder = Recorder.current();
    if (recorder != null && (isMarked() || isMarked(out))) {
      recorder.run(copy(), new Tensor[] {out});
      return out;
    }
    Trace trace = Trace.current();
    if (trace != null) {
      trace.run(copy(), new Tensor[] {out});
      return out;
    }
    Internals.owner(out).noteWrite();
    PreparedCall prepared = PreparedCall.of(this, out);
    if (prepared.fitsRegisters) {
      cross(prepared, out, scopeFor(prepared, true));
    } else {
      runAll(prepared, new Tensor[] {out});
    }
    return out;
  }

  public Tensor[] runAll() {
    return runWith(NO_TENSORS);
  }

  /** Writes the first results to {@code outputs}, and returns the others. */
  public Tensor[] runWith(Tensor... outputs) {
    for (Tensor output : outputs) {
      Bulk.requireWritableLayout(op.name(), output);
    }
    Recorder recorder = Recorder.current();
    return recorder == null ? runUnrecorded(outputs) : recorder.run(this, outputs);
  }

  /** As {@link #runWith}, for outputs whose layouts are writable. */
  public Tensor[] runUnrecorded(Tensor[] outputs) {
    Trace trace = Trace.current();
    if (trace != null) {
      return trace.run(this, outputs);
    }
    for (Tensor output : outputs) {
      Internals.owner(output).noteWrite();
    }
    PreparedCall prepared = PreparedCall.ofAll(this, outputs);
    if (!prepared.fitsRegisters) {
      return runAll(prepared, outputs);
    }
    Region region = scopeFor(prepared, outputs.length > 0);
    long handle = cross(prepared, outputs.length == 0 ? third : outputs[0], region);
    return outputs.length == 0 ? new Tensor[] {prepared.result(0, handle, region)} : NO_TENSORS;
  }

  public Op op() {
    return op;
  }

  public int inputCount() {
    return inputCount;
  }

  /** Its op and arguments, with no inputs. It shares no array with whoever gave the arguments. */
  public Call withoutInputs() {
    Call bare = new Call(op).flags(flags);
    bare.ints = ints.length == 0 ? NONE : ints.clone();
    bare.floats = floats;
    return bare;
  }

  public long[] integerArguments() {
    return ints;
  }

  public double[] floatArguments() {
    double[] values = new double[floats.length];
    Arrays.setAll(values, i -> Double.longBitsToDouble(floats[i]));
    return values;
  }

  public boolean hasFlag(long flag) {
    return (flags & flag) != 0;
  }

  /** Whether a gradient tape may know of an input. */
  private boolean isMarked() {
    return later != null || isMarked(first) || isMarked(second) || isMarked(third);
  }

  private static boolean isMarked(@Nullable Object operand) {
    return operand instanceof Tensor tensor && Internals.owner(tensor).marks() != null;
  }

  /** A recorder gets this, so that the compiler can still keep the call itself off the heap. */
  private Call copy() {
    Call copy = withoutInputs();
    copy.inputCount = inputCount;
    copy.first = first;
    copy.second = second;
    copy.third = third;
    copy.later = later;
    return copy;
  }

  /** Hands the signature to a native function that describes the call, and does not run it. */
  public <R> R inspect(Function<long[], R> describe) {
    checkOpen(NO_TENSORS);
    return describe.apply(Signature.of(this, NO_TENSORS));
  }

  /** What the backend would prepare it from. Its tensors may be closed. */
  public long[] signature(Tensor[] outputs) {
    return Signature.of(this, outputs);
  }

  /** How many of the tensors that the run returned, counted from the end, are intermediates. */
  public int intermediates() {
    return intermediates;
  }

  /** A closed operand explains more than any other fault of a call. */
  public void checkOpen(Tensor[] outputs) {
    for (int i = 0; i < inputCount + outputs.length; i++) {
      if (operandAt(i, outputs) instanceof Tensor tensor) {
        Internals.owner(tensor).checkOpen(op.name());
      }
    }
  }

  /**
   * A deadline refuses no write that it could not end, so it cannot fall between two that belong
   * together. Nor does it refuse a copy, which such a write may take.
   */
  private @Nullable Region scopeFor(PreparedCall prepared, boolean writes) {
    Region region = Scopes.innermost();
    if (Region.deadlineOf(region) != null
        && (!writes || prepared.canEndInWrite)
        && !op.equals(Ops.COPY)) {
      Cancellation.checkDeadline(region, op.name());
    }
    return region;
  }

  private long cross(PreparedCall prepared, @Nullable Object last, @Nullable Region region) {
    return cross(prepared, first, second, last, null, region);
  }

  @SuppressWarnings("NullAway") // The generated declaration cannot say that the array may be null.
  private long cross(
      PreparedCall prepared,
      @Nullable Object head,
      @Nullable Object middle,
      @Nullable Object last,
      long @Nullable [] more,
      @Nullable Region region) {
    Span span = Span.begin(prepared.device);
    long result =
        NativeOps.runCall(
            prepared.id,
            prepared.signature,
            more,
            handle(head),
            word(head),
            handle(middle),
            word(middle),
            handle(last),
            word(last),
            Region.policyOf(region));
    Reference.reachabilityFence(head);
    Reference.reachabilityFence(middle);
    Reference.reachabilityFence(last);
    if (span != null) {
      span.end(() -> prepared.site(result, more));
    }
    announce();
    return result;
  }

  private Tensor[] runAll(PreparedCall prepared, Tensor[] outputs) {
    Region region = scopeFor(prepared, outputs.length > 0);
    // Made first, so that a full heap cannot strand the results.
    Tensor[] results = new Tensor[prepared.results()];
    long[] more = laterOperands(outputs, results.length);
    long firstResult =
        cross(
            prepared,
            operandAt(0, outputs),
            operandAt(1, outputs),
            operandAt(2, outputs),
            more,
            region);
    Reference.reachabilityFence(this);
    Reference.reachabilityFence(outputs);
    int owned = 0;
    try {
      while (owned < results.length) {
        int index = owned++;
        results[index] = prepared.result(index, index == 0 ? firstResult : more[index - 1], region);
      }
    } catch (OutOfMemoryError e) {
      for (; owned < results.length; owned++) {
        Handles.release(more[owned - 1]);
      }
      throw e;
    }
    intermediates = prepared.intermediates;
    return results;
  }

  /** An input, or after those an output that is given, or else null. */
  private @Nullable Object operandAt(int index, Tensor[] outputs) {
    if (index < inputCount) {
      return inputAt(index);
    }
    return index - inputCount < outputs.length ? outputs[index - inputCount] : null;
  }

  /** Those that are no arguments of the native call, with room for the results but the first. */
  private long[] laterOperands(Tensor[] outputs, int results) {
    int count = Math.max(inputCount + outputs.length - Abi.Frame.DIRECT_OPERANDS, 0);
    long[] words = new long[Math.max(2 * count, results - 1)];
    for (int i = 0; i < count; i++) {
      Object operand = operandAt(Abi.Frame.DIRECT_OPERANDS + i, outputs);
      words[2 * i] = handle(operand);
      words[2 * i + 1] = word(operand);
    }
    return words;
  }

  /** A tensor's handle, a number's tag, or 0 for none. */
  private long handle(@Nullable Object operand) {
    if (operand instanceof Tensor tensor) {
      return Internals.owner(tensor).handle(op.name());
    }
    return operand == null ? 0 : Signature.tag(operand);
  }

  /** A tensor's offset, or a number's bits. */
  private static long word(@Nullable Object operand) {
    if (operand instanceof Tensor tensor) {
      return tensor.offset();
    }
    return operand == null ? 0 : Signature.bits(operand);
  }

  private void announce() {
    Consumer<String> names = observer;
    if (names != null) {
      names.accept(op.name());
    }
  }
}

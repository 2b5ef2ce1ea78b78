package dev.tandem.internal;

import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.Tensor;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One op with its operands, which crosses JNI once, as the frame that Rust's {@code frame} reads.
 */
public final class Call {
  public static final int PLAIN_KERNELS = 1;
  public static final int TRAINING = 2;
  public static final int ANY_OUTPUT_SHAPE = 4;

  static final long LONG_TAG = -2;
  static final long DOUBLE_TAG = -3;
  private static final int F_ORDER = 1;
  private static final int INTERMEDIATE = 2;

  private static final long[] NONE = {};
  private static final Tensor[] NO_TENSORS = {};

  private static @Nullable Consumer<String> observer;

  private final Op op;
  private int flags;
  private Object[] inputs = new Object[3];
  private int inputCount;
  private long[] ints = NONE;
  private long[] floats = NONE;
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

  static void announce(Op op) {
    Consumer<String> names = observer;
    if (names != null) {
      names.accept(op.name());
    }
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

  /** A tensor, or a {@link Double} or {@link Long} as a weak number. */
  public Call operand(Object operand) {
    return add(Objects.requireNonNull(operand, "an operand is null"));
  }

  private Call add(Object input) {
    if (inputCount == inputs.length) {
      inputs = Arrays.copyOf(inputs, 2 * inputCount);
    }
    inputs[inputCount++] = input;
    return this;
  }

  /** Appends integer arguments. */
  public Call ints(long... values) {
    ints = Arrays.copyOf(ints, ints.length + values.length);
    System.arraycopy(values, 0, ints, ints.length - values.length, values.length);
    return this;
  }

  /** Appends integer arguments. */
  public Call ints(int... values) {
    return ints(Layout.widen(values));
  }

  /** Appends floating-point arguments. */
  public Call floats(double... values) {
    int start = floats.length;
    floats = Arrays.copyOf(floats, start + values.length);
    for (int i = 0; i < values.length; i++) {
      floats[start + i] = Double.doubleToRawLongBits(values[i]);
    }
    return this;
  }

  public Call flags(int set) {
    flags = set;
    return this;
  }

  /** The op's one result. */
  public Tensor run() {
    return runAll()[0];
  }

  public Tensor[] runAll() {
    return runWith(NO_TENSORS);
  }

  /** Writes the op's one result to {@code out}, and returns that. */
  public Tensor into(Tensor out) {
    runWith(Objects.requireNonNull(out, "the output is null"));
    return out;
  }

  /** Writes the first results to {@code outputs}, and returns the others. */
  public Tensor[] runWith(Tensor... outputs) {
    Region region = Scopes.innermost();
    long[] results = NativeOps.execOp(frame(outputs, Region.policyOf(region)));
    Reference.reachabilityFence(inputs);
    Reference.reachabilityFence(outputs);
    announce(op);
    return results == null ? NO_TENSORS : tensors(results, region);
  }

  /** Hands the frame to a native function that describes the call, and does not run it. */
  public <R> R inspect(Function<long[], R> describe) {
    R description = describe.apply(frame(NO_TENSORS, 0));
    Reference.reachabilityFence(inputs);
    return description;
  }

  /** How many of the tensors that the run returned, counted from the end, are intermediates. */
  public int intermediates() {
    return intermediates;
  }

  private long[] frame(Tensor[] outputs, long policy) {
    int size = 7 + ints.length + floats.length;
    for (int i = 0; i < inputCount; i++) {
      size += inputs[i] instanceof Tensor tensor ? 2 + Internals.layout(tensor).words() : 2;
    }
    for (Tensor output : outputs) {
      Bulk.checkWritable(op.name(), Internals.layout(output));
      size += 2 + Internals.layout(output).words();
    }
    long[] frame = new long[size];
    frame[0] = op.id();
    frame[1] = flags;
    frame[2] = policy;
    frame[3] = inputCount;
    int at = 4;
    for (int i = 0; i < inputCount; i++) {
      if (inputs[i] instanceof Tensor tensor) {
        at = put(frame, at, tensor);
      } else if (inputs[i] instanceof Double number) {
        frame[at++] = DOUBLE_TAG;
        frame[at++] = Double.doubleToRawLongBits(number);
      } else {
        frame[at++] = LONG_TAG;
        frame[at++] = (Long) inputs[i];
      }
    }
    frame[at++] = outputs.length;
    for (Tensor output : outputs) {
      at = put(frame, at, output);
    }
    put(frame, put(frame, at, ints), floats);
    return frame;
  }

  private int put(long[] frame, int at, Tensor tensor) {
    frame[at] = tensor.device().id();
    frame[at + 1] = Internals.owner(tensor).handle(op.name());
    return Internals.layout(tensor).writeTo(frame, at + 2);
  }

  private static int put(long[] frame, int at, long[] values) {
    frame[at] = values.length;
    System.arraycopy(values, 0, frame, at + 1, values.length);
    return at + 1 + values.length;
  }

  private Tensor[] tensors(long[] results, @Nullable Region region) {
    int unowned = 1;
    try {
      Device device = Device.byId((int) results[0]);
      List<Tensor> tensors = new ArrayList<>(2);
      while (unowned < results.length) {
        int at = unowned;
        unowned = after(results, at);
        Owner owner = Owner.of(results[at], region);
        long facts = results[at + 1];
        long[] shape = Arrays.copyOfRange(results, at + 3, unowned);
        Layout layout = Layout.dense(shape, (facts & F_ORDER) == 0 ? Order.C : Order.F);
        tensors.add(Internals.tensor(owner, layout, device, false));
        intermediates += (facts & INTERMEDIATE) == 0 ? 0 : 1;
      }
      return tensors.toArray(NO_TENSORS);
    } catch (OutOfMemoryError e) {
      for (; unowned < results.length; unowned = after(results, unowned)) {
        Handles.release(results[unowned]);
      }
      throw e;
    }
  }

  /** A result is its handle, its facts, its rank and its shape. */
  private static int after(long[] results, int at) {
    return at + 3 + (int) results[at + 2];
  }
}

package dev.tandem.internal.call;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.DTypes;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.profile.Site;
import java.util.Arrays;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * What a call is prepared from, as the words that Rust's {@code signature} reads: everything but
 * the operands' handles and offsets. A number's value is written, and is no part of a comparison.
 */
public final class Signature {
  private static final int DIFFERS = -1;

  private Signature() {}

  static long[] of(Call call, Tensor[] outputs) {
    int size = 6 + call.ints.length + call.floats.length;
    for (int i = 0; i < call.inputCount; i++) {
      size += size(call.inputAt(i));
    }
    for (Tensor output : outputs) {
      size += size(output);
    }
    long[] words = new long[size];
    words[0] = call.op.id();
    words[1] = call.flags;
    words[2] = call.inputCount;
    int at = 3;
    for (int i = 0; i < call.inputCount; i++) {
      at = put(words, at, call.inputAt(i));
    }
    words[at++] = outputs.length;
    for (Tensor output : outputs) {
      at = put(words, at, output);
    }
    putCounted(words, putCounted(words, at, call.ints), call.floats);
    return words;
  }

  /** Whether {@code words} is the signature of the call, with at most one output given. */
  static boolean describes(long[] words, Call call, @Nullable Tensor out) {
    if (words[0] != call.op.id() || words[1] != call.flags || words[2] != call.inputCount) {
      return false;
    }
    int at = 3;
    for (int i = 0; i < call.inputCount; i++) {
      at = match(words, at, call.inputAt(i));
      if (at == DIFFERS) {
        return false;
      }
    }
    if (words[at++] != (out == null ? 0 : 1)) {
      return false;
    }
    at = out == null ? at : match(words, at, out);
    return at != DIFFERS && hasArguments(words, at, call);
  }

  /**
   * Whether {@code words} has the call's flags and inputs' count, and its arguments from {@code at}
   * on.
   */
  static boolean hasArguments(long[] words, int at, Call call) {
    boolean alike = words[1] == call.flags && words[2] == call.inputCount;
    int floats = alike ? matchCounted(words, at, call.ints) : DIFFERS;
    return floats != DIFFERS && matchCounted(words, floats, call.floats) != DIFFERS;
  }

  /** The tensors among its inputs and its given outputs. */
  public static Site.Builder describe(long[] words) {
    Site.Builder site = new Site.Builder();
    readOperands(words, readOperands(words, 2, site::input), site::result);
    return site;
  }

  /** Shows {@code tensors} those of the counted operands at {@code at}, and gives their end. */
  private static int readOperands(long[] words, int at, BiConsumer<DType, Layout> tensors) {
    for (long left = words[at++]; left > 0; left--) {
      if (words[at] == Abi.Frame.DOUBLE_TAG || words[at] == Abi.Frame.LONG_TAG) {
        at += 2;
        continue;
      }
      int rank = (int) words[at + 2];
      long[] shape = Arrays.copyOfRange(words, at + 3, at + 3 + rank);
      long[] strides = Arrays.copyOfRange(words, at + 3 + rank, at + 3 + 2 * rank);
      tensors.accept(DTypes.ofCode((int) words[at + 1]), new Layout(shape, strides, 0));
      at += 3 + 2 * rank;
    }
    return at;
  }

  public static long tag(Object number) {
    return number instanceof Double ? Abi.Frame.DOUBLE_TAG : Abi.Frame.LONG_TAG;
  }

  static long bits(Object number) {
    return number instanceof Double value
        ? Double.doubleToRawLongBits(value)
        : ((Number) number).longValue();
  }

  private static int size(Object operand) {
    return operand instanceof Tensor tensor ? 3 + 2 * tensor.rank() : 2;
  }

  private static int put(long[] words, int at, Object operand) {
    if (!(operand instanceof Tensor tensor)) {
      words[at] = tag(operand);
      words[at + 1] = bits(operand);
      return at + 2;
    }
    Layout layout = Internals.layout(tensor);
    words[at] = tensor.device().id();
    words[at + 1] = Internals.dtypeCode(tensor);
    int strides = putCounted(words, at + 2, layout.shape());
    System.arraycopy(layout.strides(), 0, words, strides, layout.rank());
    return strides + layout.rank();
  }

  /** The position after the operand, or {@link #DIFFERS}. */
  private static int match(long[] words, int at, Object operand) {
    if (!(operand instanceof Tensor tensor)) {
      return words[at] == tag(operand) ? at + 2 : DIFFERS;
    }
    Layout layout = Internals.layout(tensor);
    long[] shape = layout.shape();
    long[] strides = layout.strides();
    int rank = shape.length;
    if (words[at] != tensor.device().id()
        || words[at + 1] != Internals.dtypeCode(tensor)
        || words[at + 2] != rank) {
      return DIFFERS;
    }
    for (int axis = 0; axis < rank; axis++) {
      if (words[at + 3 + axis] != shape[axis] || words[at + 3 + rank + axis] != strides[axis]) {
        return DIFFERS;
      }
    }
    return at + 3 + 2 * rank;
  }

  private static int putCounted(long[] words, int at, long[] values) {
    words[at] = values.length;
    System.arraycopy(values, 0, words, at + 1, values.length);
    return at + 1 + values.length;
  }

  private static int matchCounted(long[] words, int at, long[] values) {
    if (words[at] != values.length) {
      return DIFFERS;
    }
    for (int i = 0; i < values.length; i++) {
      if (words[at + 1 + i] != values[i]) {
        return DIFFERS;
      }
    }
    return at + 1 + values.length;
  }
}

package dev.tandem.internal.call;

import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.DTypes;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.Op;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.lifetime.Region;
import dev.tandem.internal.profile.Site;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A call that the backend has checked, and the layouts of its results. It owns nothing native: the
 * backend caches its side by the id, and prepares that again from the signature if it has to.
 */
final class PreparedCall {
  private static final int SET_BITS = 10;
  private static final int HAS_OUTPUT = 1;

  /** The call has arguments or operands that the keys do not hold. */
  private static final int HAS_MORE = 2;

  /** A head has those two bits, the op's id, four bits of flags, and then the arguments. */
  private static final int FLAGS_SHIFT = 12;

  private static final Tensor[] NO_TENSORS = {};

  /** Two to a set, the newer first. Races are harmless, since all that a call needs is final. */
  private static final @Nullable PreparedCall[] CACHE = new PreparedCall[2 << SET_BITS];

  final long id;
  final long[] signature;

  /** Whether it has three operands at most, and either one given output or one new result. */
  final boolean fitsRegisters;

  /** Whether it can be ended while it writes given outputs, as a product can. */
  final boolean canEndInWrite;

  /** How many results, counted from the end, are intermediates. */
  final int intermediates;

  /** Where the signature's operands end. */
  private final int argumentsAt;

  final Device device;
  private final Layout[] results;

  /** Made when a profile first sees it. Races give equal ones. */
  private @Nullable Site site;

  // What tells most calls apart without a look at the signature.
  private final long head;
  private final long first;
  private final long second;
  private final long third;

  private PreparedCall(
      Call call, Tensor[] outputs, long head, long first, long second, long third) {
    this.head = head;
    this.first = first;
    this.second = second;
    this.third = third;
    signature = Signature.of(call, outputs);
    argumentsAt = signature.length - 2 - call.ints.length - call.floats.length;
    long[] answer;
    try {
      answer = NativeOps.prepareCall(signature);
    } catch (RuntimeException e) {
      call.checkOpen(outputs);
      throw e;
    }
    id = answer[0];
    device = Device.byId((int) answer[1]);
    canEndInWrite = answer[2] != 0;
    results = new Layout[(int) answer[3]];
    int kept = 0;
    for (int i = 0, at = 4; i < results.length; i++) {
      long facts = answer[at];
      int end = at + 2 + (int) answer[at + 1];
      long[] shape = Arrays.copyOfRange(answer, at + 2, end);
      results[i] = Layout.dense(shape, (facts & Abi.Frame.F_ORDER) == 0 ? Order.C : Order.F);
      kept += (facts & Abi.Frame.INTERMEDIATE) == 0 ? 0 : 1;
      at = end;
    }
    intermediates = kept;
    fitsRegisters =
        call.inputCount + outputs.length <= Abi.Frame.DIRECT_OPERANDS
            && outputs.length + results.length == 1;
  }

  static PreparedCall of(Call call, @Nullable Tensor out) {
    long first = OperandKey.of(call.first);
    long second = OperandKey.of(call.second);
    long third = OperandKey.of(out == null ? call.third : out);
    long head =
        call.flags << FLAGS_SHIFT | (long) call.op.id() << 2 | (out == null ? 0 : HAS_OUTPUT);
    long packed = call.packedArguments(out == null ? 3 : 2);
    head |= packed >= 0 ? packed << Short.SIZE : HAS_MORE | call.hashOfTheRest() << Short.SIZE;
    int set = setOf(head, first, second, third);
    for (int slot = set; slot < set + 2; slot++) {
      PreparedCall found = CACHE[slot];
      if (found != null
          && ((found.head ^ head)
                  | (found.first ^ first)
                  | (found.second ^ second)
                  | (found.third ^ third))
              == 0
          && (((head & HAS_MORE) == 0 && (first | second | third) >= 0)
              || found.describes(call, out))) {
        return found;
      }
    }
    return add(call, out, head, first, second, third);
  }

  /** For a call that has its head and its keys. */
  private boolean describes(Call call, @Nullable Tensor out) {
    boolean keysSuffice = (first | second | third) >= 0 && call.inputCount <= (out == null ? 3 : 2);
    return keysSuffice
        ? Signature.hasArguments(signature, argumentsAt, call)
        : Signature.describes(signature, call, out);
  }

  static PreparedCall ofAll(Call call, Tensor[] outputs) {
    if (outputs.length <= 1) {
      return of(call, outputs.length == 0 ? null : outputs[0]);
    }
    // Such a call does enough to pay for writing its signature out.
    long[] signature = Signature.of(call, outputs);
    long head = (long) Arrays.hashCode(signature) << Short.SIZE | HAS_MORE | HAS_OUTPUT;
    int set = setOf(head, 0, 0, 0);
    for (int slot = set; slot < set + 2; slot++) {
      PreparedCall found = CACHE[slot];
      if (found != null && Arrays.equals(found.signature, signature)) {
        return found;
      }
    }
    PreparedCall prepared = new PreparedCall(call, outputs, head, 0, 0, 0);
    if (signature.length <= Abi.Frame.LONGEST_CACHED_UPDATE) {
      CACHE[set + 1] = CACHE[set];
      CACHE[set] = prepared;
    }
    return prepared;
  }

  private static int setOf(long head, long first, long second, long third) {
    long hash = OperandKey.mix(head + 3 * first + 11 * second + 29 * third, 0);
    return 2 * (int) (hash >>> (Long.SIZE - SET_BITS));
  }

  private static PreparedCall add(
      Call call, @Nullable Tensor out, long head, long first, long second, long third) {
    Tensor[] outputs = out == null ? NO_TENSORS : new Tensor[] {out};
    PreparedCall prepared = new PreparedCall(call, outputs, head, first, second, third);
    if (prepared.signature.length <= Abi.Frame.LONGEST_CACHED_SIGNATURE) {
      int set = setOf(head, first, second, third);
      CACHE[set + 1] = CACHE[set];
      CACHE[set] = prepared;
    }
    return prepared;
  }

  int results() {
    return results.length;
  }

  /** Describes it for a profile, given what a run has returned. */
  Site site(long firstResult, long @Nullable [] later) {
    Site known = site;
    if (known == null) {
      Site.Builder builder = Signature.describe(signature);
      for (int i = 0; i < results.length && (signature[1] & Abi.Frame.BY_VALUE) == 0; i++) {
        builder.result(
            DTypes.ofHandle(later == null || i == 0 ? firstResult : later[i - 1]), results[i]);
      }
      known = builder.build(Op.byId((int) signature[0]).name(), device);
      site = known;
    }
    return known;
  }

  /** Takes charge of the handle of a result. */
  Tensor result(int index, long handle, @Nullable Region region) {
    return Internals.tensor(Owner.of(handle, region), results[index], device, false);
  }
}

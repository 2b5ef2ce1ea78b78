package dev.tandem.internal.trace;

import dev.tandem.Tensor;
import dev.tandem.internal.call.Call;
import java.util.ArrayList;
import java.util.List;

/** One call of a trace. */
final class Step {
  /** Its op and arguments. */
  final Call call;

  /** Each is a {@link Ref} or a number. */
  final Object[] inputs;

  final Ref[] outputs;

  /** How many of the outputs the call is given. The others are its new results. */
  final int given;

  /** Whether it makes the slots of the given outputs too, since it writes all of them. */
  final boolean replaces;

  /** How many steps the function had run before it. */
  final int position;

  Step(Call call, Object[] inputs, Ref[] outputs, int given, boolean replaces, int position) {
    this.call = call;
    this.inputs = inputs;
    this.outputs = outputs;
    this.given = given;
    this.replaces = replaces;
    this.position = position;
  }

  /** One of {@code Abi.Role}. */
  int role() {
    return call.op().role();
  }

  /** Whether output number {@code index} is in a slot that an earlier step or the caller made. */
  boolean updates(int index) {
    return index < given && !replaces;
  }

  List<Ref> reads() {
    List<Ref> reads = new ArrayList<>(inputs.length);
    for (Object input : inputs) {
      if (input instanceof Ref ref) {
        reads.add(ref);
      }
    }
    return reads;
  }

  boolean hasComplex() {
    boolean found = outputs[0].model().dtype().isComplex();
    for (Ref read : reads()) {
      found |= read.model().dtype().isComplex();
    }
    return found;
  }

  boolean isFed() {
    for (Object input : inputs) {
      if (input instanceof FedNumber) {
        return true;
      }
    }
    return false;
  }

  /** The call with its inputs' models, to be described and not run. */
  Call withModels() {
    Call whole = call.withoutInputs();
    for (Object input : inputs) {
      whole.operand(input instanceof Ref ref ? ref.model() : input);
    }
    return whole;
  }

  long[] signature() {
    Tensor[] models = new Tensor[given];
    for (int i = 0; i < given; i++) {
      models[i] = outputs[i].model();
    }
    return withModels().signature(models);
  }
}

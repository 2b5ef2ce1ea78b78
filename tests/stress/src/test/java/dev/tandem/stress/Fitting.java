package dev.tandem.stress;

import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.nn.Layer;
import dev.tandem.signal.Signal;
import dev.tandem.train.Batch;
import dev.tandem.train.Batches;
import dev.tandem.train.Optimizer;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/** Arguments that chance would next to never get right. */
final class Fitting {
  private Fitting() {}

  /** One that suits this very receiver, or null to leave it to chance. */
  static Object argument(Object receiver, Type type, Dice dice) {
    if (receiver instanceof Optimizer optimizer && type == Gradients.class && !dice.oneIn(4)) {
      List<Tensor> inputs = optimizer.parameters();
      return Grad.of(inputs, () -> inputs.get(0).square().sum());
    }
    boolean isMap = type instanceof ParameterizedType generic && generic.getRawType() == Map.class;
    return receiver instanceof Layer layer && isMap && !dice.oneIn(4) ? layer.state() : null;
  }

  static Tensor sections(Device device) {
    try (Scope scope = Scope.open()) {
      return Signal.butter(3, 0.25).sos().dup(device).keep();
    }
  }

  static Batch batch(Batches batches) {
    Iterator<Batch> each = batches.iterator();
    if (!each.hasNext()) {
      throw new Program.Unavailable();
    }
    return each.next();
  }
}

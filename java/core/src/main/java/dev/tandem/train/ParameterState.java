package dev.tandem.train;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.memory.MemorySpace;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What an optimizer keeps for one parameter. Its tensors start in the current scope. */
final class ParameterState {
  final Tensor parameter;

  /** As the native op takes it: a row for each moment, and one for any master weights. */
  final Tensor rows;

  /** A view of each row, in the parameter's shape. */
  final Map<String, Tensor> named = new LinkedHashMap<>();

  double rate;
  double weightDecay;

  /** The steps in which it had a gradient. */
  long steps;

  ParameterState(Rule rule, Tensor parameter, double rate) {
    this.parameter = parameter;
    this.rate = rate;
    weightDecay = rule.weightDecay;
    DType dtype = parameter.dtype() == DType.FLOAT64 ? DType.FLOAT64 : DType.FLOAT32;
    List<String> names = new ArrayList<>(rule.moments);
    boolean hasMaster = dtype != parameter.dtype();
    if (hasMaster) {
      names.add("master");
    }
    long[] shape = {names.size(), parameter.length()};
    rows =
        parameter.device().equals(Device.cpu())
            ? Tensors.zeros(dtype, shape)
            : Tensors.zeros(MemorySpace.device(parameter.device()), dtype, shape);
    Layout layout = Layout.dense(parameter.shape(), Order.C);
    for (int row = 0; row < names.size(); row++) {
      Tensor view = Internals.view(rows, layout.at(row * parameter.length()));
      named.put(names.get(row), row < rule.moments.size() ? view : view.assign(parameter));
    }
  }
}

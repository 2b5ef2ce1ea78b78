package dev.tandem.train;

import dev.tandem.DType;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.ops.Zeros;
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

  ParameterState(UpdateRule rule, Tensor parameter, double rate) {
    this.parameter = parameter;
    this.rate = rate;
    weightDecay = rule.weightDecay;
    DType dtype = Precision.widened(parameter.dtype());
    List<String> names = new ArrayList<>(rule.moments);
    boolean hasMaster = dtype != parameter.dtype();
    if (hasMaster) {
      names.add("master");
    }
    long[] shape = {names.size(), parameter.length()};
    rows = Zeros.of(dtype, parameter.device(), shape);
    Layout layout = Layout.dense(parameter.shape(), Order.C);
    for (int row = 0; row < names.size(); row++) {
      Tensor view = Internals.view(rows, layout.at(row * parameter.length()));
      named.put(names.get(row), row < rule.moments.size() ? view : view.assign(parameter));
    }
  }
}

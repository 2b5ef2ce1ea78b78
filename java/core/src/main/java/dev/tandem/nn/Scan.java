package dev.tandem.nn;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Expr;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.internal.grad.Custom;
import dev.tandem.internal.ops.RecurrentLoops;
import dev.tandem.internal.ops.Zeros;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link Cell} through time, as one step of the gradient tape. Only the product with the
 * hidden state is left inside the loops, and its weight's gradient is one product for all steps.
 *
 * <p>The saved tensors are results too, whose gradients the backward pass takes. So that pass can
 * itself be differentiated.
 *
 * <p>On the CPU and a GPU each loop is one of the {@link RecurrentLoops}. The loops here serve
 * other devices, other dtypes and higher orders, and save the same tensors, so either backward pass
 * can follow.
 */
final class Scan {
  private static final int PROJECTED = 0;
  private static final int WEIGHT = 1;
  private static final int BIAS = 2;
  private static final int FIRST_STATE = 3;

  private final Cell cell;

  Scan(Cell cell) {
    this.cell = cell;
  }

  /**
   * Returns each state at every time, as {@code [1 + steps, batch, hidden]}, in the caller's scope.
   *
   * @param projected the product with the input: {@code [steps, batch, gates × hidden]}
   */
  List<Tensor> run(Tensor projected, Tensor weight, Tensor bias, List<Tensor> first) {
    List<Tensor> inputs = new ArrayList<>(List.of(projected, weight, bias));
    inputs.addAll(first);
    List<Tensor> results = Grad.customAll(inputs, () -> forward(inputs), this::backward);
    results.get(cell.states()).close();
    return results.subList(0, cell.states());
  }

  private static boolean suitNativeLoops(List<Tensor> operands) {
    DType dtype = operands.get(0).dtype();
    Device device = operands.get(0).device();
    return (dtype == DType.FLOAT32 || dtype == DType.FLOAT64)
        && (device == Device.cpu() || device.isCuda())
        && operands.stream().allMatch(x -> x.dtype() == dtype && x.device() == device);
  }

  private List<Tensor> forward(List<Tensor> inputs) {
    if (suitNativeLoops(inputs)) {
      return List.of(RecurrentLoops.forward(inputs.toArray(Tensor[]::new)));
    }
    Tensor projected = inputs.get(PROJECTED);
    long steps = projected.size(0);
    long batch = projected.size(1);
    long hidden = inputs.get(WEIGHT).size(1);
    List<Tensor> results = new ArrayList<>();
    for (Tensor first : inputs.subList(FIRST_STATE, inputs.size())) {
      Tensor states = Zeros.like(projected, 1 + steps, batch, hidden);
      at(states, 0).assign(first);
      results.add(states);
    }
    results.add(Zeros.like(projected, steps, Cell.SAVED, batch, hidden));
    for (long time = 0; time < steps; time++) {
      try (Scope scope = Scope.open()) {
        Cell.Step step = step(results, time);
        Tensor ofHidden = Nn.linear(step.before().get(0), inputs.get(WEIGHT), inputs.get(BIAS));
        cell.forward(step, gates(at(projected, time)), gates(ofHidden));
      }
    }
    return results;
  }

  /** The gradients of the two products at every step, and of the first states. */
  private record Slopes(Tensor ofInput, Tensor ofHidden, List<Tensor> ofFirst) {}

  private List<@Nullable Tensor> backward(
      List<Tensor> inputs, List<Tensor> results, List<@Nullable Tensor> gradients) {
    Slopes slopes = slopes(inputs, results, gradients);
    Tensor before = results.get(0).get(Index.until(slopes.ofInput().size(0)));
    Tensor ofProducts = rows(slopes.ofHidden());
    Tensor ofWeight = ofProducts.transpose().mmul(rows(before));
    List<@Nullable Tensor> all =
        new ArrayList<>(List.of(slopes.ofInput(), ofWeight, ofProducts.sum(0)));
    all.addAll(slopes.ofFirst());
    return all;
  }

  private Slopes slopes(
      List<Tensor> inputs, List<Tensor> results, List<@Nullable Tensor> gradients) {
    int states = cell.states();
    if (Custom.isRecorded() || gradients.get(states) != null) {
      return slopesByStep(inputs, results, gradients);
    }
    Tensor last = results.get(states - 1);
    List<Tensor> operands = new ArrayList<>(List.of(inputs.get(WEIGHT), last, results.get(states)));
    for (Tensor given : gradients.subList(0, states)) {
      operands.add(given == null ? Zeros.like(last).broadcastTo(last.shape()) : given);
    }
    if (!suitNativeLoops(operands)) {
      return slopesByStep(inputs, results, gradients);
    }
    List<Tensor> all = List.of(RecurrentLoops.backward(operands.toArray(Tensor[]::new)));
    int products = all.size() - states;
    return new Slopes(all.get(0), all.get(products - 1), all.subList(products, all.size()));
  }

  private Slopes slopesByStep(
      List<Tensor> inputs, List<Tensor> results, List<@Nullable Tensor> gradients) {
    Tensor ofInput = Zeros.like(inputs.get(PROJECTED), inputs.get(PROJECTED).shape());
    Tensor ofHidden = cell.addsProducts() ? ofInput : Zeros.like(ofInput, ofInput.shape());
    Tensor ofSaved = gradients.get(cell.states());
    long steps = ofInput.size(0);
    List<Tensor> carried = new ArrayList<>();
    for (int state = 0; state < cell.states(); state++) {
      Tensor given = gradients.get(state);
      carried.add(
          given == null ? Tensors.zerosLike(at(results.get(state), steps)) : at(given, steps));
    }
    for (long time = steps - 1; time >= 0; time--) {
      try (Scope scope = Scope.open()) {
        Cell.Incoming incoming =
            new Cell.Incoming(
                carried.stream().map(Tensor::lazy).toList(),
                ofSaved == null ? null : at(ofSaved, time).unstack(0));
        Tensor ofProduct = at(ofHidden, time);
        List<@Nullable Expr> direct =
            cell.backward(
                step(results, time), incoming, gates(at(ofInput, time)), gates(ofProduct));
        List<Tensor> earlier = new ArrayList<>();
        for (int state = 0; state < cell.states(); state++) {
          Tensor given = gradients.get(state);
          Expr sum = plus(direct.get(state), given == null ? null : at(given, time));
          Tensor through = state == 0 ? ofProduct.mmul(inputs.get(WEIGHT)) : null;
          earlier.add(Objects.requireNonNull(plus(sum, through)).eval().keep());
        }
        carried.forEach(Tensor::close);
        carried = earlier;
      }
    }
    return new Slopes(ofInput, ofHidden, carried);
  }

  private Cell.Step step(List<Tensor> results, long time) {
    List<Tensor> before = new ArrayList<>();
    List<Tensor> after = new ArrayList<>();
    for (Tensor states : results.subList(0, cell.states())) {
      before.add(at(states, time));
      after.add(at(states, time + 1));
    }
    return new Cell.Step(before, after, at(results.get(cell.states()), time).unstack(0));
  }

  private List<Tensor> gates(Tensor product) {
    return product.split(cell.gates(), 1);
  }

  private static @Nullable Expr plus(@Nullable Expr sum, @Nullable Tensor term) {
    return term == null ? sum : sum == null ? term.lazy() : sum.add(term);
  }

  private static Tensor at(Tensor sequence, long time) {
    return sequence.get(Index.point(time));
  }

  private static Tensor rows(Tensor sequence) {
    return sequence.reshape(sequence.size(0) * sequence.size(1), sequence.size(2));
  }
}

package dev.tandem.nn;

import static dev.tandem.nn.Cell.sigmoidSlope;
import static dev.tandem.nn.Cell.tanhSlope;

import dev.tandem.Expr;
import dev.tandem.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A step of a GRU. It saves its gates, which are in PyTorch's order, and the product that the reset
 * gate scales.
 */
final class GruCell implements Cell {
  private static final int RESET = 0;
  private static final int UPDATE = 1;
  private static final int CANDIDATE = 2;
  private static final int PRODUCT = 3;

  @Override
  public String name() {
    return "gru";
  }

  @Override
  public int gates() {
    return 3;
  }

  @Override
  public int states() {
    return 1;
  }

  @Override
  public boolean addsProducts() {
    return false;
  }

  @Override
  public void forward(Step step, List<Tensor> ofInput, List<Tensor> ofHidden) {
    List<Tensor> saved = step.saved();
    for (int gate = RESET; gate <= UPDATE; gate++) {
      ofInput.get(gate).lazy().add(ofHidden.get(gate)).sigmoid().evalInto(saved.get(gate));
    }
    Tensor product = saved.get(PRODUCT).assign(ofHidden.get(CANDIDATE));
    Expr sum = saved.get(RESET).lazy().mul(product).add(ofInput.get(CANDIDATE));
    Tensor candidate = sum.tanh().evalInto(saved.get(CANDIDATE));
    Expr change = step.before().get(0).lazy().sub(candidate);
    change.mul(saved.get(UPDATE)).add(candidate).evalInto(step.after().get(0));
  }

  @Override
  public List<@Nullable Expr> backward(
      Step step, Incoming gradients, List<Tensor> ofInput, List<Tensor> ofHidden) {
    List<Tensor> saved = step.saved();
    Expr hidden = gradients.after().get(0);
    Expr candidate = saved.get(CANDIDATE).lazy();
    Expr sum =
        gradients
            .ofSaved(CANDIDATE, hidden.mul(saved.get(UPDATE).lazy().rsub(1)))
            .mul(tanhSlope(candidate))
            .evalInto(ofInput.get(CANDIDATE))
            .lazy();
    gradients.ofSaved(PRODUCT, sum.mul(saved.get(RESET))).evalInto(ofHidden.get(CANDIDATE));
    List<Expr> ofGates =
        List.of(sum.mul(saved.get(PRODUCT)), hidden.mul(step.before().get(0).sub(candidate)));
    for (int gate = RESET; gate <= UPDATE; gate++) {
      Expr gradient = gradients.ofSaved(gate, ofGates.get(gate)).mul(sigmoidSlope(saved.get(gate)));
      ofHidden.get(gate).assign(gradient.evalInto(ofInput.get(gate)));
    }
    return List.of(hidden.mul(saved.get(UPDATE)));
  }
}

package dev.tandem.nn;

import static dev.tandem.nn.Cell.sigmoidSlope;
import static dev.tandem.nn.Cell.tanhSlope;

import dev.tandem.Expr;
import dev.tandem.Tensor;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A step of an LSTM. It saves its gates, which are in PyTorch's order. */
final class LstmCell implements Cell {
  private static final int INPUT = 0;
  private static final int FORGET = 1;
  private static final int CANDIDATE = 2;
  private static final int OUTPUT = 3;

  @Override
  public String name() {
    return "lstm";
  }

  @Override
  public int gates() {
    return 4;
  }

  @Override
  public int states() {
    return 2;
  }

  @Override
  public boolean addsProducts() {
    return true;
  }

  @Override
  public void forward(Step step, List<Tensor> ofInput, List<Tensor> ofHidden) {
    List<Tensor> gates = step.saved();
    for (int gate = 0; gate < gates(); gate++) {
      Expr sum = ofInput.get(gate).lazy().add(ofHidden.get(gate));
      (gate == CANDIDATE ? sum.tanh() : sum.sigmoid()).evalInto(gates.get(gate));
    }
    Expr kept = gates.get(FORGET).lazy().mul(step.before().get(1));
    Expr added = gates.get(INPUT).lazy().mul(gates.get(CANDIDATE));
    Tensor cell = kept.add(added).evalInto(step.after().get(1));
    cell.lazy().tanh().mul(gates.get(OUTPUT)).evalInto(step.after().get(0));
  }

  @Override
  public List<@Nullable Expr> backward(
      Step step, Incoming gradients, List<Tensor> ofInput, List<Tensor> ofHidden) {
    List<Tensor> gates = step.saved();
    Expr hidden = gradients.after().get(0);
    Expr squashed = step.after().get(1).tanh().lazy();
    Expr throughHidden = hidden.mul(gates.get(OUTPUT)).mul(tanhSlope(squashed));
    Expr cell = throughHidden.add(gradients.after().get(1)).eval().lazy();
    List<Expr> ofGates =
        List.of(
            cell.mul(gates.get(CANDIDATE)),
            cell.mul(step.before().get(1)),
            cell.mul(gates.get(INPUT)),
            hidden.mul(squashed));
    for (int gate = 0; gate < gates(); gate++) {
      Tensor value = gates.get(gate);
      Expr slope = gate == CANDIDATE ? tanhSlope(value.lazy()) : sigmoidSlope(value);
      gradients.ofSaved(gate, ofGates.get(gate)).mul(slope).evalInto(ofInput.get(gate));
    }
    return Arrays.asList(null, cell.mul(gates.get(FORGET)));
  }
}

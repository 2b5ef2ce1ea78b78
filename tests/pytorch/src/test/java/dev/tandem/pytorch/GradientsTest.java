package dev.tandem.pytorch;

import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.random.Rng;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** Each op's result and gradients equal PyTorch's, at ties and kinks too. */
class GradientsTest {
  @TestFactory
  Stream<DynamicTest> everyOp(@TempDir Path folder) throws IOException {
    Table table = new Table();
    ElementwiseCases.define(table);
    ArrayCases.define(table);
    ComplexCases.define(table);
    LinalgCases.define(table);
    SignalCases.define(table);
    NnCases.define(table);
    PyTorch torch = new PyTorch(folder);
    return table.cases.stream()
        .filter(op -> PyTorch.isWanted(op.torch()))
        .flatMap(
            op ->
                Stream.of(Input.Values.values())
                    .map(
                        values ->
                            dynamicTest(
                                op.torch() + " on " + values,
                                () -> {
                                  compare(torch, op, values, DType.FLOAT64);
                                  compare(torch, op, values, DType.FLOAT32);
                                })))
        .onClose(torch::close);
  }

  private static void compare(PyTorch torch, Table.Case op, Input.Values values, DType dtype)
      throws IOException {
    try (Scope scope = Scope.open()) {
      Rng rng = Rng.seeded(op.torch().hashCode());
      Map<String, Tensor> named = new LinkedHashMap<>();
      for (Input input : op.inputs()) {
        named.put(Character.toString('a' + named.size()), input.draw(values, dtype, rng));
      }
      Map<String, Tensor> theirs = torch.call("gradients", named, op.torch());
      List<Tensor> inputs = List.copyOf(named.values());
      named.values().removeIf(input -> !input.dtype().isFloatingPoint());
      Gradients ours =
          Grad.vjp(
              List.copyOf(named.values()), () -> op.java().apply(inputs), theirs.get("cotangent"));
      Agreement.require("the result", theirs.get("result"), ours.value());
      named.forEach(
          (name, input) ->
              Agreement.require("the gradient of " + name, theirs.get(name), ours.get(input)));
    }
  }
}

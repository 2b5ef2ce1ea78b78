package dev.tandem.oracle;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.oracle.Case.Expected;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Runs one case in setting after setting, and remembers its last right answer. */
final class Trial {
  final Case test;
  private final Family family;

  /** The arrays of the last result. One that comes out the same needs no second comparison. */
  private List<Elements> accepted = List.of();

  private List<Elements> current = new ArrayList<>();
  private Device device = Device.cpu();

  Trial(Family family, Case test) {
    this.family = family;
    this.test = test;
  }

  /** Runs the case; if {@code repeat}, the result must also have the very bits of the last. */
  void run(Device on, boolean repeat) throws Mismatch {
    device = on;
    current = new ArrayList<>();
    try (Operands operands = new Operands(family, test, device)) {
      List<Object> arguments;
      Object result;
      try {
        arguments = operands.build(test.call().items);
        result = operands.own(Invoker.call(test.call().text, arguments));
        // A GPU may find a bad index only now.
        device.synchronize();
      } catch (RuntimeException thrown) {
        checkRefusal(thrown);
        operands.checkUntouched(null);
        return;
      }
      boolean writes = test.writes() >= 0;
      checkOwnership(result, arguments);
      compare(writes ? arguments.get(test.writes()) : result, test.expected());
      operands.checkUntouched(writes ? test.call().items.get(test.writes()) : null);
    }
    if (repeat && !current.equals(accepted)) {
      throw new Mismatch("the result's bits differ from those of the run before");
    }
    accepted = current;
  }

  private void checkRefusal(RuntimeException thrown) throws Mismatch {
    Expected expected = test.expected();
    if (!expected.kind.equals("refusal")) {
      throw new Mismatch("threw " + thrown + " at " + thrown.getStackTrace()[0]);
    }
    for (Class<?> type = thrown.getClass(); type != null; type = type.getSuperclass()) {
      if (expected.names.contains(type.getSimpleName())) {
        return;
      }
    }
    throw new Mismatch("threw " + thrown + ", not " + expected.names + " for " + expected.text);
  }

  private void checkOwnership(Object result, List<Object> arguments) throws Mismatch {
    if (!(result instanceof Tensor)) {
      return;
    }
    // A tensor's `equals` is identity.
    if (test.writes() >= 0 && !result.equals(arguments.get(test.writes()))) {
      throw new Mismatch("did not return the tensor that it wrote");
    } else if (test.writes() < 0 && arguments.contains(result)) {
      throw new Mismatch("returned an operand, not a new owner");
    }
  }

  private void compare(Object actual, Expected expected) throws Mismatch {
    switch (expected.kind) {
      case "refusal" -> throw new Mismatch("returned, but should refuse: " + expected.text);
      case "string" -> same("text", String.valueOf(actual), expected.text);
      case "object" -> {
        for (int i = 0; i < expected.names.size(); i++) {
          String name = expected.names.get(i);
          comparePart(name + "()", Invoker.call(name, List.of(actual)), expected.items.get(i));
        }
      }
      case "list" -> {
        List<?> items = items(actual);
        same("number of results", items.size(), expected.items.size());
        for (int i = 0; i < items.size(); i++) {
          comparePart("result " + i, items.get(i), expected.items.get(i));
        }
      }
      default -> compareValues(elements(actual, expected), expected);
    }
  }

  private void comparePart(String name, Object actual, Expected expected) throws Mismatch {
    try {
      compare(actual, expected);
    } catch (Mismatch mismatch) {
      throw new Mismatch(name + ": " + mismatch.getMessage());
    }
  }

  private void compareValues(Elements actual, Expected expected) throws Mismatch {
    int part = current.size();
    if (part >= accepted.size() || !actual.equals(accepted.get(part))) {
      new Comparison(family, expected).check(actual, test);
    }
    current.add(actual);
  }

  private Elements elements(Object actual, Expected expected) throws Mismatch {
    DType dtype = Case.dtype(expected.dtype);
    if (!(actual instanceof Tensor tensor)) {
      List<?> numbers = expected.shape.length == 0 ? Arrays.asList(actual) : items(actual);
      same("length", (long) numbers.size(), expected.bytes.get(1) / dtype.byteSize());
      return Elements.of(dtype, numbers);
    }
    same("dtype", tensor.dtype(), dtype);
    same("shape", Arrays.toString(tensor.shape()), Arrays.toString(expected.shape));
    if (!tensor.device().equals(device)) {
      throw new Mismatch("the result is on " + tensor.device());
    }
    return Elements.of(tensor);
  }

  private static List<?> items(Object actual) throws Mismatch {
    if (actual instanceof List<?> list) {
      return list;
    } else if (actual != null && actual.getClass().isArray()) {
      return IntStream.range(0, Array.getLength(actual))
          .mapToObj(i -> Array.get(actual, i))
          .toList();
    }
    throw new Mismatch("returned " + actual + ", not a list or an array");
  }

  private static void same(String what, Object actual, Object expected) throws Mismatch {
    if (!actual.equals(expected)) {
      throw new Mismatch("the " + what + " is " + actual + ", but NumPy's is " + expected);
    }
  }
}

package dev.tandem.oracle;

import dev.tandem.DType;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/**
 * One line of a family's file, as harness/recorder.py writes it.
 *
 * @param writes the position of the argument that the call writes, or -1
 */
record Case(String op, Argument call, List<Buffer> buffers, Expected expected, int writes) {
  /** Memory that one or more operands view. {@code bytes} is a blob's position and length. */
  record Buffer(String dtype, List<Long> bytes) {}

  /** A tensor, a list, a call of the method named {@code text}, or a constant spelt so. */
  static final class Argument {
    String kind;
    String text;
    List<Argument> items;
    int buffer;
    long[] shape;
    long[] strides;
    long offset;
  }

  /** A tensor, a string, a list, an object with accessors, or a refusal with its exceptions. */
  static final class Expected {
    String kind;
    String text;
    List<String> names;
    List<Expected> items;
    String dtype;
    long[] shape;
    List<Long> bytes;
    int ulps;
    boolean signedZero;
    double relative;
    List<Long> absolute;
  }

  static DType dtype(String numpyName) {
    return DType.valueOf(numpyName.toUpperCase(Locale.ROOT));
  }

  @Override
  public String toString() {
    return describe(call);
  }

  private String describe(Argument argument) {
    return switch (argument.kind) {
      case "call" -> argument.text + "(" + describe(argument.items) + ")";
      case "list" -> "[" + describe(argument.items) + "]";
      case "null" -> "null";
      case "tensor" ->
          "<%s %s strides %s at %d of buffer %d>"
              .formatted(
                  buffers.get(argument.buffer).dtype(),
                  Arrays.toString(argument.shape),
                  Arrays.toString(argument.strides),
                  argument.offset,
                  argument.buffer);
      default -> argument.text;
    };
  }

  private String describe(List<Argument> arguments) {
    return arguments.stream().map(this::describe).collect(Collectors.joining(", "));
  }
}

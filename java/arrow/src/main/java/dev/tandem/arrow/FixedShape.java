package dev.tandem.arrow;

import static org.apache.arrow.vector.types.pojo.ArrowType.ExtensionType.EXTENSION_METADATA_KEY_METADATA;
import static org.apache.arrow.vector.types.pojo.ArrowType.ExtensionType.EXTENSION_METADATA_KEY_NAME;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.tandem.DType;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Layout;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.jspecify.annotations.Nullable;

/**
 * The axes that one list stands for. Under {@code arrow.fixed_shape_tensor} they are in the field's
 * metadata, so no extension type needs to be registered.
 */
final class FixedShape {
  private static final String EXTENSION = "arrow.fixed_shape_tensor";

  /** Jackson comes with Arrow. */
  private static final ObjectMapper JSON = new ObjectMapper();

  private final long[] stored;

  /** For each axis of a row's tensor, the stored axis that it is. */
  private final int[] permutation;

  FixedShape(long[] stored, int[] permutation) {
    this.stored = stored.clone();
    this.permutation = permutation.clone();
    Fields.count(Layout.lengthOf(stored));
    if (!Arrays.equals(Arrays.stream(permutation).sorted().toArray(), inOrder(stored.length))) {
      throw new ShapeException(
          "%s is no permutation of %d axes".formatted(Arrays.toString(permutation), stored.length));
    }
  }

  /** Of a plain list. */
  static FixedShape ofLength(long length) {
    return new FixedShape(new long[] {length}, inOrder(1));
  }

  /** Null unless the field is of the extension type. */
  static @Nullable FixedShape of(String op, Field field) {
    if (!EXTENSION.equals(field.getMetadata().get(EXTENSION_METADATA_KEY_NAME))) {
      return null;
    }
    String text = field.getMetadata().getOrDefault(EXTENSION_METADATA_KEY_METADATA, "");
    try {
      JsonNode parameters = JSON.readTree(text);
      long[] shape = integers(parameters.path("shape"));
      // The Rust library has written this key with an "s".
      JsonNode order =
          parameters.path(parameters.has("permutations") ? "permutations" : "permutation");
      return new FixedShape(
          shape,
          order.isMissingNode() || order.isNull()
              ? inOrder(shape.length)
              : Arrays.stream(integers(order)).mapToInt(Math::toIntExact).toArray());
    } catch (JsonProcessingException | IllegalArgumentException | ArithmeticException e) {
      throw new IllegalArgumentException(
          "%s: '%s' has bad parameters for %s: %s".formatted(op, field.getName(), EXTENSION, text),
          e);
    }
  }

  Field field(String name, DType dtype) {
    String order =
        Arrays.equals(permutation, inOrder(stored.length))
            ? ""
            : ",\"permutation\":" + Arrays.toString(permutation);
    String parameters = ("{\"shape\":" + Arrays.toString(stored) + order + "}").replace(" ", "");
    Map<String, String> metadata =
        Map.of(EXTENSION_METADATA_KEY_NAME, EXTENSION, EXTENSION_METADATA_KEY_METADATA, parameters);
    return new Field(
        name,
        new FieldType(true, Fields.fixedList(length()), null, metadata),
        List.of(Fields.ofLists(Fields.ITEM, dtype, new long[0])));
  }

  long length() {
    return Layout.lengthOf(stored);
  }

  /** The sizes of the axes in a row's tensor. */
  long[] shape() {
    return permuted(stored);
  }

  /** Appends the indices of a list's element to the list's own. */
  long[] position(long[] list, long element) {
    long[] indices = new long[stored.length];
    long rest = element;
    for (int axis = stored.length - 1; axis >= 0; axis--) {
      indices[axis] = rest % stored[axis];
      rest /= stored[axis];
    }
    return LongStream.concat(Arrays.stream(list), Arrays.stream(permuted(indices))).toArray();
  }

  /** A view in which the first axis, of all lists' elements, has become rows and these axes. */
  Tensor split(Tensor elements, long rows) {
    LongStream front = LongStream.concat(LongStream.of(rows), Arrays.stream(stored));
    Tensor split =
        elements.reshape(
            LongStream.concat(front, Arrays.stream(elements.shape()).skip(1)).toArray());
    int[] axes = inOrder(split.rank());
    for (int axis = 0; axis < stored.length; axis++) {
      axes[1 + axis] = 1 + permutation[axis];
    }
    return split.permute(axes);
  }

  /** The reverse of {@link #split}. */
  Tensor merge(Tensor rows) {
    int[] axes = inOrder(rows.rank());
    for (int axis = 0; axis < stored.length; axis++) {
      axes[1 + permutation[axis]] = 1 + axis;
    }
    LongStream rest = Arrays.stream(rows.shape()).skip(1L + stored.length);
    return rows.permute(axes)
        .reshape(LongStream.concat(LongStream.of(rows.size(0) * length()), rest).toArray());
  }

  private long[] permuted(long[] values) {
    return Arrays.stream(permutation).mapToLong(axis -> values[axis]).toArray();
  }

  private static int[] inOrder(int rank) {
    return IntStream.range(0, rank).toArray();
  }

  private static long[] integers(JsonNode array) {
    if (!array.isArray()) {
      throw new IllegalArgumentException("an array of integers is missing");
    }
    long[] integers = new long[array.size()];
    for (int i = 0; i < integers.length; i++) {
      JsonNode value = array.get(i);
      if (!value.isIntegralNumber() || !value.canConvertToLong()) {
        throw new IllegalArgumentException(value + " is no integer");
      }
      integers[i] = value.longValue();
    }
    return integers;
  }
}

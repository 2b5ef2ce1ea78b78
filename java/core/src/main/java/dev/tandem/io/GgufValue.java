package dev.tandem.io;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tandem.internal.io.Strings;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.AbstractList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * An immutable value of a GGUF file's metadata. It keeps its type and its bytes, so it is written
 * as it was read. Asking for another kind than it is throws {@link IllegalArgumentException}.
 */
public final class GgufValue {
  /** The bytes before an array's elements: their type and their count. */
  private static final int ARRAY_HEAD = 12;

  private static final int ELEMENTS_SHOWN = 6;
  private static final int CHARACTERS_SHOWN = 100;

  private final GgufType type;

  /** Exactly the value, as a file has it. Only absolute reads touch it. */
  private final ByteBuffer bytes;

  private GgufValue(GgufType type, ByteBuffer bytes) {
    this.type = type;
    this.bytes = bytes.order(LITTLE_ENDIAN);
  }

  /** {@return a STRING} */
  public static GgufValue of(String text) {
    byte[] utf8 = Strings.utf8(text);
    ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES + utf8.length).order(LITTLE_ENDIAN);
    return new GgufValue(GgufType.STRING, bytes.putLong(utf8.length).put(utf8).flip());
  }

  /** {@return a BOOL} */
  public static GgufValue of(boolean truth) {
    return ofBits(GgufType.BOOL, truth ? 1 : 0);
  }

  /** {@return a number of any type that holds it} A UINT64 takes the bits as unsigned. */
  public static GgufValue of(GgufType type, long number) {
    if (type.isFloat()) {
      return of(type, (double) number);
    }
    GgufValue value = type.isInteger() ? ofBits(type, number) : null;
    if (value == null || value.asLong() != number) {
      throw new IllegalArgumentException("a GGUF " + type + " cannot hold " + number);
    }
    return value;
  }

  /** {@return a FLOAT32 or a FLOAT64} */
  public static GgufValue of(GgufType type, double number) {
    return switch (type) {
      case FLOAT32 -> ofBits(type, Float.floatToRawIntBits((float) number));
      case FLOAT64 -> ofBits(type, Double.doubleToRawLongBits(number));
      default -> throw new IllegalArgumentException("a GGUF " + type + " cannot hold " + number);
    };
  }

  /** {@return an ARRAY of values that all have that type} */
  public static GgufValue arrayOf(GgufType type, List<GgufValue> elements) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    of(GgufType.UINT32, type.code()).writeTo(out);
    of(GgufType.UINT64, elements.size()).writeTo(out);
    for (GgufValue element : elements) {
      element.require(element.type == type, "a " + type);
      element.writeTo(out);
    }
    return new GgufValue(GgufType.ARRAY, ByteBuffer.wrap(out.toByteArray()));
  }

  private static GgufValue ofBits(GgufType type, long bits) {
    ByteBuffer word = ByteBuffer.allocate(Long.BYTES).order(LITTLE_ENDIAN).putLong(bits);
    return new GgufValue(type, word.slice(0, type.size));
  }

  /** {@return its type} */
  public GgufType type() {
    return type;
  }

  /** {@return the type of an array's elements} */
  public GgufType elementType() {
    require(type == GgufType.ARRAY, "an array");
    return GgufType.ofCode(bytes.getInt(0));
  }

  /** {@return an integer of any width} A UINT64 gives its bits. */
  public long asLong() {
    require(type.isInteger(), "an integer");
    long signed =
        switch (type.size) {
          case 1 -> bytes.get(0);
          case 2 -> bytes.getShort(0);
          case 4 -> bytes.getInt(0);
          default -> bytes.getLong(0);
        };
    return type.isUnsigned() ? signed & (-1L >>> (Long.SIZE - Byte.SIZE * type.size)) : signed;
  }

  /** {@return a float or an integer} */
  public double asDouble() {
    require(type.isFloat() || type.isInteger(), "a number");
    return switch (type) {
      case FLOAT32 -> bytes.getFloat(0);
      case FLOAT64 -> bytes.getDouble(0);
      default -> Double.parseDouble(toString());
    };
  }

  /** {@return a BOOL} */
  public boolean asBoolean() {
    require(type == GgufType.BOOL, "a BOOL");
    return bytes.get(0) != 0;
  }

  /** {@return a STRING} Bytes that are not UTF-8 become U+FFFD. */
  public String asString() {
    require(type == GgufType.STRING, "a STRING");
    return UTF_8.decode(bytes.slice(Long.BYTES, bytes.limit() - Long.BYTES)).toString();
  }

  /** {@return the elements of an array, in a list that cannot be changed} */
  public List<GgufValue> asList() {
    GgufType each = elementType();
    int count = (int) bytes.getLong(Integer.BYTES);
    int[] starts = new int[each.size > 0 ? 0 : count];
    for (int i = 0, at = ARRAY_HEAD; i < starts.length; i++, at = endOf(each, bytes, at)) {
      starts[i] = at;
    }
    return new AbstractList<>() {
      @Override
      public GgufValue get(int index) {
        Objects.checkIndex(index, count);
        return read(each, bytes, each.size > 0 ? ARRAY_HEAD + index * each.size : starts[index]);
      }

      @Override
      public int size() {
        return count;
      }
    };
  }

  private void require(boolean holds, String wanted) {
    if (!holds) {
      throw new IllegalArgumentException("the GGUF " + type + " " + this + " is not " + wanted);
    }
  }

  private static GgufValue read(GgufType type, ByteBuffer all, int at) {
    return new GgufValue(type, all.slice(at, endOf(type, all, at) - at));
  }

  private static int endOf(GgufType type, ByteBuffer all, int at) {
    if (type != GgufType.ARRAY) {
      return at + (type == GgufType.STRING ? Long.BYTES + (int) all.getLong(at) : type.size);
    }
    GgufType each = GgufType.ofCode(all.getInt(at));
    int count = (int) all.getLong(at + Integer.BYTES);
    int end = at + ARRAY_HEAD + count * each.size;
    for (int i = 0; each.size == 0 && i < count; i++) {
      end = endOf(each, all, end);
    }
    return end;
  }

  private void writeTo(ByteArrayOutputStream out) {
    out.write(bytes.array(), bytes.arrayOffset(), bytes.limit());
  }

  /** The pairs of a file, which native code has checked. */
  static Map<String, GgufValue> decode(byte[] encoded) {
    ByteBuffer all = ByteBuffer.wrap(encoded).order(LITTLE_ENDIAN);
    Map<String, GgufValue> pairs = new LinkedHashMap<>();
    for (int at = Long.BYTES; at < encoded.length; ) {
      GgufValue key = read(GgufType.STRING, all, at);
      at += key.bytes.limit();
      GgufValue value = read(GgufType.ofCode(all.getInt(at)), all, at + Integer.BYTES);
      at += Integer.BYTES + value.bytes.limit();
      pairs.put(key.asString(), value);
    }
    return pairs;
  }

  static byte[] encode(Map<String, GgufValue> pairs) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    of(GgufType.UINT64, pairs.size()).writeTo(out);
    pairs.forEach(
        (key, value) -> {
          Objects.requireNonNull(value, () -> "the value of '" + key + "' is null");
          of(key).writeTo(out);
          of(GgufType.UINT32, value.type.code()).writeTo(out);
          value.writeTo(out);
        });
    return out.toByteArray();
  }

  /** Values are equal if their types and their bytes are. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof GgufValue value && type == value.type && bytes.equals(value.bytes);
  }

  @Override
  public int hashCode() {
    return 31 * type.code() + bytes.hashCode();
  }

  /** A long string or array is cut short. */
  @Override
  public String toString() {
    return switch (type) {
      case BOOL -> Boolean.toString(asBoolean());
      case FLOAT32 -> Float.toString(bytes.getFloat(0));
      case FLOAT64 -> Double.toString(bytes.getDouble(0));
      case UINT64 -> Long.toUnsignedString(asLong());
      case STRING -> {
        String text = asString();
        yield text.length() > CHARACTERS_SHOWN ? text.substring(0, CHARACTERS_SHOWN) + "..." : text;
      }
      case ARRAY -> {
        List<GgufValue> all = asList();
        int more = all.size() - ELEMENTS_SHOWN;
        yield all.stream()
            .limit(ELEMENTS_SHOWN)
            .map(GgufValue::toString)
            .collect(Collectors.joining(", ", "[", more > 0 ? " and " + more + " more]" : "]"));
      }
      default -> Long.toString(asLong());
    };
  }
}

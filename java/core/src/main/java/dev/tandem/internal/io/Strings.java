package dev.tandem.internal.io;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Lists of strings as they cross to native code: each is its length, and then UTF-8. */
public final class Strings {
  private Strings() {}

  /** Refuses what UTF-8 cannot hold. */
  public static byte[] utf8(String text) {
    byte[] bytes = Objects.requireNonNull(text, "a name or a value is null").getBytes(UTF_8);
    if (!new String(bytes, UTF_8).equals(text)) {
      throw new IllegalArgumentException("'" + text + "' has half of a surrogate pair");
    }
    return bytes;
  }

  static byte[] encode(Collection<String> strings) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    for (String text : strings) {
      byte[] bytes = utf8(text);
      out.writeBytes(ByteBuffer.allocate(Integer.BYTES).putInt(bytes.length).array());
      out.writeBytes(bytes);
    }
    return out.toByteArray();
  }

  static byte[] encode(Map<String, String> pairs) {
    List<String> strings = new ArrayList<>();
    pairs.forEach(
        (key, value) -> {
          strings.add(key);
          strings.add(value);
        });
    return encode(strings);
  }

  static List<String> decode(byte[] bytes) {
    List<String> strings = new ArrayList<>();
    for (ByteBuffer rest = ByteBuffer.wrap(bytes); rest.hasRemaining(); ) {
      int length = rest.getInt();
      strings.add(new String(bytes, rest.position(), length, UTF_8));
      rest.position(rest.position() + length);
    }
    return strings;
  }

  static Map<String, String> decodePairs(byte[] bytes) {
    List<String> strings = decode(bytes);
    Map<String, String> pairs = new LinkedHashMap<>();
    for (int i = 0; i < strings.size(); i += 2) {
      pairs.put(strings.get(i), strings.get(i + 1));
    }
    return pairs;
  }
}

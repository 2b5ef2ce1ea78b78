package dev.tandem.examples.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Map;

/** Where models and vectors are kept, and the digests that identify them. */
final class Caches {
  private Caches() {}

  static Path folder(Map<String, String> environment) {
    String named = environment.getOrDefault("XDG_CACHE_HOME", "");
    Path all =
        named.isEmpty() ? Path.of(System.getProperty("user.home"), ".cache") : Path.of(named);
    return all.resolve("tandem");
  }

  static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every JDK has it", e);
    }
  }

  /** The first 64 bits of the text's SHA-256. */
  static long key(String text) {
    return ByteBuffer.wrap(sha256().digest(text.getBytes(UTF_8))).getLong();
  }
}

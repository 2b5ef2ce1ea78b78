package dev.tandem.internal.loader;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Set;
import java.util.TreeSet;
import java.util.zip.CRC32;

/**
 * A native library in the jar, as the index that the build writes beside it describes it. No file
 * is shared between platforms, so their jars can be merged.
 */
record BundledLibrary(String platform, String name, long size, long crc, String digest) {
  private static final String FOLDER = "dev/tandem/internal/native/";
  private static final String INDEX = "/index.txt";

  static BundledLibrary forThisPlatform() {
    String platform = Platform.current();
    try (InputStream in = resource(platform + INDEX)) {
      String[] field = new String(in.readAllBytes(), UTF_8).trim().split(" ", 0);
      return new BundledLibrary(
          platform, field[0], Long.parseLong(field[1]), Long.parseLong(field[2]), field[3]);
    } catch (FileNotFoundException e) {
      throw new UnsatisfiedLinkError(
          "Tandem has no native library for this platform. " + platformAdvice());
    } catch (IOException e) {
      throw new UnsatisfiedLinkError("Tandem could not read its native library: " + e.getMessage());
    }
  }

  /** Says which platform this is, which the jar serves, and what to do if they differ. */
  static String platformAdvice() {
    String platform = Platform.current();
    Set<String> supported = new TreeSet<>(Platform.RELEASED);
    supported.add(platform);
    supported.removeIf(other -> !isBundled(other));
    String advice = "This is " + platform + ", and the jar supports ";
    advice +=
        supported.isEmpty()
            ? "no known platform: a fat jar must keep the resources under " + FOLDER + ". "
            : String.join(", ", supported) + ". ";
    if (Platform.RELEASED.contains(platform) && !supported.contains(platform)) {
      return advice
          + "Use the jar with the classifier "
          + platform
          + ", or publish Tandem with -Plibraries="
          + platform
          + ".";
    }
    return advice
        + "For another platform or an older C library, build the library there with `cargo build"
        + " --release -p tandem-jni` and set -Dtandem.library=FILE.";
  }

  InputStream open() throws IOException {
    return resource(platform + "/" + name);
  }

  /**
   * Whether the file holds this library. The checksum finds damage; what keeps out forgery is that
   * only a {@link PrivateFolder} is ever looked in.
   */
  boolean matches(File file) throws IOException {
    if (file.length() != size) {
      return false;
    }
    CRC32 actual = new CRC32();
    byte[] block = new byte[1 << 16];
    try (InputStream in = new FileInputStream(file)) {
      for (int n; (n = in.read(block)) > 0; ) {
        actual.update(block, 0, n);
      }
    } catch (FileNotFoundException e) {
      return false;
    }
    return actual.getValue() == crc;
  }

  private static boolean isBundled(String platform) {
    return BundledLibrary.class.getResource("/" + FOLDER + platform + INDEX) != null;
  }

  private static InputStream resource(String name) throws IOException {
    InputStream in = BundledLibrary.class.getResourceAsStream("/" + FOLDER + name);
    if (in == null) {
      throw new FileNotFoundException(
          "the resource " + FOLDER + name + " is missing; a fat jar must keep it");
    }
    return in;
  }
}

package dev.tandem.internal.loader;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.zip.CRC32;

/** A native library in the jar, as a line of the index that the build writes describes it. */
record BundledLibrary(String platform, String name, long size, long crc, String digest) {
  static BundledLibrary forThisPlatform() {
    String platform = thisPlatform();
    for (BundledLibrary library : index()) {
      if (library.platform.equals(platform)) {
        return library;
      }
    }
    throw new UnsatisfiedLinkError(
        "Tandem has no native library for this platform. " + platformAdvice());
  }

  /** Says which platform this is, which the jar serves, and what to do if they differ. */
  static String platformAdvice() {
    return platformAdvice(new File("/lib"));
  }

  /** {@code loaders} is where the system keeps its dynamic loaders. */
  static String platformAdvice(File loaders) {
    List<String> supported = new ArrayList<>();
    for (BundledLibrary library : index()) {
      supported.add(library.platform + (library.platform.startsWith("linux") ? " (glibc)" : ""));
    }
    boolean musl = new File(loaders, "ld-musl-" + architecture() + ".so.1").exists();
    return "This is "
        + thisPlatform()
        + (musl ? " with musl" : "")
        + ", and the jar supports "
        + String.join(", ", supported)
        + ". For another platform or an older C library, build the library there with `cargo build"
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

  private static List<BundledLibrary> index() {
    List<BundledLibrary> libraries = new ArrayList<>();
    try (InputStream in = resource("index.txt")) {
      for (String line : new String(in.readAllBytes(), UTF_8).split("\n", 0)) {
        String[] field = line.split(" ", 0);
        libraries.add(
            new BundledLibrary(
                field[0], field[1], Long.parseLong(field[2]), Long.parseLong(field[3]), field[4]));
      }
    } catch (IOException e) {
      throw new UnsatisfiedLinkError("Tandem could not read its native library: " + e.getMessage());
    }
    return libraries;
  }

  private static InputStream resource(String name) throws IOException {
    InputStream in =
        BundledLibrary.class.getResourceAsStream("/dev/tandem/internal/native/" + name);
    if (in == null) {
      throw new FileNotFoundException(
          "the resource dev/tandem/internal/native/"
              + name
              + " is missing; a fat jar must keep it");
    }
    return in;
  }

  private static String thisPlatform() {
    String os = System.getProperty("os.name").toLowerCase(Locale.ROOT);
    return (os.startsWith("mac") ? "macos" : os.split(" ", 0)[0]) + "-" + architecture();
  }

  private static String architecture() {
    String arch = System.getProperty("os.arch");
    return arch.equals("amd64") ? "x86_64" : arch;
  }
}

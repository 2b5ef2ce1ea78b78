package dev.tandem.internal.loader;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Locale;

/** Names a platform as the build does, in folders of the jar and in its classifiers. */
final class Platform {
  static final List<String> RELEASED =
      List.of(
          "linux-x86_64",
          "linux-aarch64",
          "linux-x86_64-musl",
          "linux-aarch64-musl",
          "macos-x86_64",
          "macos-aarch64",
          "windows-x86_64");

  private Platform() {}

  static String current() {
    return of(System.getProperty("os.name"), System.getProperty("os.arch"), new File("/"));
  }

  /** The platform of a JVM with these properties, whose file system starts at {@code root}. */
  static String of(String osName, String osArch, File root) {
    String name = osName.toLowerCase(Locale.ROOT);
    String system = name.startsWith("mac") ? "macos" : name.split(" ", 0)[0];
    String processor = osArch.equals("amd64") ? "x86_64" : osArch;
    boolean musl = system.equals("linux") && runsOnMusl(processor, root);
    return system + "-" + processor + (musl ? "-musl" : "");
  }

  /** A system may have both C libraries, so what counts is the one that this process has mapped. */
  private static boolean runsOnMusl(String processor, File root) {
    if (!new File(root, "lib/ld-musl-" + processor + ".so.1").exists()) {
      return false;
    }
    try (InputStream in = new FileInputStream(new File(root, "proc/self/maps"))) {
      String maps = new String(in.readAllBytes(), ISO_8859_1).replace(" (deleted)", "");
      // Outside Alpine the loader is a link to libc.so. The name of glibc's has a version.
      return maps.contains("/ld-musl-") || maps.contains("/libc.so\n");
    } catch (IOException e) {
      return true;
    }
  }
}

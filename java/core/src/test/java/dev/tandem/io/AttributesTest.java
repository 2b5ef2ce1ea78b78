package dev.tandem.io;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A file that is replaced stays open to the same people. Java cannot see ACLs, so Python does. */
@EnabledOnOs(OS.LINUX)
class AttributesTest extends Fixtures {
  /** The kernel's form of user::rw-, user:1234:rw-, group::---, mask::rw-, other::---. */
  private static final String ACL =
      "struct.pack('<I' + 'HHi' * 5, 2, 1, 6, -1, 2, 6, 1234, 4, 0, -1, 16, 6, -1, 32, 0, -1)";

  private static String python(String code, Path path) throws IOException {
    Process python =
        new ProcessBuilder(
                System.getProperty("tandem.test.python"),
                "-c",
                "import os, struct, sys; p = sys.argv[1]; " + code,
                path.toString())
            .redirectErrorStream(true)
            .start();
    String output = new String(python.getInputStream().readAllBytes(), UTF_8);
    assertThat(python.onExit().join().exitValue()).as(output).isZero();
    return output;
  }

  private static String attributes(Path path) throws IOException {
    return python(
        "s = os.stat(p); print(s.st_mode, s.st_uid, s.st_gid,"
            + " sorted((name, os.getxattr(p, name)) for name in os.listxattr(p)))",
        path);
  }

  private static String restricted(Path path) throws IOException {
    python(
        "os.setxattr(p, 'user.origin', b'\\0lab'); os.setxattr(p, 'user.empty', b'');"
            + (" os.setxattr(p, 'system.posix_acl_access', " + ACL + ")"),
        path);
    String attributes = attributes(path);
    assertThat(attributes).contains("posix_acl_access", "origin");
    return attributes;
  }

  @Test
  void aSaveAndARewriteKeepTheAclAndTheAttributes() throws IOException {
    Path path = file("a.npy", "old");
    String before = restricted(path);
    Npy.write(matrix().transpose(), path);
    assertThat(attributes(path)).isEqualTo(before);
    Npy.append(matrix().transpose(), path);
    assertThat(attributes(path)).isEqualTo(before);
  }

  @Test
  void newShardsGetThoseOfTheOld() throws IOException {
    Path index = folder.resolve("m.json");
    Safetensors.writeSharded(Map.of("a", matrix()), Map.of(), 1, index);
    String before = restricted(folder.resolve("m-00001-of-00001.safetensors"));
    Safetensors.writeSharded(Map.of("a", matrix(), "b", matrix()), Map.of(), 1, index);
    assertThat(attributes(folder.resolve("m-00002-of-00002.safetensors"))).isEqualTo(before);
  }

  @Test
  void theFoldersDefaultAclGoesOnlyToNewFiles() throws IOException {
    Path path = file("old.npy", "old");
    Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rw-r-----"));
    String before = attributes(path);
    python("os.setxattr(p, 'system.posix_acl_default', " + ACL + ")", folder);
    Npy.write(matrix(), path);
    assertThat(attributes(path)).isEqualTo(before);

    Npy.write(matrix(), folder.resolve("new.npy"));
    assertThat(attributes(folder.resolve("new.npy"))).isEqualTo(attributes(file("usual", "")));
  }
}

package dev.tandem.io;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Lease;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.memory.Memory;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/**
 * Gives each test a folder and a scope, and files made by hand from the formats' specifications.
 */
@ExtendWith(ScopeExtension.class)
public abstract class Fixtures {
  @TempDir protected Path folder;

  /** Writes to a stream. */
  protected interface Writer {
    void write(OutputStream out) throws IOException;
  }

  /** The float32 values 1 to 6, in two rows. */
  protected static Tensor matrix() {
    return Tensors.of(new float[] {1, 2, 3, 4, 5, 6}, 2, 3);
  }

  protected static byte[] written(Writer writer) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    writer.write(out);
    return out.toByteArray();
  }

  /** A version 1 npy file, whose header is not padded. */
  protected static byte[] npy(String dict, byte... data) {
    byte[] text = (dict + "\n").getBytes(ISO_8859_1);
    ByteBuffer file = ByteBuffer.allocate(10 + text.length + data.length).order(LITTLE_ENDIAN);
    file.put("\u0093NUMPY\1\0".getBytes(ISO_8859_1)).putShort((short) text.length);
    return file.put(text).put(data).array();
  }

  protected static String dict(String descr, String shape) {
    return "{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + ", }";
  }

  /** An npy file of uint8 zeros that takes no space on the disk. */
  protected Path sparseNpy(long length) throws IOException {
    Path path = file("sparse.npy", npy(dict("|u1", "(" + length + ",)") + " ".repeat(30)));
    try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
      file.setLength(file.length() + length);
    }
    return path;
  }

  protected Path file(String name, byte[] content) throws IOException {
    return Files.write(folder.resolve(name), content);
  }

  protected Path file(String name, String content) throws IOException {
    return file(name, content.getBytes(UTF_8));
  }

  protected List<String> listing() throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files.map(path -> path.getFileName().toString()).sorted().toList();
    }
  }

  /** The elements' bytes in C order. */
  protected static byte[] bytesOf(Tensor tensor) {
    try (Tensor dense = tensor.dup(Order.C);
        Lease lease = dense.lease()) {
      ByteBuffer elements = lease.bytes();
      byte[] bytes = new byte[elements.remaining()];
      elements.get(bytes);
      return bytes;
    }
  }

  protected static void assertSame(Tensor actual, Tensor expected) {
    assertThat(actual.dtype()).isEqualTo(expected.dtype());
    assertThat(actual.shape()).isEqualTo(expected.shape());
    assertThat(bytesOf(actual)).isEqualTo(bytesOf(expected));
  }

  /** Asserts a {@link FormatException} with these words, which leaves no buffer behind. */
  protected static void assertRefused(ThrowingCallable read, String... words) {
    long live = Memory.stats().liveBuffers();
    assertThatThrownBy(read).isInstanceOf(FormatException.class).hasMessageContainingAll(words);
    assertThat(Memory.stats().liveBuffers()).isLessThanOrEqualTo(live);
  }

  /** Runs a script of tests/files on the folder. */
  protected void python(String script, String command) throws IOException, InterruptedException {
    String python = System.getProperty("tandem.test.python");
    Process process =
        new ProcessBuilder(python, "../../tests/files/" + script, command, folder.toString())
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
  }

  /** The command line that runs the jar. */
  protected static List<String> jar(Object... arguments) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("-Dtandem.cacheDir=" + System.getProperty("tandem.cacheDir"));
    command.addAll(List.of("-XX:-UsePerfData", "-jar", System.getProperty("tandem.test.jar")));
    Stream.of(arguments).map(String::valueOf).forEach(command::add);
    return command;
  }
}

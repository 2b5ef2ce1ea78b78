package dev.tandem.io;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.NativeMemoryException;
import dev.tandem.Order;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Budget;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class NpyTest extends Fixtures {
  private static final byte[] TWO_SHORTS = {1, 0, 2, 0};

  @Test
  void readsHeadersOfPython2AndOtherWriters() throws IOException {
    for (String dict :
        List.of(
            dict("<i2", "(2L,)"),
            dict("=i2", "(2,)"),
            dict("i2", "( 2 , )"),
            "{u'shape': (2L,), u'descr': u'<i2', u'fortran_order': False}",
            "{\"descr\":\"<i2\",\"fortran_order\":True,\"shape\":(2,)}")) {
      assertSame(Npy.read(npy(dict, TWO_SHORTS)), Tensors.of(new short[] {1, 2}));
    }
    assertThat(Npy.read(npy(dict(">i2", "(2,)"), TWO_SHORTS)).toIntArray())
        .containsExactly(256, 512);
  }

  @Test
  void readsAnyByteButZeroAsTrue() throws IOException {
    assertThat(bytesOf(Npy.read(npy(dict("|b1", "(3,)"), new byte[] {0, 1, 98}))))
        .containsExactly(0, 1, 1);
  }

  @Test
  void readsAHeaderWithoutItsElements() throws IOException {
    byte[] bytes = npy("{'descr': '>f8', 'fortran_order': True, 'shape': (4000000000, 3)}");
    for (ArrayHeader header : List.of(Npy.header(bytes), Npy.header(file("a", bytes)))) {
      assertThat(header.shape()).containsExactly(4_000_000_000L, 3);
      assertThat(header.dtype()).isEqualTo(DType.FLOAT64);
      assertThat(header.order()).isEqualTo(Order.F);
      assertThat(header.rank()).isEqualTo(2);
      assertThat(header.elementSize()).isEqualTo(8);
      assertThat(header.length()).isEqualTo(12_000_000_000L);
    }
  }

  @Test
  void readsSeveralArraysFromOneStream() throws IOException {
    Tensor second = matrix().get("1:");
    byte[] both =
        written(
            out -> {
              Npy.write(matrix(), out);
              Npy.write(second, out);
            });
    InputStream in = new ByteArrayInputStream(both);
    assertSame(Npy.read(in), matrix());
    assertSame(Npy.read(in), second);
    assertRefused(() -> Npy.read(in), "at its end");
    Path path = file("both.npy", both);
    assertThat(Npy.readAll(path)).extracting(Tensor::length).containsExactly(6L, 3L);
    assertRefused(() -> Npy.append(second, path), "another array");
    assertRefused(
        () -> Npy.readAll(new ByteArrayInputStream(both, 0, both.length - 1)), "truncated");
  }

  @Test
  void refusesEveryTruncation() throws IOException {
    byte[] whole = written(out -> Npy.write(matrix(), out));
    for (int length = 6; length < whole.length; length++) {
      byte[] part = Arrays.copyOf(whole, length);
      Path path = file("part.npy", part);
      assertRefused(() -> Npy.read(path), "part.npy", "truncated");
      assertRefused(() -> Npy.map(path), "truncated");
      assertRefused(() -> Npy.read(new ByteArrayInputStream(part)), "truncated");
    }
  }

  @Test
  void refusesAHugeClaimBeforeAllocating() throws IOException {
    for (String shape : List.of("(1000000, 1000000)", "(100000000,)")) {
      byte[] bytes = npy(dict("<f8", shape), new byte[1000]);
      try (Scope small =
          Scope.open(ScopeOptions.defaults().withBudget(Budget.of("small", 1 << 20)))) {
        assertRefused(() -> Npy.read(bytes), "truncated", "1000 follow");
        assertRefused(() -> Npy.read(file("a", bytes)), "truncated", "1000 follow");
        assertRefused(() -> Npy.read(new ByteArrayInputStream(bytes)), "truncated", "1000 follow");
      }
    }
  }

  @Test
  void keepsToTheBudgetOfItsScope() throws IOException {
    Path path = sparseNpy(40 << 20);
    try (Scope tight =
            Scope.open(ScopeOptions.defaults().withBudget(Budget.of("tight", 42 << 20)));
        InputStream in = Files.newInputStream(path)) {
      Npy.read(in).close();
      Tensor array = Npy.read(path);
      Npy.write(array, OutputStream.nullOutputStream());
      assertThatThrownBy(() -> Npy.read(path)).isInstanceOf(NativeMemoryException.class);
    }
  }

  @Test
  void refusesHeadersPastTheLimits() {
    Map.of(
            dict("<f4", "(" + "1,".repeat(33) + ")"),
            "rank 33",
            dict("<f4", "(4294967296, 4294967296, 0)"),
            "2^63",
            dict("<f8", "(4611686018427387904,)"),
            "address space",
            dict("<f4", "(99999999999999999999,)"),
            "size of",
            dict("<f4", "(-1,)"),
            "negative",
            dict("<f4", "(".repeat(5000)),
            "nest",
            dict("<f4", "(1,), 'x': '" + "y".repeat(5000) + "'"),
            "limit",
            dict("<f16", "(1,)"),
            "float128",
            "{'descr': '<f4', 'shape': ()}",
            "fortran_order",
            "import os",
            "not valid")
        .forEach((dict, word) -> assertRefused(() -> Npy.read(npy(dict)), word));
    assertRefused(() -> Npy.read("\u0093NUMPY\2\0\0\0\0\177".getBytes(ISO_8859_1)), "limit");
    assertRefused(() -> Npy.read("\u0093NUMPY\4\0\0\0".getBytes(ISO_8859_1)), "version 4.0");
  }

  @Test
  void passesOnTheFailuresOfAStream() throws IOException {
    IOException failure = new IOException("the connection dropped");
    InputStream failing =
        new InputStream() {
          @Override
          public int read() throws IOException {
            throw failure;
          }

          @Override
          public int read(byte[] bytes, int offset, int length) throws IOException {
            throw failure;
          }
        };
    InputStream start = new ByteArrayInputStream(npy(dict("<f4", "(9,)"), TWO_SHORTS));
    assertThatThrownBy(() -> Npy.read(new SequenceInputStream(start, failing))).isSameAs(failure);
    assertThatThrownBy(() -> Npz.open(failing)).isSameAs(failure);
    assertThatThrownBy(() -> Npy.read(folder.resolve("no")))
        .isInstanceOf(NoSuchFileException.class);
    assertThatThrownBy(() -> Npy.map(folder.resolve("no"))).isInstanceOf(NoSuchFileException.class);
    assertThatThrownBy(() -> Npy.read(NpyTest.class.getResourceAsStream("no.npy")))
        .hasMessageContaining("resource");
  }

  @Test
  void pointsBfloat16ToSafetensors() throws IOException {
    Tensor brain = matrix().castTo(DType.BFLOAT16);
    assertThatThrownBy(() -> Npy.write(brain, folder.resolve("a.npy")))
        .isInstanceOf(DTypeException.class)
        .hasMessageContaining("safetensors");
    assertThatThrownBy(() -> Npz.write(Map.of("w", brain), folder.resolve("a.npz")))
        .hasMessageContainingAll("'w'", "safetensors");
    assertThat(listing()).isEmpty();
  }

  @Test
  void mapsInEachMode() throws IOException {
    Path path = folder.resolve("a.npy");
    Npy.write(matrix(), path);
    assertThat(Npy.map(path).isReadOnly()).isTrue();
    assertThatThrownBy(() -> Npy.map(path).assign(0)).hasMessageContaining("read-only");
    assertThat(Npy.map(path, MapMode.PRIVATE).assign(9).toIntArray()).containsOnly(9);
    assertSame(Npy.read(path), matrix());
    try (Tensor shared = Npy.map(path, MapMode.READ_WRITE)) {
      shared.setDouble(1, 2, 60);
    }
    assertThat(Npy.read(path).toIntArray()).containsExactly(1, 2, 3, 4, 5, 60);
    try (Scope scope = Scope.open()) {
      Npy.map(path, MapMode.READ_WRITE).to(Device.virtual(0)).assign(8);
    }
    assertThat(Npy.read(path).toIntArray()).containsOnly(8);
    Path swapped = file("big.npy", npy(dict(">i2", "(2,)"), TWO_SHORTS));
    assertRefused(() -> Npy.map(swapped, MapMode.READ_WRITE), "big-endian");
  }

  @Test
  void mapsAndAppendsPast4Gigabytes() throws IOException {
    long length = 5L << 30;
    Path path = sparseNpy(length);
    Npy.append(Tensors.of(new int[] {7, 8}).castTo(DType.UINT8), path);
    Tensor mapped = Npy.map(path);
    assertThat(mapped.shape()).containsExactly(length + 2);
    assertThat(mapped.get("-3:").toIntArray()).containsExactly(0, 7, 8);
  }

  @Test
  void appendsToAnyFileOfTheSameRows() throws IOException {
    Path path = folder.resolve("a.npy");
    Npy.write(matrix().transpose(), path);
    Npy.append(Tensors.of(new float[] {7, 8}, 1, 2), path);
    // What an append that was killed leaves behind.
    Files.write(path, new byte[5], StandardOpenOption.APPEND);
    Npy.append(matrix().get(":, ::2"), path);
    assertThat(Npy.readAll(path).get(0).toIntArray())
        .containsExactly(1, 4, 2, 5, 3, 6, 7, 8, 1, 3, 4, 6);
    assertThatThrownBy(() -> Npy.append(matrix(), path)).isInstanceOf(ShapeException.class);
    assertThatThrownBy(() -> Npy.append(Tensors.zeros(DType.INT8, 1, 2), path))
        .isInstanceOf(DTypeException.class);

    Path tight = file("tight.npy", npy(dict(">i2", "(2,)"), TWO_SHORTS));
    Npy.append(Tensors.of(new short[] {3}), tight);
    assertThat(Npy.read(tight).toIntArray()).containsExactly(256, 512, 3);
  }

  @Test
  void concurrentAppendsLoseNoRow() throws IOException {
    Path path = folder.resolve("a.npy");
    IntStream.range(0, 40)
        .parallel()
        .forEach(
            i -> {
              try (Tensor row = Tensors.of(new int[] {i})) {
                Npy.append(row, path);
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
            });
    assertThat(Npy.read(path).toIntArray())
        .containsExactlyInAnyOrder(IntStream.range(0, 40).toArray());
  }
}

package dev.tandem.io;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT32;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tandem.Device;
import dev.tandem.Lease;
import dev.tandem.Scope;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.testing.ChildJvm;
import dev.tandem.testing.Counted;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.zip.Deflater;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.function.ThrowingConsumer;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A mapped file is truncated, or its disk fills. */
@EnabledOnOs(OS.LINUX)
class LostPagesTest extends Counted {
  private static final int HEADER = 128;

  @TempDir Path folder;

  /** Without the sync of a save, which these tests do not need. */
  private static Path rewrite(Path path, Tensor tensor) throws IOException {
    try (OutputStream out = Files.newOutputStream(path)) {
      Npy.write(tensor, out);
    }
    return path;
  }

  private Path ones(long length) throws IOException {
    return rewrite(Files.createTempFile(folder, "ones", ".npy"), Tensors.ones(FLOAT32, length));
  }

  private static void resize(Path path, long bytes) throws IOException {
    try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
      file.setLength(bytes);
    }
  }

  private static void assertTruncated(String use, ThrowingCallable call) {
    assertThatThrownBy(call, use)
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("truncated");
  }

  /** Java 17 throws its error at the next call into the JVM, which an array of arrays takes. */
  private static void assertJvmThrows(Runnable access) {
    assertThatThrownBy(
            () -> {
              access.run();
              assertThat(new int[1][1]).isNotEmpty();
            })
        .isInstanceOf(InternalError.class);
  }

  private Map<String, ThrowingConsumer<Tensor>> uses() {
    Device device = Device.virtual(0);
    Map<String, ThrowingConsumer<Tensor>> uses = new LinkedHashMap<>();
    uses.put("a reduction", x -> x.sum());
    uses.put("a small op", x -> x.get("-4:").add(1));
    uses.put("a small op in place", x -> x.get("-4:").addi(1));
    uses.put("a small product", x -> x.get("-4:").reshape(2, 2).mmul(Tensors.ones(FLOAT32, 2, 2)));
    uses.put("a fused op", x -> x.lazy().exp().mul(2).eval());
    uses.put("a sort", x -> x.sort(0));
    uses.put("an assignment", x -> x.assign(2));
    uses.put("a read of an element", x -> x.getDouble(x.length() - 1));
    uses.put("a write of an element", x -> x.setDouble(x.length() - 1, 2));
    uses.put("a copy out", Tensor::toFloatArray);
    uses.put("a copy in", x -> x.get("-2:").copyFrom(new float[2]));
    uses.put("printing", x -> assertThat(x.get("-2:").toString()).isEmpty());
    uses.put("a save", x -> Npy.write(x, folder.resolve("copy.npy")));
    uses.put("a save to a stream", x -> Npy.write(x.get("::-1"), new ByteArrayOutputStream()));
    uses.put("a save as text", x -> Csv.write(x, new ByteArrayOutputStream()));
    uses.put("a device's read", x -> x.to(device).neg());
    uses.put("a device's write", x -> x.to(device).assign(2));
    uses.put("a sync", x -> x.to(device).buffer().syncToSpecial());
    uses.put("a lease", Tensor::lease);
    return uses;
  }

  /** It is cut to nothing, to its header, within an inner page, and within its last page. */
  @ParameterizedTest
  @CsvSource({"8, 0", "8, 128", "8, 159", "5000, 0", "5000, 128", "5000, 9000", "5000, 20124"})
  void everyUseOfATruncatedFileThrows(int length, int bytes) throws IOException {
    for (MapMode mode : List.of(MapMode.READ_WRITE, MapMode.PRIVATE)) {
      for (var use : uses().entrySet()) {
        Path path = ones(length);
        try (Scope scope = Scope.open()) {
          Tensor mapped = Npy.map(path, mode);
          assertThat(mapped.sum().getDouble()).isEqualTo(length);
          resize(path, bytes);
          assertTruncated(use.getKey(), () -> use.getValue().accept(mapped));
          assertThatThrownBy(() -> mapped.getDouble(0)).hasMessageContaining(path.toString());
        }
      }
    }
    assertThat(folder.resolve("copy.npy")).doesNotExist();
  }

  @ParameterizedTest
  @CsvSource({"8, 4", "8, 8", "8, 9000", "5000, 8", "5000, 5000", "5000, 9000"})
  void aFileThatWasWrittenAnewIsNotTakenForTheOld(int before, int after) throws IOException {
    for (MapMode mode : List.of(MapMode.READ_ONLY, MapMode.PRIVATE, MapMode.READ_WRITE)) {
      Path path = ones(before);
      Tensor mapped = Npy.map(path, mode);
      rewrite(path, Tensors.arange(INT32, after));
      assertTruncated(mode.toString(), () -> mapped.getDouble(0));
      assertThat(Npy.map(path).getLong(after - 1)).isEqualTo(after - 1);
    }
  }

  @Test
  void aSmallIntegerAtTheEndIsWatchedToo() throws IOException {
    Path path = rewrite(folder.resolve("a.npy"), Tensors.of(new long[] {1, 0x0102}));
    Tensor readOnly = Npy.map(path);
    resize(path, HEADER + 9);
    assertTruncated("read", () -> readOnly.getLong(1));
    Tensor writable = Npy.map(rewrite(path, Tensors.of(new long[] {1, 2})), MapMode.READ_WRITE);
    writable.setLong(1, -1);
    resize(path, HEADER + 15);
    assertTruncated("write", () -> writable.setLong(0, 3));
  }

  @Test
  void aFileThatGrowsOrIsDeletedStaysMapped() throws IOException {
    Path path = rewrite(folder.resolve("rows.npy"), Tensors.arange(INT32, 3));
    Tensor mapped = Npy.map(path);
    Npy.append(Tensors.arange(INT32, 5000), path);
    assertThat(mapped.toIntArray()).containsExactly(0, 1, 2);
    Files.delete(path);
    Files.createFile(path);
    assertThat(mapped.toIntArray()).containsExactly(0, 1, 2);
  }

  @Test
  void anOpOnATruncatedOperandChangesNothing() throws IOException {
    Path path = folder.resolve("model.safetensors");
    Safetensors.write(Map.of("w", Tensors.ones(FLOAT32, 4)), path);
    try (Safetensors model = Safetensors.open(path)) {
      Tensor weight = model.map("w");
      resize(path, Files.size(path) - 4);
      Tensor product = Tensors.ones(FLOAT32, 4);
      assertTruncated("muli", () -> product.muli(weight));
      assertThat(product.toFloatArray()).containsOnly(1);
    }
  }

  /** The first takes the small ops' way, and the second the pool's threads. */
  @ParameterizedTest
  @ValueSource(ints = {4096, 1 << 22})
  void aCutDuringAnOpGivesNoWrongValue(int length) throws Exception {
    int threads = Tandem.threads();
    Tandem.setThreads(4);
    try {
      for (int round = 0; round < 8; round++) {
        Path path = ones(length);
        Tensor mapped = Npy.map(path, MapMode.PRIVATE);
        boolean writes = round % 2 == 1;
        CountDownLatch running = new CountDownLatch(1);
        CompletableFuture<?> sums =
            CompletableFuture.runAsync(
                () -> {
                  while (true) {
                    try (Scope scope = Scope.open()) {
                      Tensor product = writes ? mapped.muli(1) : mapped.mul(1);
                      assertThat(product.sum().getDouble()).isEqualTo(length);
                    } finally {
                      running.countDown();
                    }
                  }
                });
        running.await();
        resize(path, round * 2000L);
        assertTruncated("sum", () -> throwCause(sums));
      }
    } finally {
      Tandem.setThreads(threads);
    }
  }

  private static void throwCause(CompletableFuture<?> task) throws Throwable {
    throw task.handle((result, failure) -> failure.getCause()).join();
  }

  @Test
  void aCutDuringASaveThrowsAndSendsNoWrongElement() throws IOException {
    int length = 3 << 20;
    Path path = ones(length);
    Tensor mapped = Npy.map(path);
    ByteArrayOutputStream cutting =
        new ByteArrayOutputStream() {
          @Override
          public synchronized void write(byte[] bytes, int offset, int count) {
            super.write(bytes, offset, count);
            try {
              resize(path, 0);
            } catch (IOException e) {
              throw new AssertionError(e);
            }
          }
        };
    assertTruncated("save", () -> Npy.write(mapped, cutting));
    ByteBuffer sent = ByteBuffer.wrap(cutting.toByteArray()).order(ByteOrder.LITTLE_ENDIAN);
    assertThat(sent.capacity()).isLessThan(4 * length);
    assertThat(sent.getFloat(sent.capacity() - 4)).isOne();
  }

  @Test
  void leasedBytesThrowAsTheJdksOwnDo() throws IOException {
    Path path = ones(5000);
    Tensor mapped = Npy.map(path, MapMode.READ_WRITE);
    Lease lease = mapped.leaseWritable();
    ByteBuffer bytes = lease.bytes();
    Tensor wrapped = Tensors.wrap(bytes.slice(400, 16).order(bytes.order()), FLOAT32);
    resize(path, HEADER);
    assertJvmThrows(() -> bytes.getFloat(16_000));
    assertTruncated("wrapped", wrapped::sum);
    assertJvmThrows(() -> bytes.getFloat(0));
    assertJvmThrows(() -> bytes.putFloat(16_000, 1));
    assertTruncated("close", lease::close);
    assertThat(mapped.buffer().useCount()).isEqualTo(2);
  }

  @Test
  void nativeCodeThatReadsALeaseSurvivesAndTheLeaseThrows() throws IOException {
    Path path = ones(5000);
    Lease lease = Npy.map(path).lease();
    Deflater zlib = new Deflater();
    zlib.setInput(lease.bytes());
    resize(path, 0);
    zlib.deflate(new byte[1 << 16]);
    zlib.end();
    assertTruncated("close", lease::close);
  }

  @Test
  void aMappingOfTheJdksThrowsWrappedAndBare() throws IOException {
    Path path = ones(50_000);
    try (FileChannel file = FileChannel.open(path, READ, WRITE)) {
      ByteBuffer bare = file.map(MapMode.READ_ONLY, HEADER, 200_000);
      ByteBuffer bytes = file.map(MapMode.READ_WRITE, HEADER, 200_000);
      Tensor wrapped = Tensors.wrap(bytes.order(ByteOrder.nativeOrder()), FLOAT32);
      Tensor twice = Tensors.wrap(bytes, FLOAT32);
      assertThat(wrapped.sum().getDouble()).isEqualTo(50_000);
      file.truncate(8192);
      assertTruncated("sum", wrapped::sum);
      assertTruncated("element", () -> twice.setDouble(49_999, 2));
      assertJvmThrows(() -> bare.get(199_999));
      assertJvmThrows(() -> bytes.get(199_999));
      assertThat(bytes.getFloat(0)).isOne();
    }
  }

  @Test
  void classLoadersThatMapAtOnceAreAllGuarded() throws Exception {
    assertThat(ChildJvm.run(Loaders.class, "-Dfolder=" + folder).lines())
        .hasSize(3)
        .allMatch(line -> line.contains("truncated"));
  }

  /** Each loader has its own copy of the library, and all share the process's one handler. */
  public static final class Loaders implements Callable<String> {
    public static void main(String[] arguments) throws Exception {
      URL[] path = {locationOf(Tensor.class), locationOf(Loaders.class)};
      List<FutureTask<?>> tasks = new ArrayList<>();
      for (int i = 0; i < 3; i++) {
        ClassLoader loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader());
        Object copy = loader.loadClass(Loaders.class.getName()).getConstructor().newInstance();
        tasks.add(new FutureTask<>((Callable<?>) copy));
        new Thread(tasks.get(i)).start();
      }
      for (FutureTask<?> task : tasks) {
        System.out.println(task.get());
      }
    }

    private static URL locationOf(Class<?> type) {
      return type.getProtectionDomain().getCodeSource().getLocation();
    }

    @Override
    public String call() throws IOException {
      Path path = Files.createTempFile(Path.of(System.getProperty("folder")), "ones", ".npy");
      Npy.write(Tensors.ones(FLOAT32, 5000), path);
      for (int i = 0; i < 10_000; i++) {
        Npy.map(path).close();
      }
      try (Tensor mapped = Npy.map(path)) {
        Files.write(path, new byte[0]);
        return mapped.sum().toString();
      } catch (IllegalStateException e) {
        return e.toString();
      }
    }
  }

  /** A file system of 1 MiB, which only the child sees. */
  @ParameterizedTest
  @CsvSource({"false", "true"})
  void aFullDiskThrowsAndTakesLittleMemory(boolean withLibjsig) throws Exception {
    String mount = "mount -t tmpfs -o size=1m none \"$0\" && exec \"$@\"";
    List<String> command = new ArrayList<>(List.of("unshare", "-Urm", "sh", "-c", mount));
    command.add(folder.toString());
    assumeTrue(succeeds(command), "this system lets no test mount a file system");
    if (withLibjsig) {
      Path library = Path.of(System.getProperty("java.home"), "lib", "libjsig.so");
      command.addAll(List.of("env", "LD_PRELOAD=" + library));
    }
    command.addAll(ChildJvm.command(FullDisk.class, "-Dfolder=" + folder, "-Xmx32m"));
    assertThat(ChildJvm.run(command).lines())
        .hasSize(4)
        .allMatch(line -> line.endsWith("its disk is full or has failed") || line.equals("small"));
  }

  private static boolean succeeds(List<String> command) throws InterruptedException {
    try {
      return new ProcessBuilder(command).start().waitFor() == 0;
    } catch (IOException absent) {
      return false;
    }
  }

  static final class FullDisk {
    public static void main(String[] arguments) throws Exception {
      long length = 128 << 20;
      Path path = Path.of(System.getProperty("folder"), "sparse.npy");
      String facts = "{'descr': '<f4', 'fortran_order': False, 'shape': (" + length + ",), }";
      String header = "\u0093NUMPY\1\0v\0" + "%-117s\n".formatted(facts);
      try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
        file.writeBytes(header);
        file.setLength(HEADER + 4 * length);
      }
      Tensor[] maps = new Tensor[3];
      for (int i = 0; i < maps.length; i++) {
        maps[i] = Npy.map(path, MapMode.READ_WRITE);
      }
      long before = privateMemory();
      long most = before;
      Thread filling = new Thread(() -> report(() -> maps[0].assign(1)));
      filling.start();
      while (filling.isAlive()) {
        most = Math.max(most, privateMemory());
        filling.join(5);
      }
      // The pages where a thread of the fill began are on the disk, and the middle is such a place.
      report(() -> maps[1].setDouble(length / 2 - 5000, 1));
      report(() -> maps[2].get("-9000:").copyFrom(new float[9000]));
      System.out.println(most - before < 100 << 10 ? "small" : "large");
    }

    /** In KiB. */
    private static long privateMemory() throws IOException {
      return Files.readAllLines(Path.of("/proc/self/status")).stream()
          .filter(line -> line.startsWith("RssAnon"))
          .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
          .sum();
    }

    private static void report(Runnable write) {
      try {
        write.run();
      } catch (IllegalStateException e) {
        System.out.println(e.getMessage());
      }
    }
  }
}

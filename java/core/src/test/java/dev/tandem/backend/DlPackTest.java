package dev.tandem.backend;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT32;
import static dev.tandem.DType.INT8;
import static java.nio.ByteOrder.nativeOrder;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Compiled;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import dev.tandem.testing.ChildJvm;
import dev.tandem.testing.Counted;
import java.io.File;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import org.assertj.core.api.AbstractThrowableAssert;
import org.junit.jupiter.api.Test;

/**
 * {@code tests/dlpack} has a real producer and consumer. These are the cases that it cannot make.
 */
class DlPackTest extends Counted {
  // The offsets of dlpack.h, in a DLManagedTensorVersioned.
  private static final int DELETER = 16;
  private static final int DATA = 32;
  private static final int DEVICE = 40;
  private static final int RANK = 48;
  private static final int TYPE = 52;
  private static final int SHAPE = 56;
  private static final int STRIDES = 64;
  private static final int BYTE_OFFSET = 72;

  private static final Device VIRTUAL = Device.virtual(0);

  @Test
  void numPyProducesAndConsumes() throws Exception {
    ProcessBuilder python =
        new ProcessBuilder(
            System.getProperty("tandem.test.python"),
            "-B",
            "../../tests/dlpack/with_numpy.py",
            "-Djava.class.path=" + System.getProperty("tandem.test.jar"),
            "-Dtandem.cacheDir=" + System.getProperty("tandem.cacheDir"));
    python.environment().put("JAVA_HOME", System.getProperty("java.home"));
    Process process = python.redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
    assertThat(output).doesNotContain("panicked");
  }

  /** Lets {@code edit} change the bytes at an address. */
  private static void edit(long address, int length, Consumer<ByteBuffer> edit) {
    try (Tensor memory =
        Memory.adopt(MemorySpace.unpinnedHost(), address, () -> {}, INT8, length)) {
      ByteBuffer bytes = ByteBuffer.wrap(memory.toByteArray()).order(nativeOrder());
      edit.accept(bytes);
      memory.copyFrom(bytes.array());
    }
  }

  /** The struct of 0 to 5 in two rows, after an edit. Only its deleter frees them. */
  private static long struct(Consumer<ByteBuffer> edit) {
    try (Tensor tensor = Tensors.of(new int[] {0, 1, 2, 3, 4, 5}, 2, 3)) {
      long address = DlPack.export(tensor);
      edit(address, 80, edit);
      return address;
    }
  }

  private AbstractThrowableAssert<?, ?> refusalOf(Consumer<ByteBuffer> edit) {
    long address = struct(edit);
    assertThat(buffers()).isOne();
    AbstractThrowableAssert<?, ?> refusal = assertThatThrownBy(() -> DlPack.adopt(address));
    assertThat(buffers()).as("the deleter has run").isZero();
    return refusal;
  }

  @Test
  void whatTheSpecificationAllowsIsAdopted() {
    List<Consumer<ByteBuffer>> edits =
        List.of(
            s -> s.putLong(DATA, s.getLong(DATA) - 260).putLong(BYTE_OFFSET, 260),
            s -> s.putLong(STRIDES, 0),
            s -> s.putInt(4, 99),
            s -> s.putInt(DEVICE, 3));
    for (Consumer<ByteBuffer> edit : edits) {
      try (Tensor tensor = DlPack.adopt(struct(edit))) {
        assertThat(tensor.get(":, 1:").dup().toIntArray()).containsExactly(1, 2, 4, 5);
      }
    }
  }

  @Test
  void aStructMayHaveNoDeleter() {
    long[] deleter = {0};
    long address =
        struct(
            s -> {
              deleter[0] = s.getLong(DELETER);
              s.putLong(DELETER, 0);
            });
    DlPack.adopt(address).close();
    assertThat(buffers()).isOne();
    edit(address, 80, s -> s.putLong(DELETER, deleter[0]));
    DlPack.delete(address);
  }

  @Test
  void aRefusedStructIsDeleted() {
    refusalOf(s -> s.putInt(0, 2)).hasMessageContaining("DLPack 2.0");
    refusalOf(s -> s.putInt(DEVICE, 10)).isInstanceOf(DeviceException.class);
    refusalOf(s -> s.putInt(DEVICE, 2).putInt(DEVICE + 4, 77)).hasMessageContaining("cuda:77");
    refusalOf(s -> s.putShort(TYPE + 2, (short) 4)).isInstanceOf(DTypeException.class);
    refusalOf(s -> s.putInt(RANK, 33)).hasMessageContaining("rank 33");
    refusalOf(s -> s.putInt(RANK, -1)).hasMessageContaining("rank -1");
    refusalOf(s -> s.putLong(SHAPE, 0)).hasMessageContaining("shape is null");
    refusalOf(s -> s.putLong(DATA, 0)).hasMessageContaining("cannot be 0");
    refusalOf(s -> s.putLong(BYTE_OFFSET, 2)).hasMessageContaining("alignment");
    refusalOf(s -> edit(s.getLong(SHAPE), 8, sizes -> sizes.putLong(0, -2)))
        .hasMessageContaining("negative size");
    refusalOf(s -> edit(s.getLong(STRIDES), 16, steps -> steps.putLong(8, 1L << 62)))
        .isInstanceOf(ShapeException.class);
    assertThatThrownBy(() -> DlPack.adopt(0)).isInstanceOf(IllegalArgumentException.class);
  }

  @Test
  void onlyOneSideIsEverShared() {
    Tensor wrapped = Tensors.wrap(ByteBuffer.allocateDirect(4), INT8);
    assertThatThrownBy(() -> DlPack.export(wrapped.to(VIRTUAL))).hasMessageContaining("dup(");
    Tensor tensor = Tensors.ones(INT32, 3);
    for (Device first : List.of(Device.cpu(), VIRTUAL)) {
      long address = DlPack.exportLegacy(tensor.to(first));
      Device second = first == VIRTUAL ? Device.cpu() : VIRTUAL;
      assertThatThrownBy(() -> DlPack.export(tensor.to(second))).hasMessageContaining("shared");
      assertThatThrownBy(() -> tensor.buffer().expand(9)).hasMessageContaining("locked");
      DlPack.deleteLegacy(address);
    }
  }

  @Test
  void afterTheDeleterEachSideKeepsItsCopyAgain() {
    Tensor tensor = Tensors.ones(INT32, 3).to(VIRTUAL);
    DlPack.delete(DlPack.export(tensor));
    for (int i = 0; i < 3; i++) {
      assertThat(tensor.toIntArray()).containsExactly(1, 1, 1);
    }
    assertThat(copies()).containsExactly(1L, 1L);
  }

  @Test
  void aTraceRefusesAnExport() {
    try (Compiled lending = Compiled.unary(x -> x.add(DlPack.export(x)))) {
      assertThatThrownBy(() -> lending.apply(Tensors.ones(FLOAT32, 2)))
          .hasMessageContaining("cannot be compiled");
    }
  }

  @Test
  void anExportKeepsItsClassLoaderUntilItIsDeleted() throws Exception {
    List<String> command = ChildJvm.command(Server.class);
    command.add(System.getProperty("tandem.test.jar"));
    assertThat(ChildJvm.run(command)).isEqualTo("kept true, 7, gone true");
  }

  public static final class Application {
    private Application() {}

    public static long lend() {
      return DlPack.export(Tensors.full(INT8, 7, 1 << 20));
    }
  }

  static final class Server {
    private static long address;

    public static void main(String[] arguments) throws Exception {
      WeakReference<ClassLoader> loader = deploy(arguments[0]);
      for (int i = 0; i < 3; i++) {
        System.gc();
      }
      System.out.print("kept " + !loader.refersTo(null));
      try (Tensor tensor = DlPack.adopt(address)) {
        System.out.print(", " + tensor.min().getLong());
      }
      collectIn(loader.get());
      for (int i = 0; i < 100 && !loader.refersTo(null); i++) {
        System.gc();
        Thread.sleep(20);
      }
      System.out.print(", gone " + loader.refersTo(null));
    }

    private static WeakReference<ClassLoader> deploy(String jar) throws Exception {
      URL classes = Server.class.getProtectionDomain().getCodeSource().getLocation();
      URL[] path = {new File(jar).toURI().toURL(), classes};
      ClassLoader loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader());
      address = (long) loader.loadClass(Application.class.getName()).getMethod("lend").invoke(null);
      return new WeakReference<>(loader);
    }

    /** It saves the wait for that Tandem's cleaner. */
    private static void collectIn(ClassLoader loader) throws Exception {
      loader.loadClass(Memory.class.getName()).getMethod("gc").invoke(null);
    }
  }
}

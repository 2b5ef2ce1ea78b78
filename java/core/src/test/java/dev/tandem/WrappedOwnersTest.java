package dev.tandem;

import static dev.tandem.DType.INT8;
import static java.nio.file.StandardOpenOption.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.testing.ChildJvm;
import dev.tandem.testing.Counted;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.EnabledOnJre;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The owner of a wrapped buffer tries to free it. Reflection reaches what Java 17 lacks. */
class WrappedOwnersTest extends Counted {
  /** So many that a free unmaps them. */
  private static final int BYTES = 40 << 20;

  private static void invokeCleaner(ByteBuffer buffer) throws ReflectiveOperationException {
    Class<?> unsafe = Class.forName("sun.misc.Unsafe");
    Field instance = unsafe.getDeclaredField("theUnsafe");
    instance.setAccessible(true);
    unsafe.getMethod("invokeCleaner", ByteBuffer.class).invoke(instance.get(null), buffer);
  }

  private static long used(String pool) {
    return ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
        .filter(bean -> bean.getName().equals(pool))
        .mapToLong(BufferPoolMXBean::getMemoryUsed)
        .sum();
  }

  @Test
  void aCleanerWaitsForTheLastTensor() throws Exception {
    ByteBuffer buffer = ByteBuffer.allocateDirect(BYTES).put(BYTES - 1, (byte) 7);
    Tensor whole = Tensors.wrap(buffer, INT8);
    Tensor part = Tensors.wrap(buffer.duplicate().position(BYTES - 2).asReadOnlyBuffer(), INT8);
    long before = used("direct");
    invokeCleaner(buffer);
    assertThatThrownBy(() -> Tensors.wrap(buffer, INT8)).hasMessageContaining("freed");
    assertThat(whole.max().getLong()).isEqualTo(7);
    whole.close();
    assertThat(part.toLongArray()).containsExactly(0, 7);
    part.close();
    assertThat(before - used("direct")).isGreaterThan(BYTES / 2);
  }

  @Test
  void aCleanerRunsAtOnceWhenNoTensorIsOpen() throws Exception {
    ByteBuffer buffer = ByteBuffer.allocateDirect(BYTES);
    Tensors.wrap(buffer, INT8).close();
    assertThatThrownBy(
            () -> Tensors.wrap(buffer.slice(1, 2).order(ByteOrder.nativeOrder()), DType.INT16))
        .hasMessageContaining("alignment");
    long before = used("direct");
    invokeCleaner(buffer);
    assertThat(before - used("direct")).isGreaterThan(BYTES / 2);
  }

  @Test
  void anUnmapWaitsToo(@TempDir Path folder) throws Exception {
    Path path = Files.write(folder.resolve("bytes"), new byte[] {1, 2, 3});
    try (FileChannel file = FileChannel.open(path, READ)) {
      ByteBuffer buffer = file.map(FileChannel.MapMode.READ_ONLY, 0, 3);
      try (Tensor tensor = Tensors.wrap(buffer, INT8)) {
        invokeCleaner(buffer);
        assertThat(tensor.toLongArray()).containsExactly(1, 2, 3);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {64 << 10, 1 << 20, 10 << 20})
  void unclosedTensorsLeaveTheJdkItsDirectMemory(int bytes) throws Exception {
    assertThat(ChildJvm.run(Careless.class, "-XX:MaxDirectMemorySize=16m", "-Dbytes=" + bytes))
        .isEqualTo("wrapped 80 MiB");
  }

  static final class Careless {
    public static void main(String[] arguments) {
      long wrapped = 0;
      while (wrapped < 80 << 20) {
        ByteBuffer buffer = ByteBuffer.allocateDirect(Integer.getInteger("bytes"));
        wrapped += Tensors.wrap(buffer, INT8).length();
      }
      System.out.println("wrapped " + (wrapped >> 20) + " MiB");
    }
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_22)
  void aCleanerWaitsForABufferThatWentThroughASegment() throws Exception {
    ByteBuffer buffer = ByteBuffer.allocateDirect(BYTES).put(9, (byte) 7);
    Class<?> segments = Class.forName("java.lang.foreign.MemorySegment");
    Object segment = segments.getMethod("ofBuffer", Buffer.class).invoke(null, buffer);
    ByteBuffer view = (ByteBuffer) segments.getMethod("asByteBuffer").invoke(segment);
    Tensor tensor = Tensors.wrap(view, INT8);
    invokeCleaner(buffer);
    assertThat(tensor.max().getLong()).isEqualTo(7);
  }

  private static Object arena(String kind) throws ReflectiveOperationException {
    return Class.forName("java.lang.foreign.Arena").getMethod(kind).invoke(null);
  }

  private static ByteBuffer allocate(Object arena) throws ReflectiveOperationException {
    Object segment =
        Class.forName("java.lang.foreign.Arena")
            .getMethod("allocate", long.class, long.class)
            .invoke(arena, BYTES, 8);
    return (ByteBuffer)
        Class.forName("java.lang.foreign.MemorySegment").getMethod("asByteBuffer").invoke(segment);
  }

  @ParameterizedTest
  @ValueSource(strings = {"ofConfined", "ofShared"})
  @EnabledForJreRange(min = JRE.JAVA_22)
  void anArenaStaysOpenUntilTheLastViewIsClosed(String kind) throws Exception {
    AutoCloseable arena = (AutoCloseable) arena(kind);
    ByteBuffer buffer = allocate(arena).put(9, (byte) 7);
    Tensor whole = Tensors.wrap(buffer.slice(8, BYTES - 8), INT8);
    Tensor view = whole.get("1:");
    whole.close();
    assertThatThrownBy(arena::close).isInstanceOf(IllegalStateException.class);
    assertThat(view.max().getLong()).isEqualTo(7);
    CompletableFuture.runAsync(view::close).join();
    arena.close();
    assertThatThrownBy(() -> Tensors.wrap(buffer, INT8)).isInstanceOf(IllegalStateException.class);
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_22)
  void anAutomaticArenaLivesAsLongAsItsTensor() throws Exception {
    Tensor tensor = Tensors.wrap(allocate(arena("ofAuto")), INT8).assign(3);
    collect();
    assertThat(tensor.min().getLong()).isEqualTo(3);
  }

  @Test
  @EnabledOnJre(JRE.JAVA_17)
  void theIncubatorsScopeIsHeldAsAnArenaIs() throws Exception {
    assertThat(ChildJvm.run(Incubator.class, "--add-modules=jdk.incubator.foreign"))
        .endsWith("held 3 refused held 3 refused");
  }

  static final class Incubator {
    public static void main(String[] arguments) throws Exception {
      Class<?> scopes = Class.forName("jdk.incubator.foreign.ResourceScope");
      Class<?> segments = Class.forName("jdk.incubator.foreign.MemorySegment");
      for (String kind : new String[] {"newConfinedScope", "newSharedScope"}) {
        AutoCloseable scope = (AutoCloseable) scopes.getMethod(kind).invoke(null);
        Object segment =
            segments.getMethod("allocateNative", long.class, scopes).invoke(null, BYTES, scope);
        ByteBuffer buffer = (ByteBuffer) segments.getMethod("asByteBuffer").invoke(segment);
        try (Tensor tensor = Tensors.wrap(buffer, INT8).assign(3)) {
          try {
            scope.close();
          } catch (IllegalStateException e) {
            System.out.print("held " + tensor.min().getLong());
          }
        }
        scope.close();
        try {
          Tensors.wrap(buffer, INT8);
        } catch (IllegalStateException e) {
          System.out.print(" refused ");
        }
      }
    }
  }
}

package dev.tandem;

import static dev.tandem.DType.INT16;
import static dev.tandem.DType.INT8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.memory.Memory;
import dev.tandem.testing.Counted;
import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Reflection reaches what Java 17 lacks. */
class SegmentsTest extends Counted {
  /** So many that a free unmaps them. */
  private static final long BYTES = 40 << 20;

  private static Class<?> foreign(String name) throws ClassNotFoundException {
    return Class.forName("java.lang.foreign." + name);
  }

  private static Object call(Class<?> type, Object target, String name, Object... arguments)
      throws Exception {
    for (Method method : type.getMethods()) {
      MethodType boxed = MethodType.methodType(void.class, method.getParameterTypes()).wrap();
      if (method.getName().equals(name)
          && boxed.parameterCount() == arguments.length
          && IntStream.range(0, arguments.length)
              .allMatch(i -> boxed.parameterType(i).isInstance(arguments[i]))) {
        try {
          return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
          throw (Exception) e.getCause();
        }
      }
    }
    throw new NoSuchMethodException(name);
  }

  private static Object on(Object segment, String name, Object... arguments) throws Exception {
    return call(foreign("MemorySegment"), segment, name, arguments);
  }

  private static AutoCloseable arena(String kind) throws Exception {
    return (AutoCloseable) call(foreign("Arena"), null, kind);
  }

  private static Object allocate(Object arena, long bytes) throws Exception {
    return call(foreign("Arena"), arena, "allocate", bytes, 8L);
  }

  private static ByteBuffer byteAt(Object segment, long offset) throws Exception {
    return (ByteBuffer) on(on(segment, "asSlice", offset, 1L), "asByteBuffer");
  }

  @Test
  @EnabledForJreRange(max = JRE.JAVA_21)
  void anOlderJdkSaysWhatIsNeeded() {
    assertThatThrownBy(() -> Tensors.wrapSegment("", INT8)).hasMessageContaining("JDK 22");
    assertThatThrownBy(() -> Tensors.ones(INT8, 1).lease().segment(Object.class))
        .hasMessageContaining("JDK 22");
  }

  @ParameterizedTest
  @ValueSource(strings = {"ofConfined", "ofShared"})
  @EnabledForJreRange(min = JRE.JAVA_22)
  void anArenaStaysOpenWhileATensorIsOverIt(String kind) throws Exception {
    AutoCloseable arena = arena(kind);
    Object segment = on(allocate(arena, BYTES), "asSlice", 8L, 12L);
    Tensor tensor = Tensors.wrapSegment(segment, INT16, -1, 3);
    byteAt(segment, 10).put(0, (byte) 7);
    assertThatThrownBy(arena::close).isInstanceOf(IllegalStateException.class);
    assertThat(tensor.addi(1).getLong(1, 2)).isEqualTo(8);
    assertThat(byteAt(segment, 0).get(0)).isOne();
    CompletableFuture.runAsync(tensor::close).join();
    arena.close();
    assertThatThrownBy(() -> Tensors.wrapSegment(segment, INT8))
        .isInstanceOf(IllegalStateException.class);
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_22)
  void anAutomaticArenaLivesAsLongAsItsTensor() throws Exception {
    Tensor tensor = Tensors.wrapSegment(allocate(arena("ofAuto"), BYTES), INT8).assign(3);
    collect();
    assertThat(tensor.min().getLong()).isEqualTo(3);
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_22)
  void aRefusalLeavesTheArenaFreeToClose() throws Exception {
    try (AutoCloseable arena = arena("ofConfined")) {
      Object segment = allocate(arena, 8);
      assertThatThrownBy(() -> Tensors.wrapSegment(on(segment, "asSlice", 1L, 2L), INT16))
          .hasMessageContaining("alignment");
      assertThatThrownBy(() -> Tensors.wrapSegment(segment, INT16, 3))
          .isInstanceOf(ShapeException.class);
      assertThatThrownBy(CompletableFuture.runAsync(() -> Tensors.wrapSegment(segment, INT8))::join)
          .hasMessageContaining("WrongThreadException");
      try (Tensor readOnly = Tensors.wrapSegment(on(segment, "asReadOnly"), INT8)) {
        assertThatThrownBy(() -> readOnly.addi(1)).hasMessageContaining("read-only");
      }
    }
    assertThatThrownBy(() -> Tensors.wrapSegment(on(null, "ofArray", (Object) new int[1]), INT8))
        .hasMessageContaining("heap");
    assertThatThrownBy(() -> Tensors.wrapSegment("", INT8)).hasMessageContaining("String is not");
    assertThat(Tensors.wrapSegment(on(null, "ofAddress", 0L), INT16).shape()).containsExactly(0);
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_22)
  @EnabledOnOs(OS.LINUX)
  void aMappingOfOverTwoGibibytesGoesInAndOut(@TempDir Path folder) throws Exception {
    long bytes = 3L << 30;
    try (FileChannel file = FileChannel.open(folder.resolve("sparse"), CREATE, READ, WRITE)) {
      Object mapped =
          call(FileChannel.class, file, "map", MapMode.READ_WRITE, 0L, bytes, arena("ofAuto"));
      Tensor tensor = Tensors.wrapSegment(mapped, INT8);
      tensor.setLong(bytes - 1, 5);
      assertThat(byteAt(mapped, bytes - 1).get(0)).isEqualTo((byte) 5);
      try (Lease lease = tensor.get("1:").lease()) {
        Object back = lease.segment(foreign("MemorySegment"));
        assertThat(List.of(on(back, "byteSize"), on(back, "isReadOnly")))
            .containsExactly(bytes - 1, true);
        assertThat(byteAt(back, bytes - 2).get(0)).isEqualTo((byte) 5);
      }
      file.truncate(0);
      assertThatThrownBy(() -> tensor.getLong(bytes - 1)).isInstanceOf(IllegalStateException.class);
    }
    // The leased segment keeps the mapping until it is collected.
    collect();
  }

  @ParameterizedTest
  @ValueSource(longs = {BYTES, 1L << 31})
  @EnabledForJreRange(min = JRE.JAVA_22)
  void aSliceOfALeasedSegmentKeepsTheMemory(long bytes) throws Exception {
    ByteBuffer last;
    try (Tensor tensor = Tensors.zeros(INT16, bytes / 2);
        Lease lease = tensor.leaseWritable()) {
      last = byteAt(lease.segment(foreign("MemorySegment")), bytes - 2).put(0, (byte) 7);
      assertThat(tensor.getLong(-1)).isEqualTo(7);
    }
    collect();
    assertThat(Memory.stats().pendingBytes()).isGreaterThanOrEqualTo(bytes);
    assertThat(last.get(0)).isEqualTo((byte) 7);
    last = null;
    collect();
    assertThat(Memory.stats().pendingBytes()).isLessThan(bytes);
  }
}

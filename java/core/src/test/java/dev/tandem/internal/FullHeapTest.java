package dev.tandem.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Npz;
import dev.tandem.memory.Memory;
import dev.tandem.testing.ChildJvm;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** What the boundary does when Java has no room for a result or a message. */
class FullHeapTest {
  @Test
  void aCallThatFailsStillThrows() throws Exception {
    assertThat(ChildJvm.run(Starving.class, "-Xmx8m", "-XX:+UseSerialGC").lines())
        .containsExactly("OutOfMemoryError", "OutOfMemoryError", "OutOfMemoryError");
  }

  @Test
  void aResultThatTheHeapHasNoRoomToOwnIsFreed() throws Exception {
    assertThat(ChildJvm.run(Squeezed.class, "-Xmx8m", "-XX:+UseSerialGC", "-XX:-UseTLAB"))
        .isEqualTo("0 buffers are left");
  }

  /** Makes each allocation of a few calls fail in turn, by leaving them a little more each time. */
  static final class Squeezed {
    private Squeezed() {}

    public static void main(String[] arguments) throws IOException {
      squeeze();
      Memory.gc();
      System.out.println(Memory.stats().liveBuffers() + " buffers are left");
    }

    private static void squeeze() throws IOException {
      Tensor a = Tensors.ones(DType.FLOAT32, 4);
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      Npz.write(Map.of("a", a), bytes);
      Npz archive = Npz.open(new ByteArrayInputStream(bytes.toByteArray()));
      Runnable[] calls = {() -> a.add(a), () -> a.topK(2, 0), a::transpose, () -> read(archive)};
      for (Runnable call : calls) {
        Starving.outcome(call);
        Object[] crumbs = new Object[400];
        Arrays.setAll(crumbs, i -> new Object());
        Starving.fillTheHeap();
        for (int i = 0; Starving.outcome(call) != null; i++) {
          crumbs[i] = null;
        }
        Starving.ballast = null;
      }
    }

    private static void read(Npz archive) {
      try {
        archive.get(0);
      } catch (IOException e) {
        throw new AssertionError(e);
      }
    }
  }

  @Test
  void aMessageIsCutToALengthThatAStringHolds() {
    assertThatThrownBy(() -> NativeOps.opId("\0😀".repeat(1 << 20)))
        .isInstanceOf(IllegalArgumentException.class)
        .message()
        .startsWith("there is no op named \"\0😀\0")
        .endsWith("...")
        .hasSizeLessThan(1 << 17);
  }

  static final class Starving {
    private static Object @Nullable [] ballast;

    private Starving() {}

    public static void main(String[] arguments) {
      Runnable[] calls = {() -> NativeOps.release(0), NativeOps::memoryStats, NativeOps::opNames};
      for (Runnable call : calls) {
        // The first run links what the second needs.
        outcome(call);
        fillTheHeap();
        Throwable thrown = outcome(call);
        ballast = null;
        System.out.println(thrown == null ? "nothing" : thrown.getClass().getSimpleName());
      }
    }

    private static @Nullable Throwable outcome(Runnable call) {
      try {
        call.run();
        return null;
      } catch (RuntimeException | OutOfMemoryError e) {
        return e;
      }
    }

    private static void fillTheHeap() {
      for (int size = 1 << 16; size > 0; ) {
        try {
          Object[] link = new Object[size];
          link[0] = ballast;
          ballast = link;
        } catch (OutOfMemoryError e) {
          size /= 16;
        }
      }
    }
  }
}

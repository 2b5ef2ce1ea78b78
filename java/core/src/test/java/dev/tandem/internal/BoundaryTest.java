package dev.tandem.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemoryStats;
import dev.tandem.testing.Counted;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.lang.reflect.Parameter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** Calls the exports directly, with what the public classes would never pass. */
class BoundaryTest extends Counted {
  /** Parameters are named for the kind of handle that they take. */
  private static final Set<String> HANDLES =
      Set.of(
          "buffer", "a", "b", "hold", "pack", "stock", "handle", "archive", "policy", "budget",
          "parent");

  /** For these, 0 means none. */
  private static final Set<String> OPTIONAL = Set.of("policy", "budget", "parent");

  private static long handleOf(Tensor tensor) {
    return Internals.owner(tensor).identity();
  }

  @Test
  void everyExportRefusesZeroStaleWrongKindAndRandomHandles() {
    Tensor closed = Tensors.zeros(DType.FLOAT32, 4);
    closed.close();
    long buffer = handleOf(Tensors.zeros(DType.FLOAT32, 4));
    long pack =
        Owner.of(NativeOps.tadOnlyShapeInfo(new long[] {1, 2, 1, 8192, 1, 99}, new long[0]))
            .identity();
    MemoryStats before = Memory.stats();
    int checked = 0;
    for (Method export : NativeOps.class.getDeclaredMethods()) {
      Parameter[] parameters = export.getParameters();
      // These look at their file first, and would throw whatever the handle.
      if (Arrays.stream(parameters).anyMatch(p -> p.getName().matches("path|source|sink"))) {
        continue;
      }
      for (int i = 0; i < parameters.length; i++) {
        String name = parameters[i].getName();
        boolean declines = isShortWay(export) && !OPTIONAL.contains(name);
        if (declines || !HANDLES.contains(name) || parameters[i].getType() != long.class) {
          continue;
        }
        List<Long> bad = badHandles(closed, buffer);
        bad.addAll(OPTIONAL.contains(name) ? List.of() : List.of(0L));
        bad.addAll(
            name.equals("handle") ? List.of() : List.of(name.equals("pack") ? buffer : pack));
        for (long handle : bad) {
          Object[] arguments = Arrays.stream(parameters).map(p -> plausible(p, buffer)).toArray();
          arguments[i] = handle;
          assertThatThrownBy(
                  () -> export.invoke(null, arguments),
                  "%s with %s = %x",
                  export.getName(),
                  name,
                  handle)
              .cause()
              .isInstanceOfAny(ClosedException.class, IllegalArgumentException.class)
              .hasMessageMatching(".*(is closed|handle).*");
        }
        checked++;
      }
    }
    assertThat(checked).isGreaterThan(36);
    assertThat(Memory.stats()).isEqualTo(before);
  }

  @Test
  void theShortWayDeclinesBadHandlesAndOffsets() throws Exception {
    Tensor closed = Tensors.zeros(DType.FLOAT32, 4);
    closed.close();
    long buffer = handleOf(Tensors.zeros(DType.FLOAT32, 4));
    int checked = 0;
    for (Method export : NativeOps.class.getDeclaredMethods()) {
      if (!isShortWay(export)) {
        continue;
      }
      List<String> names = Arrays.stream(export.getParameters()).map(Parameter::getName).toList();
      Object[] good =
          Arrays.stream(export.getParameters()).map(p -> plausible(p, buffer)).toArray();
      if (names.contains("buffer")) {
        good[names.indexOf("offset")] = 1L;
      } else if (export.getName().endsWith("Unary")) {
        good[0] = Op.named("exp").id();
      }
      long answer = (long) export.invoke(null, good);
      assertThat(answer).as(export.getName()).isNotZero();
      if (!names.contains("buffer")) {
        NativeOps.release(answer);
      }
      for (int i = 0; i < good.length; i++) {
        boolean isHandle = names.get(i).matches("a|b|buffer");
        if (isHandle || names.get(i).endsWith("offset")) {
          for (long bad :
              isHandle ? badHandles(closed, buffer) : List.of(4L, -1L, Long.MAX_VALUE)) {
            Object[] arguments = good.clone();
            arguments[i] = bad;
            assertThat(export.invoke(null, arguments))
                .as("%s: %s", export, names.get(i))
                .isEqualTo(0L);
          }
          checked++;
        }
      }
    }
    assertThat(checked).isEqualTo(2 * (1 + 2 + 2 + 3 + 2 + 3));
  }

  /** These leave errors about operands to {@code execOp}. */
  private static boolean isShortWay(Method export) {
    return export.getName().startsWith("execDense");
  }

  private static List<Long> badHandles(Tensor closed, long open) {
    List<Long> bad = new ArrayList<>(List.of(handleOf(closed), open ^ 1L << 40, -1L));
    new Random(3).longs(20).forEach(bad::add);
    return bad;
  }

  private static Object plausible(Parameter parameter, long buffer) {
    String name = parameter.getName();
    Class<?> type = parameter.getType();
    if (type.isArray()) {
      return Array.newInstance(type.getComponentType(), 2);
    } else if (name.equals("mkn")) {
      return 1L << 32 | 1 << 16 | 1;
    } else if (type == long.class) {
      return OPTIONAL.contains(name)
          ? 0L
          : HANDLES.contains(name) ? buffer : name.endsWith("offset") ? 0L : 1L;
    } else if (type == int.class) {
      return Map.of("dtype", DType.FLOAT32.code(), "op", Op.named("add").id(), "device", -1)
          .getOrDefault(name, 0);
    }
    return Map.of(double.class, 0.0, boolean.class, false, String.class, "name").get(type);
  }

  @Test
  void noLayoutReachesOutsideItsBuffer() {
    Tensor tensor = Tensors.zeros(DType.FLOAT32, 6);
    List<Layout> layouts =
        List.of(
            new Layout(new long[] {7}, new long[] {1}, 0),
            new Layout(new long[] {6}, new long[] {1}, 1),
            new Layout(new long[] {6}, new long[] {1}, -1),
            new Layout(new long[] {2, 3}, new long[] {-3, 1}, 2),
            new Layout(new long[] {5}, new long[] {1L << 62}, 0),
            new Layout(new long[] {2}, new long[] {1}, Long.MAX_VALUE));
    for (Layout layout : layouts) {
      Tensor bad = Internals.view(tensor, layout);
      List<ThrowingCallable> uses =
          List.of(bad::sum, bad::exp, () -> bad.add(bad), () -> bad.assign(1.0), bad::toFloatArray);
      uses.forEach(use -> assertThatThrownBy(use).isInstanceOf(IndexOutOfBoundsException.class));
    }
    assertThatThrownBy(() -> NativeOps.dbGetDouble(handleOf(tensor), 6))
        .isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> NativeOps.dbCopyDoubles(handleOf(tensor), 0, new double[6], false))
        .isInstanceOf(DTypeException.class);
    assertThat(buffers()).isOne();
  }

  @Test
  void aFrameWithABadHandleOrCutShortIsRefused() {
    long buffer = handleOf(Tensors.zeros(DType.FLOAT32, 1));
    long[] frame = {Op.named("exp").id(), 0, 0, 1, -1, buffer, 0, 1, 1, 1, 0, 0, 0};
    NativeOps.release(NativeOps.execOp(frame)[1]);
    for (int length = 0; length < frame.length; length++) {
      long[] cut = Arrays.copyOf(frame, length);
      assertThatThrownBy(() -> NativeOps.execOp(cut)).hasMessageContaining("cut short");
    }
    frame[5] = buffer ^ 1L << 40;
    assertThatThrownBy(() -> NativeOps.execOp(frame)).isInstanceOf(ClosedException.class);
    assertThatThrownBy(() -> NativeOps.execOp(null)).isInstanceOf(IllegalArgumentException.class);
  }

  @Test
  void aLibraryFromAnotherBuildIsRefused() {
    assertThatThrownBy(() -> Boot.start(NativeOps.abiHash() + 1))
        .isInstanceOf(UnsatisfiedLinkError.class);
  }

  @Test
  void theDefaultLimitLeavesRoomForTheHeap() {
    assertThat(Boot.defaultLimit(1024L << 20, 256L << 20)).isEqualTo((1024L - 256 - 192) << 20);
    assertThat(Boot.defaultLimit(1024L << 20, Long.MAX_VALUE)).isEqualTo(64L << 20);
    assertThat(Boot.parseSize("limit", "3G")).isEqualTo(3L << 30);
    assertThatThrownBy(() -> Boot.parseSize("limit", "1.5g")).hasMessageContaining("-Dlimit=1.5g");
  }
}

package dev.tandem.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.call.Signature;
import dev.tandem.internal.lifetime.Owner;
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
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Calls the exports directly, with what the public classes would never pass. */
class BoundaryTest extends Counted {
  /** Parameters are named for the kind of handle that they take. */
  private static final Set<String> HANDLES =
      Set.of(
          "buffer", "hold", "pack", "managed", "handle", "archive", "policy", "budget", "parent");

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
      // These look at their file or their call first, and would throw whatever the handle.
      if (Arrays.stream(parameters)
          .anyMatch(p -> p.getName().matches("path|source|sink|signature"))) {
        continue;
      }
      for (int i = 0; i < parameters.length; i++) {
        String name = parameters[i].getName();
        if (!HANDLES.contains(name) || parameters[i].getType() != long.class) {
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
    assertThat(checked).isGreaterThan(32);
    assertThat(Memory.stats()).isEqualTo(before);
  }

  /**
   * A float32 vector on the CPU for each operand, the last of which is the output if it is given.
   */
  private static long[] signature(String op, long length, int inputs, int outputs) {
    long[] tensor = {Device.cpu().id(), DType.FLOAT32.code(), 1, length, 1};
    LongStream.Builder words = LongStream.builder().add(Op.named(op).id()).add(0);
    for (int count : new int[] {inputs, outputs}) {
      words.add(count);
      IntStream.range(0, count).forEach(i -> Arrays.stream(tensor).forEach(words));
    }
    return words.add(0).add(0).build().toArray();
  }

  private static long run(long id, long[] signature, long[] all) {
    return run(id, signature, null, all);
  }

  private static long run(long id, long[] signature, long[] more, long[] all) {
    return NativeOps.runCall(
        id, signature, more, all[0], all[1], all[2], all[3], all[4], all[5], all[6]);
  }

  @ParameterizedTest
  @CsvSource({"add, 4, 2, 1", "add, 5000, 2, 1", "clip, 4, 3, 0", "clip, 5000, 3, 0"})
  void aRunRefusesBadHandlesDtypesAndOffsets(String op, long length, int inputs, int outputs) {
    Tensor closed = Tensors.zeros(DType.FLOAT32, length);
    closed.close();
    long buffer = handleOf(Tensors.zeros(DType.FLOAT32, length));
    long narrow = handleOf(Tensors.zeros(DType.INT8, length));
    long[] signature = signature(op, length, inputs, outputs);
    long id = NativeOps.prepareCall(signature)[0];
    long[] good = {buffer, 0, buffer, 0, buffer, 0, 0};
    long result = run(id, signature, good);
    if (outputs == 0) {
      NativeOps.release(result);
    }
    for (int i = 0; i < good.length; i++) {
      List<Long> bad = new ArrayList<>(List.of(1L, -1L, Long.MAX_VALUE, Long.MIN_VALUE));
      if (i % 2 == 0) {
        bad.addAll(badHandles(closed, buffer));
        bad.addAll(List.of(narrow, Signature.tag(1.0), i < 6 ? 0 : narrow));
      }
      for (long word : bad) {
        long[] arguments = good.clone();
        arguments[i] = word;
        assertThatThrownBy(() -> run(id, signature, arguments), "word %d = %x", i, word)
            .isInstanceOfAny(
                ClosedException.class,
                IllegalArgumentException.class,
                IndexOutOfBoundsException.class);
      }
    }
    assertThat(buffers()).isEqualTo(2);
  }

  @Test
  void aCallThatTheBackendDoesNotKnowIsPreparedFromItsSignature() {
    Tensor ones = Tensors.ones(DType.FLOAT32, 4);
    long buffer = handleOf(ones);
    run(-7, signature("add", 4, 2, 1), new long[] {buffer, 0, buffer, 0, buffer, 0, 0});
    assertThat(ones.toFloatArray()).containsExactly(2, 2, 2, 2);
  }

  @Test
  void aRunWithTooFewOperandsOrTooLittleRoomLeavesNothing() {
    long buffer = handleOf(Tensors.zeros(DType.FLOAT32, 4));
    long[] clip = signature("clip", 4, 3, 1);
    long[] three = {buffer, 0, buffer, 0, buffer, 0, 0};
    assertThatThrownBy(() -> run(-8, clip, new long[1], three))
        .hasMessageContaining("not those that the call was prepared for");
    long[] qr = {Op.named("qr").id(), 0, 1, -1, DType.FLOAT32.code(), 2, 2, 2, 2, 1, 0, 1, 0, 0};
    assertThatThrownBy(() -> run(-9, qr, new long[0], three)).hasMessageContaining("too short");
    assertThat(buffers()).isOne();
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
  void aSignatureThatIsCutShortIsRefused() {
    long[] signature = signature("exp", 1, 1, 0);
    assertThat(NativeOps.prepareCall(signature)).endsWith(1, 0, 1, 1);
    for (int length = 0; length < signature.length; length++) {
      long[] cut = Arrays.copyOf(signature, length);
      assertThatThrownBy(() -> NativeOps.prepareCall(cut)).hasMessageContaining("cut short");
    }
    assertThatThrownBy(() -> NativeOps.prepareCall(null))
        .isInstanceOf(IllegalArgumentException.class);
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

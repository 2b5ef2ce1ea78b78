package dev.tandem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.memory.Memory;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Compiled programs give the eager ones' results, and leave the same in every tensor that they can
 * write. Sums are of integers, so all values must be equal.
 */
final class RandomProgramsTest {
  private static final int CALLS = 4;

  @ParameterizedTest
  @CsvSource({"4, false, 600", "4, true, 100", "70, false, 40", "132, false, 30"})
  void agreeWithEagerOps(int side, boolean onDevice, int programs) {
    int fused = 0;
    long live = Memory.stats().liveBytes();
    for (int seed = 0; seed < programs; seed++) {
      try (Scope scope = Scope.open()) {
        Device device = onDevice ? Device.virtual(0) : Device.cpu();
        fused += check(seed + 1000L * side, side, device).contains("fused") ? 1 : 0;
      }
    }
    assertThat(fused).isGreaterThan(programs / 3);
    assertThat(Memory.stats().liveBytes()).isLessThanOrEqualTo(live);
  }

  private static String check(long seed, int side, Device device) {
    World eager = new World(seed, side, device);
    World traced = new World(seed, side, device);
    int[] runs = {0};
    try (Compiled compiled =
        Compiled.of(
            arguments -> {
              runs[0]++;
              return traced.program(arguments);
            })) {
      for (int call = 0; call < CALLS; call++) {
        List<Tensor> expected = new ArrayList<>(eager.program(eager.arguments(call)));
        List<Tensor> actual = new ArrayList<>(compiled.apply(traced.arguments(call)));
        for (int round = 0; round < 2; round++) {
          String where = "seed %d, call %d, round %d".formatted(seed, call, round);
          assertSame(actual, expected, where, compiled);
          assertSame(traced.state, eager.state, where, compiled);
          // A write through one result shows which of them share memory, and with what.
          for (List<Tensor> results : List.of(expected, actual)) {
            if (round == 0 && !results.get(0).isReadOnly()) {
              results.get(0).assign(1);
            }
          }
        }
      }
      assertThat(runs[0]).as("seed %d: %s", seed, compiled.explain()).isOne();
      return compiled.explain();
    }
  }

  private static void assertSame(
      List<Tensor> actual, List<Tensor> expected, String where, Compiled compiled) {
    assertThat(actual).hasSameSizeAs(expected);
    for (int i = 0; i < actual.size(); i++) {
      Tensor a = actual.get(i);
      Tensor e = expected.get(i);
      boolean same =
          a.dtype() == e.dtype()
              && a.device() == e.device()
              && Arrays.equals(a.shape(), e.shape())
              && Arrays.equals(a.strides(), e.strides())
              && a.eq(e).logicalOr(a.neq(a).logicalAnd(e.neq(e))).all().getBoolean();
      if (!same) {
        throw new AssertionError(
            "%s, tensor %d: %s, not %s%n%s".formatted(where, i, a, e, compiled.explain()));
      }
    }
  }

  /** The tensors that a program can reach, and the program. Equal seeds make equal worlds. */
  private static final class World {
    final List<Tensor> state = new ArrayList<>();
    private final long seed;
    private final int side;
    private final Device device;
    private final DType dtype;
    private final Rng rng;

    private Random random = new Random(0);
    private List<Tensor> pool = List.of();

    World(long seed, int side, Device device) {
      this.seed = seed;
      this.side = side;
      this.device = device;
      dtype = seed % 3 == 0 ? DType.INT32 : DType.FLOAT32;
      rng = Rng.seeded(seed);
      for (int rows : new int[] {side, side, side + CALLS + 1, side + CALLS}) {
        state.add(rng.integers(-3, 4, DType.INT32, rows, side).castTo(dtype).to(device));
      }
    }

    /** Views at other offsets in each call. The second may overlap the first, or be captured. */
    List<Tensor> arguments(int call) {
      state.get(0).addi(1);
      Tensor first = state.get(2).get(Index.interval(call, call + side));
      return List.of(
          first,
          switch ((int) (seed % 5)) {
            case 0 -> state.get(2).get(Index.interval(call + 1, call + 1 + side));
            case 1 -> state.get(1).transpose();
            default -> state.get(3).get(Index.interval(CALLS - call, CALLS - call + side));
          });
    }

    List<Tensor> program(List<Tensor> arguments) {
      random = new Random(seed * 0x9e3779b97f4a7c15L);
      pool = new ArrayList<>(List.of(state.get(0), state.get(1).flip(1)));
      pool.addAll(arguments);
      for (int steps = 2 + random.nextInt(30); steps > 0; steps--) {
        pool.add(step());
      }
      return List.of(pool.get(pool.size() - 1), any(), viewOf(any()).get(Index.from(1)));
    }

    /** Each tensor of the pool is a square. The latest are the likeliest. */
    private Tensor any() {
      int back = random.nextInt(random.nextInt(3) == 0 ? pool.size() : 2);
      return pool.get(pool.size() - 1 - back);
    }

    private Tensor writable() {
      Tensor tensor = any();
      return tensor.isReadOnly() ? tensor.dup() : tensor;
    }

    private Tensor viewOf(Tensor x) {
      return switch (random.nextInt(5)) {
        case 0 -> x.transpose();
        case 1 -> x.flip(random.nextInt(2));
        case 2 -> x.get(Index.point(random.nextInt(side))).broadcastTo(side, side);
        default -> x.reshape(side, side);
      };
    }

    private Tensor square(Tensor part) {
      return part.castTo(dtype).broadcastTo(side, side);
    }

    private Tensor step() {
      Tensor x = any();
      Index row = Index.point(random.nextInt(side));
      return switch (random.nextInt(29)) {
        case 0, 1 -> x.add(any());
        case 2 -> x.sub(any().get(row));
        case 3 -> x.mul(random.nextInt(3) - 1);
        case 4 -> x.maximum(any()).neg();
        case 5 -> Tensors.where(x.gt(any()), any(), any());
        case 6 -> x.abs().sqrt().castTo(DType.FLOAT16).minimum(99).castTo(dtype);
        case 7, 8 -> viewOf(x);
        case 9 -> writable().addi(x);
        case 10 -> writable().muli(-1);
        case 11 -> writable().assign(viewOf(x));
        case 12 -> writable().get(row).subi(x.get(Index.point(0))).broadcastTo(side, side);
        case 13 -> x.add(1, writable());
        case 14 -> square(x.add(any()).max(true, random.nextInt(2)));
        case 15 -> square(x.gt(0).sum(true, random.nextInt(2)));
        case 16 -> x.clip(-2, 2).mmul(any().clip(-2, 2));
        case 17 -> x.clip(-2, 2).mmul(state.get(1).clip(-2, 2)).add(any()).abs();
        case 18 -> x.lazy().mul(2).sub(any()).eval();
        case 19 -> x.add(2).reshape(-1).abs().reshape(side, side);
        case 20 -> x.dup(random.nextBoolean() ? Order.C : Order.F);
        case 21 -> Tensors.zerosLike(x).put(new Index[] {row}, x.get(row));
        case 22 -> square(Tensors.of(random.ints(side, -3, 4).toArray()).to(device));
        case 23 -> x.take(any().argMax(1), 0);
        case 24 -> writable().addAt(Index.of(x.argMin(0)), any().clip(-2, 2));
        case 25 -> x.add(rng.integers(0, 3, DType.INT8, side, side));
        case 26 -> square(x.add(3).mul(x.add(3)).lazy().abs().min(true, 0).eval());
        case 27 -> {
          Tensor z = Tensors.complex(x.gt(0).castTo(DType.FLOAT32), any().castTo(DType.FLOAT32));
          z.real().addi(2);
          yield z.conj().mul(z).add(1).real().minimum(99).castTo(dtype);
        }
        default ->
            dtype.isInteger() ? x.cumsum(1).castTo(dtype) : Nn.linear(x, any()).tanh().mul(3);
      };
    }
  }
}

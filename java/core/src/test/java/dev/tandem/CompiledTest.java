package dev.tandem;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.grad.Grad;
import dev.tandem.io.Npy;
import dev.tandem.junit.LeakCheckExtension;
import dev.tandem.linalg.Linalg;
import dev.tandem.linalg.MatrixNorm;
import dev.tandem.memory.Budget;
import dev.tandem.memory.Memory;
import dev.tandem.nn.KvCache;
import dev.tandem.nn.Nn;
import dev.tandem.nn.Quantization;
import dev.tandem.nn.Quantized;
import dev.tandem.random.Rng;
import dev.tandem.signal.Fft;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(LeakCheckExtension.class)
final class CompiledTest {
  private final List<Compiled> made = new ArrayList<>();

  /** Of the functions' Java code. */
  private final AtomicInteger runs = new AtomicInteger();

  private Scope scope;

  @BeforeEach
  void open() {
    scope = Scope.open();
  }

  @AfterEach
  void close() {
    made.forEach(Compiled::close);
    scope.close();
  }

  private Compiled compile(UnaryOperator<Tensor> function) {
    Compiled compiled =
        Compiled.unary(
            x -> {
              runs.incrementAndGet();
              return function.apply(x);
            });
    made.add(compiled);
    return compiled;
  }

  private static Tensor of(double... values) {
    return Tensors.of(values);
  }

  private static void assertValues(Tensor tensor, double... expected) {
    assertThat(tensor.toDoubleArray()).containsExactly(expected);
  }

  private static <T> T unchecked(Callable<T> work) {
    try {
      return work.call();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new AssertionError(e);
    }
  }

  @Test
  void tracesOnceForEachSignatureAndResultsOutliveLaterCalls() {
    Compiled f = compile(x -> x.mul(2).add(1));
    List<Tensor> results = List.of(f.apply(of(1, 2)), f.apply(of(3, 4)), f.apply(of(5, 6)));
    assertThat(runs).hasValue(1);
    assertValues(f.apply(of(1, 2, 3)), 3, 5, 7);
    assertValues(f.apply(of(1, 2).flip(0)), 5, 3);
    assertThat(f.apply(of(1, 2).castTo(FLOAT32)).dtype()).isEqualTo(FLOAT32);
    assertThat(runs).hasValue(4);
    f.close();
    assertValues(Tensors.concat(0, results), 3, 5, 7, 9, 11, 13);
    assertThatThrownBy(() -> f.apply(of(1))).isInstanceOf(ClosedException.class);
  }

  @Test
  void aLengthThatAlwaysChangesIsRarelyTracedAndOneThatSettlesIs() {
    Compiled f = compile(x -> x.add(1).sum());
    for (int length = 1; length <= 640; length++) {
      assertValues(f.apply(Tensors.ones(FLOAT64, length)), 2 * length);
    }
    assertThat(f.explain()).containsPattern("traces: 1\\d made");
    runs.set(0);
    IntStream.range(0, 10).forEach(i -> f.apply(Tensors.ones(FLOAT64, 1000)));
    assertThat(runs.get()).isLessThanOrEqualTo(2);
  }

  @Test
  void keepsTheTracesThatWereUsedLast() {
    Compiled f = compile(x -> x.add(Tensors.of(new double[] {1})));
    for (int length = 1; length <= 100; length++) {
      f.apply(Tensors.ones(FLOAT64, length));
      assertValues(f.apply(of(7)), 8);
    }
    assertThat(runs).hasValue(100);
    assertThat(f.explain()).startsWith("traces: 100 made, 32 kept");
  }

  @Test
  void dropsAndFusesWork() {
    Tensor w = Rng.seeded(1).normal(FLOAT32, 8, 8);
    Compiled f =
        compile(
            x -> {
              x.sort(0).exp();
              Tensor hidden = Nn.linear(x, w).gelui().addi(x);
              return hidden.softmax(-1).mul(hidden.softmax(-1)).reshape(-1).add(1).sum();
            });
    f.apply(w.dup());
    assertThat(f.explain())
        .contains("in 3 steps", "then gelu add", "softmax(", "mul add sum", "arena: 512 bytes");
  }

  @Test
  void aProductIntoAnotherDtypeIsRoundedToIt() {
    Compiled wide = compile(x -> x.mmul(x, Tensors.zeros(FLOAT64, 1, 1)).add(1));
    Compiled narrow = compile(x -> x.mmul(x, Tensors.zeros(DType.FLOAT16, 1, 1)).sub(2208));
    Tensor x = Tensors.full(FLOAT32, 47.0, 1, 1);
    for (int call = 0; call < 3; call++) {
      assertValues(wide.apply(x), 2210);
      // The square is 2209, and float16 has only even numbers there.
      assertValues(narrow.apply(x), 0);
    }
  }

  @Test
  void aSingularMatrixAfterARegularOneHasAnInfiniteCondition() {
    Compiled f = compile(x -> Linalg.cond(x.reshape(2, 2), MatrixNorm.ONE));
    assertValues(f.apply(of(1, 0, 0, 4)), 4);
    assertValues(f.apply(of(1, 2, 2, 4)), Double.POSITIVE_INFINITY);
    assertThat(runs).hasValue(1);
  }

  @Test
  void capturedTensorsAreReadAndWrittenInEachCall() {
    Tensor weight = of(1, 2);
    Tensor total = of(0, 0);
    Compiled f = compile(x -> total.addi(x.mul(weight.flip(0))).mul(10));
    assertValues(f.apply(of(1, 1)), 20, 10);
    weight.setDouble(new long[] {0}, 5);
    assertValues(f.apply(of(1, 1)), 40, 60);
    assertValues(total, 4, 6);
    assertThat(runs).hasValue(1);
    weight.close();
    assertThatThrownBy(() -> f.apply(of(1, 1))).isInstanceOf(ClosedException.class);
    assertValues(total, 4, 6);
  }

  @Test
  void tensorsThatItMakesStartAnewInEachCall() {
    Compiled f =
        compile(
            x -> {
              Tensor data = Tensors.of(new double[][] {{1, 2}, {3, 4}});
              data.get("0").addi(x);
              Tensor zeros = Tensors.zeros(FLOAT64, 2);
              zeros.setDouble(new long[] {1}, 10);
              return data.addi(zeros.addi(x));
            });
    for (int call = 0; call < 3; call++) {
      assertValues(f.apply(of(call, 0)), 1 + 2 * call, 12, 3 + call, 14);
    }
    Compiled constant = compile(x -> of(1, 2));
    for (int call = 0; call < 3; call++) {
      assertValues(constant.apply(of(0)).addi(1), 2, 3);
    }
    assertThat(runs).hasValue(2);
  }

  @Test
  void anArgumentMayShareMemoryWithACapturedTensorOnlyLater() {
    ByteBuffer bytes = ByteBuffer.allocateDirect(24).order(ByteOrder.nativeOrder());
    Tensor captured = Tensors.wrap(bytes, FLOAT64);
    Compiled f =
        compile(
            x -> {
              Tensor before = x.mul(2);
              captured.get("1:").assign(x.get(":2"));
              return before.add(x);
            });
    assertValues(f.apply(of(1, 2, 3)), 3, 6, 9);
    assertValues(f.apply(of(1, 2, 3)), 3, 6, 9);
    // Another buffer over the same bytes, which hold 0, 1, 2.
    assertValues(f.apply(Tensors.wrap(bytes, FLOAT64)), 0, 2, 5);
    assertThat(runs).hasValue(1);
    assertValues(f.apply(captured), 0, 0, 2);
    assertValues(f.apply(of(1, 2, 3)), 3, 6, 9);
  }

  @Test
  void whatALaterCallWouldNotRepeatThrowsAndNamesTheLine(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("x.npy");
    Tensor captured = of(1, 2);
    Npy.write(captured, file);
    Rng rng = Rng.seeded(1);
    Map<String, UnaryOperator<Tensor>> refused =
        Map.ofEntries(
            Map.entry("getDouble", x -> x.sum().getDouble() > 0 ? x : x.neg()),
            Map.entry("getLong", x -> x.mul(captured.getLong(0))),
            Map.entry("copyTo", x -> of(x.flip(0).toDoubleArray())),
            Map.entry("copyFrom", x -> captured.copyFrom(new float[] {1, 2})),
            Map.entry("lease", x -> x.mul(x.lease().bytes().getDouble())),
            Map.entry("buffer", x -> x.mul(x.buffer().length())),
            Map.entry("locality", x -> x.mul(x.locality().toString().length())),
            Map.entry("countNonzero", x -> x.get(Index.of(x.gt(1)))),
            Map.entry("add", x -> x.add(unchecked(() -> Npy.read(file)))),
            Map.entry("draws", x -> x.mul(rng.draws())),
            Map.entry(
                "write",
                x ->
                    unchecked(
                        () -> {
                          Npy.write(x, file);
                          return x;
                        })),
            Map.entry(
                "setDouble",
                x -> {
                  x.setDouble(new long[] {0}, 9);
                  return x;
                }));
    Tensor x = of(1, 2);
    long live = Memory.stats().liveBytes();
    refused.forEach(
        (use, function) -> {
          Compiled f = compile(function);
          for (int call = 0; call < 6; call++) {
            assertThatThrownBy(() -> f.apply(x))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageMatching(use + " at .*CompiledTest.java:\\d+\\) cannot be compiled.*");
          }
        });
    assertValues(x, 1, 2);
    assertThat(Memory.stats().liveBytes()).isEqualTo(live);
  }

  @Test
  void whatNoTraceCouldStandForRunsOpByOp() {
    Tensor[] state = {of(0)};
    Compiled keeps = compile(x -> state[0] = state[0].add(x).keep());
    Compiled seeds = compile(x -> x.add(Rng.seeded(1).integers(0, 1000, DType.INT32, 1)));
    Tensor weight = of(1);
    Compiled joins = compile(x -> x.add(CompletableFuture.supplyAsync(weight::neg).join()));
    Compiled hands = compile(x -> x.add(CompletableFuture.supplyAsync(x::getDouble).join()));
    Compiled catches =
        compile(
            x -> {
              try {
                return of(5, 6).take(x.castTo(DType.INT64), 0);
              } catch (IndexOutOfBoundsException e) {
                return x;
              }
            });
    double drawn = seeds.apply(of(0)).getDouble();
    assertValues(catches.apply(of(7)), 7);
    assertValues(catches.apply(of(1)), 6);
    for (int call = 1; call < 4; call++) {
      assertValues(keeps.apply(of(1)), call);
      assertValues(seeds.apply(of(0)), drawn);
      assertValues(joins.apply(of(0)), -call);
      assertValues(hands.apply(of(call)), 2 * call);
      weight.addi(1);
    }
    assertThat(keeps.explain()).contains("0 kept", "keeps a tensor");
    assertThat(joins.explain()).contains("another thread");
  }

  @Test
  void opsOfEveryFamilyGiveTheirEagerResults() {
    Quantized packed = Quantized.of(Rng.seeded(1).normal(FLOAT32, 8, 32), Quantization.Q8_0);
    List<BiFunction<Tensor, Rng, Tensor>> functions =
        List.of(
            (x, rng) -> Fft.irfft(Fft.rfft(x).mul(2).conj()),
            (x, rng) -> Nn.linear(x, packed).silu(),
            (x, rng) -> x.rolling(3, 0).mean().get("2:"),
            (x, rng) -> Linalg.svd(x).s(),
            (x, rng) -> Linalg.inv(x.add(Tensors.eye(FLOAT32, 32))),
            (x, rng) -> x.topK(3, 1).indices(),
            (x, rng) -> Tensors.concat(0, List.of(x, x.neg(), x, x.exp())).median(0),
            (x, rng) -> rng.categorical(x),
            (x, rng) -> rng.poisson(x.abs(), 32, 32),
            (x, rng) -> rng.gamma(2, 1, FLOAT32, 32).add(x),
            (x, rng) -> rng.permutation(x));
    for (BiFunction<Tensor, Rng, Tensor> function : functions) {
      Rng eager = Rng.seeded(2);
      Rng traced = Rng.seeded(2);
      Compiled f = compile(x -> function.apply(x, traced));
      for (int call = 0; call < 3; call++) {
        Tensor x = Rng.seeded(call).normal(FLOAT32, 32, 32);
        assertValues(f.apply(x), function.apply(x, eager).toDoubleArray());
      }
    }
    assertThat(runs).hasValue(functions.size());
  }

  @Test
  void aCacheOfKeysGrowsInEachCall() {
    try (KvCache cache = KvCache.of(FLOAT64, 16)) {
      Compiled f = compile(x -> cache.append(x.reshape(1, 1), x.reshape(1, 1)).keys().sum());
      for (int call = 1; call <= 8; call++) {
        assertValues(f.apply(of(call)), call * (call + 1) / 2.0);
      }
    }
  }

  @Test
  void aTableThatIsMadeOnFirstUseIsCapturedFromTheSecondCallOn() {
    List<Tensor> cache = new ArrayList<>();
    Compiled f =
        compile(
            x -> {
              if (cache.isEmpty()) {
                cache.add(of(10, 20).keep(scope));
              }
              return x.add(cache.get(0));
            });
    for (int call = 0; call < 5; call++) {
      assertValues(f.apply(of(call)), 10 + call, 20 + call);
    }
    assertThat(runs).hasValue(2);
  }

  @Test
  void aBadIndexThrowsBeforeAnyWriteAndLeaksNothing() {
    for (Device device : List.of(Device.cpu(), Device.virtual(0))) {
      Tensor table = of(10, 20).to(device);
      Tensor total = of(0).to(device);
      Compiled f = compile(ids -> total.addi(table.take(ids, 0)).add(1));
      Compiled unused = compile(ids -> List.of(table.take(ids, 0), ids).get(1));
      Tensor good = Tensors.of(new long[] {1});
      Tensor bad = Tensors.of(new long[] {2});
      f.apply(good);
      unused.apply(good);
      long live = Memory.stats().liveBytes();
      assertThatThrownBy(() -> f.apply(bad))
          .isInstanceOf(IndexOutOfBoundsException.class)
          .hasMessageContaining("take");
      assertThatThrownBy(() -> unused.apply(bad)).isInstanceOf(IndexOutOfBoundsException.class);
      assertThat(Memory.stats().liveBytes()).isEqualTo(live);
      assertValues(f.apply(good), 41);
    }
  }

  @Test
  void theArenaCountsAgainstTheCallersBudget() {
    Tensor x = Tensors.ones(FLOAT32, 1 << 16);
    Compiled f = compile(y -> y.cumsum(0).cumsum(0).cumsum(0).cumsum(0).min());
    f.apply(x);
    long arena = 2 * 4 * x.length();
    Budget enough = Budget.of("enough", 2 * arena);
    Budget tight = Budget.of("tight", arena - 1);
    try (Scope request = Scope.open(ScopeOptions.defaults().withBudget(enough))) {
      assertValues(f.apply(x), 1);
    }
    assertThat(enough.peakBytes()).isGreaterThanOrEqualTo(arena);
    try (Scope request = Scope.open(ScopeOptions.defaults().withBudget(tight))) {
      assertThatThrownBy(() -> f.apply(x)).isInstanceOf(NativeMemoryException.class);
    }
    assertThat(enough.usedBytes() + tight.usedBytes()).isZero();
  }

  @Test
  void movesBetweenDevicesHappenInEachCall() {
    Device device = Device.virtual(0);
    Compiled f = compile(x -> x.add(1).dup(device).mul(2).to(Device.cpu()).add(x).to(device));
    for (int call = 0; call < 3; call++) {
      Tensor result = f.apply(of(call));
      assertThat(result.device()).isEqualTo(device);
      assertValues(result, 3 * call + 2);
    }
    assertThat(runs).hasValue(1);
  }

  @Test
  void complexNumbersAndTheirPartsShareAStorage() {
    for (Device device : List.of(Device.cpu(), Device.virtual(0))) {
      Tensor all = Tensors.arange(FLOAT64, 9).to(device);
      Tensor elsewhere = of(0);
      Compiled parts =
          compile(
              z -> {
                Tensor copy = z.dup();
                copy.imag().addi(z.real());
                // With a step on another device there is no arena.
                elsewhere.addi(1);
                return Tensors.zerosLike(z).assign(copy).imag();
              });
      Compiled pairs = compile(x -> x.reshape(2, 2).viewAsComplex().dup().flip(0).viewAsReal());
      for (int start = 0; start < 6; start += 2) {
        Tensor x = all.get(Index.interval(start, start + 4));
        assertValues(parts.apply(x.reshape(2, 2).viewAsComplex()), 2 * start + 1, 2 * start + 5);
        assertValues(pairs.apply(x), start + 2, start + 3, start, start + 1);
      }
      assertThat(runs.getAndSet(0)).isEqualTo(2);
      assertThatThrownBy(() -> pairs.apply(all.get("1:5"))).hasMessageContaining("viewAsComplex");
      runs.set(0);
    }
  }

  @Test
  void gradientsPassThroughItAndItNests() {
    Tensor w = of(3);
    Compiled inner = compile(x -> x.square().mul(w));
    Compiled outer = compile(x -> inner.apply(x).add(x));
    for (int call = 1; call < 4; call++) {
      Tensor x = of(call);
      assertValues(inner.apply(x), 3 * call * call);
      assertValues(outer.apply(x), 3 * call * call + call);
      assertValues(Grad.of(List.of(x), () -> outer.apply(x)).get(x), 6 * call + 1);
      assertValues(Grad.of(List.of(w), () -> outer.apply(x)).get(w), call * call);
    }
  }

  @Test
  void aGradientThatLooksAtValuesHoldsForOthers() {
    Compiled f = compile(x -> Grad.of(List.of(x), () -> x.cumprod(0).sum()).get(x));
    assertValues(f.apply(of(2, 3, 4)), 16, 10, 6);
    assertValues(f.apply(of(2, 0, 4)), 1, 10, 0);
    assertThat(runs).hasValue(1);
  }

  @Test
  void manyThreadsCallItWhileItsTracesComeAndGo() {
    Tensor offset = of(1);
    Compiled f = compile(x -> x.add(offset).cumsum(0).mul(of(2)).max());
    List<CompletableFuture<Void>> threads = new ArrayList<>();
    for (int thread = 0; thread < 6; thread++) {
      int own = thread;
      Runnable calls =
          () -> {
            for (int call = 0; call < 1500; call++) {
              int length = call % 2 == 0 ? 5 : 1 + (call / 4 + own) % 50;
              try (Scope each = Scope.open()) {
                assertValues(f.apply(Tensors.full(FLOAT64, own, length)), 2 * length * (own + 1));
              }
            }
          };
      threads.add(CompletableFuture.runAsync(calls, work -> new Thread(work).start()));
    }
    threads.forEach(CompletableFuture::join);
    assertThat(runs.get()).isLessThan(6 * 1500 / 2);
  }

  @Test
  void wrongCallsSayWhy() {
    Compiled none = Compiled.of(xs -> List.of());
    made.add(none);
    assertThat(none.apply(List.of())).isEmpty();
    assertThat(none.apply(List.of())).isEmpty();
    assertThatThrownBy(() -> none.apply(of(1))).hasMessageContaining("gave 0 results");
    Compiled f = compile(Tensor::neg);
    assertThatThrownBy(() -> f.apply(List.of())).hasMessageContaining("takes 1 tensor, but got 0");
    Tensor closed = of(1);
    f.apply(closed);
    closed.close();
    assertThatThrownBy(() -> f.apply(closed)).isInstanceOf(ClosedException.class);
  }
}

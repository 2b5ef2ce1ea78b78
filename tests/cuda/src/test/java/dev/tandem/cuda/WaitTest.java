package dev.tandem.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.OpContext;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import dev.tandem.nn.Nn;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** What the host waits for, and the errors that it hears of only then. */
final class WaitTest extends OnMock {
  private static Tensor at(int... positions) {
    return Tensors.of(positions).to(GPU);
  }

  private static void assertBadIndex(ThrowingCallable call) {
    assertThatThrownBy(call)
        .isInstanceOf(IndexOutOfBoundsException.class)
        .hasMessageContaining("77");
  }

  @Test
  void gathersAndWhatFollowsThemDoNotWait() {
    Tensor x = count(10).to(GPU);
    Tensor next = at(1, 2, 3, 4, 5, 6, 7, 8, 9, 0);
    assertLine(x.take(next).get(":9"), 1, 1);
    long waits = Counter.WAITS.get();
    for (int i = 0; i < 30; i++) {
      x = x.take(next).addi(1);
    }
    assertThat(Counter.WAITS.get()).isEqualTo(waits);
    assertLine(x, 1, 30);
  }

  /** From the third round on the launches are replayed, and later the statuses are reused. */
  @Test
  void eachRunHasAnOutcomeOfItsOwn() {
    Tensor x = count(10).to(GPU);
    for (int round = 0; round < 100; round++) {
      Tensor good = x.take(at(3, 4));
      if (round % 3 == 0) {
        assertBadIndex(x.take(at(3, 77))::toIntArray);
      }
      assertLine(good, 1, 3);
    }
  }

  @Test
  void theNextWaitThrowsOnceAndWhatDependsOnTheIndexAlways() {
    Tensor x = count(10).to(GPU);
    Tensor bad = x.take(at(77)).add(1);
    for (int i = 0; i < 300; i++) {
      x.take(at(1)).close();
    }
    assertBadIndex(GPU::synchronize);
    GPU.synchronize();
    assertBadIndex(bad::toIntArray);
    assertBadIndex(() -> bad.sum().getLong());
    assertBadIndex(() -> bad.dup(OTHER).toIntArray());
    assertThat(CompletableFuture.supplyAsync(bad::toIntArray))
        .failsWithin(Duration.ofMinutes(1))
        .withThrowableThat()
        .withCauseInstanceOf(IndexOutOfBoundsException.class);
    assertLine(x.add(1), 1, 1);
  }

  @Test
  void nothingOlderIsWrittenFromABadIndex() {
    Tensor x = count(2).to(GPU).add(5);
    assertBadIndex(() -> x.addi(x.take(at(0, 77)).mul(2)));
    assertBadIndex(() -> count(2).assign(x.take(at(0, 77))));
    try (OpContext context = OpContext.create()) {
      context.setInputs(count(9).to(GPU), at(0, 77)).setIArguments(0).setOutputs(x);
      assertBadIndex(() -> context.exec("take"));
    }
    assertLine(x, 1, 5);
  }

  @Test
  void anUnrelatedWriteNeitherThrowsNorLosesTheError() {
    Tensor x = count(4).to(GPU);
    x.take(at(77));
    x.addAt(Index.of(at(0, 1, 2, 3)), at(1, 1, 1, 1));
    assertBadIndex(x::toIntArray);
    assertLine(x, 1, 1);
  }

  @Test
  void aLossDoesNotWaitForItsClasses() {
    Tensor logits = Tensors.zeros(MemorySpace.device(GPU), DType.FLOAT32, 2, 3);
    assertThat(Nn.crossEntropy(logits, at(0, 1)).getDouble()).isBetween(1.0986, 1.0987);
    long waits = Counter.WAITS.get();
    Tensor loss = Nn.crossEntropy(logits, at(0, 77));
    assertThat(Counter.WAITS.get()).isEqualTo(waits);
    assertBadIndex(loss::getDouble);
  }

  @Test
  void oneElementMovesAlone() {
    Tensor x = count(100_000).to(GPU).add(1);
    long bytes = Memory.stats().deviceToHostBytes();
    assertThat(x.getLong(99)).isEqualTo(100);
    assertThat(Memory.stats().deviceToHostBytes() - bytes).isEqualTo(4);
  }

  /** The mock runs a stream only when something waits for it, so its kernels count as running. */
  @Test
  void aLargeUploadDoesNotWaitForQueuedKernels() {
    int length = 5_000_000;
    Tensor small = count(10).to(GPU).add(1);
    long waits = Counter.WAITS.get();
    Tensor large = count(length).to(GPU);
    large.buffer().syncToSpecial();
    assertThat(Counter.WAITS.get()).isEqualTo(waits);
    large.buffer().tickDeviceWrite();
    assertLine(large.to(Device.cpu()), 1, 0);
    assertLine(small, 1, 1);
  }
}

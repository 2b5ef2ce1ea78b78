package dev.tandem;

import static dev.tandem.DType.BOOL;
import static dev.tandem.DType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.tandem.internal.Op;
import dev.tandem.internal.call.Call;
import dev.tandem.junit.ScopeExtension;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Positions and counts that are no longer what they were when they were checked or counted. */
@ExtendWith(ScopeExtension.class)
final class UnstableIndicesTest {
  private static final int LENGTH = 20_000;

  @Test
  void aPositionThatAnotherThreadChangesNeverReachesOutsideTheView() {
    Tensor storage = Tensors.of(new long[] {-1, 7, -1});
    Tensor table = storage.get("1:2");
    Tensor positions = Tensors.zeros(INT64, LENGTH);
    AtomicBoolean done = new AtomicBoolean();
    CompletableFuture<Void> meddler =
        CompletableFuture.runAsync(
            () -> {
              for (long turn = 0; !done.get(); turn++) {
                positions.setLong(LENGTH - 1, turn & 1);
              }
            });
    try {
      for (int round = 0; round < 1000; round++) {
        try (Tensor taken = table.take(positions, 0)) {
          assertThat(taken.getLong(-1)).isEqualTo(7);
          table.put(Index.of(positions), 7);
        } catch (IndexOutOfBoundsException refused) {
          assertThat(refused).hasMessageContaining("index");
        }
      }
    } finally {
      done.set(true);
      meddler.join();
    }
    assertThat(storage.toLongArray()).containsExactly(-1, 7, -1);
  }

  @Test
  void aCountThatIsWrongIsRefused() {
    Tensor mask = Tensors.ones(BOOL, 200);
    Tensor counts = Tensors.ones(INT64, 200);
    for (long wrong : new long[] {0, 199, 201}) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> Call.of(Op.named("nonzero")).input(mask).ints(wrong).run())
          .withMessageContaining("200 elements are not zero");
      assertThatIllegalArgumentException()
          .isThrownBy(
              () -> Call.of(Op.named("repeat")).input(mask).input(counts).ints(0, wrong).run())
          .withMessageContaining("add up to 200");
    }
  }
}

package dev.tandem.internal.lifetime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Internals;
import dev.tandem.testing.Counted;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class OwnerTest extends Counted {
  @Test
  void aKeepThatRacesWithACloseStrandsNoTensor() throws Exception {
    for (int round = 0; round < 50; round++) {
      Scope target = Scope.open();
      CountDownLatch started = new CountDownLatch(1);
      FutureTask<Void> keeper =
          new FutureTask<>(
              () -> {
                try (Scope own = Scope.open()) {
                  for (int i = 0; i < 2000; i++) {
                    Tensors.zeros(DType.INT8, 1).keep(target);
                    started.countDown();
                  }
                } catch (ClosedException expected) {
                  assertThat(expected).hasMessageContaining("the scope to keep it in");
                }
                return null;
              });
      new Thread(keeper).start();
      started.await();
      target.close();
      keeper.get();
      assertThat(buffers()).isZero();
    }
  }

  @Test
  void aThreadThatIsStillInAClosedSharedScopeUsesItsOwn() {
    Tensor later;
    try (Scope own = Scope.open()) {
      Scope shared = Internals.sharedScope(ScopeOptions.defaults());
      Scopes.Entry stay = Internals.enterShared(shared, () -> null);
      Tensor inside = Tensors.zeros(DType.INT8, 1);
      shared.close();
      later = Tensors.zeros(DType.INT8, 1);
      assertThat(inside.isClosed() && !later.isClosed()).isTrue();
      assertThat(stay.leaveIfHere()).isFalse();
    }
    assertThat(later.isClosed()).isTrue();
  }
}

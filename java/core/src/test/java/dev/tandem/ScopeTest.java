package dev.tandem;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tandem.backend.InteropDataBuffer;
import dev.tandem.backend.ShapeInfo;
import dev.tandem.backend.TadPack;
import dev.tandem.memory.Memory;
import dev.tandem.testing.Counted;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;

class ScopeTest extends Counted {
  private static Tensor tensor() {
    return Tensors.zeros(DType.INT8, 1);
  }

  @Test
  void keepMovesOneScopeOutAndDetachLeavesAll() {
    Scope outer = Scope.open();
    Scope inner = Scope.open();
    List<Tensor> tensors =
        List.of(tensor(), tensor().keep(), tensor().keep().keep(), tensor().detach());
    inner.close();
    assertThat(tensors).extracting(Tensor::isClosed).containsExactly(true, false, false, false);
    outer.close();
    assertThat(tensors).extracting(Tensor::isClosed).containsExactly(true, true, true, false);
    tensors.get(3).close();
  }

  @Test
  void keepLeavesWhatTheInnermostScopeDoesNotOwn() throws Exception {
    List<Tensor> tensors = new ArrayList<>();
    Lease lease;
    InteropDataBuffer buffer;
    try (Scope outer = Scope.open()) {
      Tensor x = tensor();
      TopK best = x.topK(1, 0);
      lease = tensor().lease();
      buffer = x.buffer();
      tensors.addAll(List.of(x, best.values(), best.indices()));
      try (Scope inner = Scope.open()) {
        x.addi(1).keep();
        best.keep();
        lease.keep();
        buffer.keep();
        onThreads(1, x::keep);
      }
      assertThat(tensors).noneMatch(Tensor::isClosed);
    }
    assertThat(tensors).allMatch(Tensor::isClosed);
    assertThat(lease.isClosed() && buffer.isClosed()).isTrue();
    assertThat(buffers()).isZero();
  }

  @Test
  void keepInANamedScopeCrossesSeveralAndShortensNoLife() {
    Tensor older = tensor();
    Tensor detached = tensor().detach();
    List<Tensor> kept = new ArrayList<>();
    TadPack pack;
    Scope target = Scope.open();
    try (Scope middle = Scope.open()) {
      Tensor between = tensor();
      try (Scope inner = Scope.open()) {
        kept.addAll(List.of(between.keep(target), tensor().keep(target).keep(middle).keep()));
        kept.addAll(between.topK(1, 0).keep(target).tensors());
        pack = TadPack.of(ShapeInfo.of(between), 0).keep(target);
        older.keep(target);
        detached.keep(target);
      }
    }
    assertThat(kept).noneMatch(Tensor::isClosed);
    assertThat(pack.isClosed()).isFalse();
    target.close();
    assertThat(kept).allMatch(Tensor::isClosed);
    assertThat(pack.isClosed()).isTrue();
    assertThat(older.isClosed() || detached.isClosed()).isFalse();
    assertThatThrownBy(() -> older.keep(target)).isInstanceOf(ClosedException.class);
    detached.close();
  }

  @Test
  void threadsKeepTensorsInAScopeThatTheyDoNotHave() throws Exception {
    for (Scope request : List.of(Scope.open(), Scope.create())) {
      Callable<Tensor> work =
          () -> {
            try (Scope own = Scope.open()) {
              Tensor first = tensor().keep(request);
              for (int i = 0; i < 100; i++) {
                tensor().keep(request);
                tensor().keep(request).close();
              }
              return first;
            }
          };
      assertThat(onThreads(4, work)).noneMatch(Tensor::isClosed);
      assertThat(buffers()).isEqualTo(404);
      request.close();
      assertThat(buffers()).isZero();
    }
  }

  @Test
  void keptOwnersSurviveWhileAScopeGrows() {
    List<Tensor> kept = new ArrayList<>();
    try (Scope scope = Scope.open()) {
      for (int i = 0; i < 1000; i++) {
        kept.add(tensor().keep());
        tensor();
      }
    }
    assertThat(kept).noneMatch(Tensor::isClosed);
    assertThat(buffers()).isEqualTo(1000);
  }

  @Test
  void closingAScopeClosesThoseInsideIt() {
    Scope outer = Scope.open();
    Scope inner = Scope.open();
    Tensor tensor = tensor();
    outer.close();
    assertThat(inner.isClosed() && tensor.isClosed()).isTrue();
    Tensor later = tensor();
    inner.close();
    assertThat(later.isClosed()).isFalse();
  }

  @Test
  void onlyItsThreadClosesAnOpenedScope() throws Exception {
    Scope scope = Scope.open();
    assertThat(onThreads(1, () -> catchThrowable(scope::close)).get(0))
        .isInstanceOf(IllegalStateException.class);
    assertThat(scope.isClosed()).isFalse();
  }

  @Test
  void aCreatedScopeMovesBetweenThreads() throws Exception {
    Scope task = Scope.create();
    Tensor outside = tensor();
    Tensor first;
    try (Scope.Binding binding = task.enter()) {
      first = tensor();
    }
    Callable<Tensor> resume =
        () -> {
          try (Scope.Binding binding = task.enter()) {
            return tensor();
          }
        };
    Tensor second = onThreads(1, resume).get(0);
    Tensor after = tensor();
    task.close();
    assertThat(List.of(outside, first, second, after))
        .extracting(Tensor::isClosed)
        .containsExactly(false, true, true, false);
    assertThatThrownBy(task::enter).isInstanceOf(ClosedException.class);
  }

  private static final class Constants {
    static final Tensor FORGOTTEN = tensor();
    static final Tensor DETACHED = tensor().detach();
  }

  @Test
  void aStaticTensorThatDiedWithARequestSaysWhatToDo() {
    Memory.setTracing(true);
    try (Scope request = Scope.open()) {
      Constants.FORGOTTEN.add(Constants.DETACHED);
    } finally {
      Memory.setTracing(false);
    }
    assertThatThrownBy(Constants.FORGOTTEN::neg)
        .isInstanceOf(ClosedException.class)
        .hasMessageContainingAll("static final", "detach() it where it is made, at ", "ScopeTest");
    Constants.DETACHED.neg();
    Constants.DETACHED.close();
    assertThatThrownBy(Constants.DETACHED::neg).hasMessageNotContaining("static final");
  }

  @Test
  void anAbandonedScopeLeavesItsTensorsToTheCollector() {
    Tensor survivor = inAbandonedScope();
    collect();
    assertThat(buffers()).isOne();
    assertThat(survivor.getLong()).isZero();
    survivor.close();
  }

  private static Tensor inAbandonedScope() {
    try (Scope.Binding binding = Scope.create().enter()) {
      tensor();
      return tensor();
    }
  }

  @Test
  void aThreadCapHoldsInScopesInside() {
    int all = Tandem.threads();
    try (Scope capped = Scope.open(ScopeOptions.defaults().withThreads(1));
        Scope inner = Scope.open(ScopeOptions.defaults().withThreads(8))) {
      assertThat(Tandem.threads()).isOne();
      assertThat(Tensors.ones(DType.INT8, 1 << 22).sum().getLong()).isEqualTo(1 << 22);
    }
    assertThat(Tandem.threads()).isEqualTo(all);
  }
}

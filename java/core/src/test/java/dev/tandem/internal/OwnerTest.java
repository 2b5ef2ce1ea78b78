package dev.tandem.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.testing.Counted;
import org.junit.jupiter.api.Test;

class OwnerTest extends Counted {
  /** Another thread's {@code keep} has chosen a scope, and goes on only after that has closed. */
  @Test
  void aLateKeepStrandsNoTensorInAClosedScope() {
    Tensor tensor;
    try (Scope outer = Scope.open()) {
      Region chosen;
      try (Scope middle = Scope.open()) {
        chosen = Scopes.innermost();
        try (Scope inner = Scope.open()) {
          tensor = Tensors.zeros(DType.FLOAT32, 4).keep();
        }
        tensor.keep();
      }
      Internals.owner(tensor).moveTo(chosen);
    }
    assertThat(tensor.isClosed()).isTrue();
  }
}

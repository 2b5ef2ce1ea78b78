package dev.tandem.internal.grad;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.backend.OpContext;
import org.junit.jupiter.api.Test;

final class RulesTest {
  @Test
  void everyOpHasARuleOrAReason() {
    assertThat(OpContext.opNames()).filteredOn(op -> !Rules.isListed(op)).isEmpty();
  }
}

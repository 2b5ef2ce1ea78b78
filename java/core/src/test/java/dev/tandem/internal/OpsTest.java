package dev.tandem.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.backend.OpContext;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

final class OpsTest {
  @Test
  void theGeneratedConstantsAreTheLoadedLibrarysOps() throws IllegalAccessException {
    List<Object> constants = new ArrayList<>();
    for (Field field : Ops.class.getFields()) {
      constants.add(field.get(null));
    }
    assertThat(constants)
        .containsExactlyInAnyOrderElementsOf(OpContext.opNames().stream().map(Op::named).toList());
    assertThat(OpContext.opNames()).allMatch(name -> Op.named(name).name().equals(name));
  }
}

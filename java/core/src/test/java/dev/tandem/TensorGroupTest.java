package dev.tandem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.io.Csv;
import dev.tandem.junit.LeakCheckExtension;
import dev.tandem.linalg.Linalg;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(LeakCheckExtension.class)
class TensorGroupTest {
  @Test
  void aGroupOutlivesItsScopeWholeAndClosesWhole() throws IOException {
    List<TensorGroup<?>> groups;
    try (Scope scope = Scope.open()) {
      Tensor a = Tensors.eye(DType.FLOAT64, 2);
      groups =
          List.of(
              a.topK(1, 0).keep(),
              a.histogram(2).detach(),
              a.uniqueCounts().keep(),
              Linalg.svd(a).detach(),
              Csv.readTable(new ByteArrayInputStream(new byte[] {'7'})).keep());
    }
    for (TensorGroup<?> group : groups) {
      assertThat(group.tensors()).isNotEmpty().noneMatch(Tensor::isClosed);
      group.close();
      assertThat(group.tensors()).allMatch(Tensor::isClosed);
    }
  }

  @Test
  void theTensorsAreInNumPysOrderAndPrintUnderTheirNames() {
    try (Scope scope = Scope.open()) {
      UniqueAll all = Tensors.of(new int[] {7, 3, 7}).uniqueAll();
      assertThat(all.tensors())
          .containsExactly(all.values(), all.indices(), all.inverse(), all.counts());
      assertThat(Linalg.slogdet(Tensors.eye(DType.FLOAT64, 2)).toString().lines())
          .satisfiesExactly(
              line -> assertThat(line).startsWith("sign: Tensor(1."),
              line -> assertThat(line).startsWith("logAbsDet: Tensor(0."));
    }
  }
}

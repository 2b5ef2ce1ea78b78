package dev.tandem.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.io.Safetensors;
import dev.tandem.junit.LeakCheckExtension;
import dev.tandem.nn.Layer;
import dev.tandem.random.Rng;
import java.nio.file.Path;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.w3c.dom.Document;

@ExtendWith(LeakCheckExtension.class)
class TrainTest {
  private final Console train = Train::run;

  @Test
  void aShortRunLearnsTheDigitsAndSavesThatNetwork(@TempDir Path folder) throws Exception {
    String printed = train.run(0, "--epochs", 8, "--out", folder);
    try (Scope scope = Scope.open();
        Layer model = Train.network(Rng.seeded(2));
        Safetensors weights = Safetensors.open(folder.resolve("model.safetensors"))) {
      model.load(weights);
      model.setTraining(false);
      Digits digits = Digits.load();
      Tensor images = digits.pixels().get(Digits.UNKNOWN).div(16).reshape(-1, 1, 8, 8);
      long right =
          model.apply(images).argMax(1).eq(digits.labels().get(Digits.UNKNOWN)).sum().getLong();
      assertThat(right / 797.0).isGreaterThan(0.97);
      assertThat(printed).contains("step   256 of 256", right + " of 797 unseen images");
    }
    Document chart =
        DocumentBuilderFactory.newInstance()
            .newDocumentBuilder()
            .parse(folder.resolve("loss.svg").toFile());
    assertThat(chart.getDocumentElement().getTextContent().lines())
        .contains("The digits", "mean of the last 12", "250");
  }

  @Test
  void badOptionsAreExplained(@TempDir Path folder) {
    assertThat(train.run(2, "--rate", "fast")).contains("--rate needs a number");
    assertThat(train.run(2, "30")).contains("\"30\" belongs to no option");
    assertThat(train.run(2, "--rate", "1" + "0".repeat(30), "--out", folder))
        .contains("try a lower --rate");
  }
}

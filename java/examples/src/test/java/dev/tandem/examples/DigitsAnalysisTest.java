package dev.tandem.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.junit.LeakCheckExtension;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(LeakCheckExtension.class)
class DigitsAnalysisTest {
  private final Console analysis = DigitsAnalysis::run;

  @Test
  void givesNumPysFiguresAndAPicture(@TempDir Path folder) throws IOException {
    Path picture = folder.resolve("components.png");
    assertThat(analysis.run(0, picture))
        .containsSubsequence(Files.readAllLines(Console.SEEDED.resolve("analysis.txt")));
    BufferedImage image = ImageIO.read(picture.toFile());
    assertThat(image.getWidth()).isEqualTo(2 * image.getHeight());
  }
}

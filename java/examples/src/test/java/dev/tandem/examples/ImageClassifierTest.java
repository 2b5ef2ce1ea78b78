package dev.tandem.examples;

import static dev.tandem.junit.TensorAssertions.assertClose;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Npz;
import dev.tandem.io.Pictures;
import dev.tandem.junit.ScopeExtension;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(ScopeExtension.class)
class ImageClassifierTest {
  private static final Path MODEL = Console.SEEDED.resolve("classifier.onnx");

  private final Console classifier = ImageClassifier::run;
  @TempDir Path folder;

  private Path save(String name) throws IOException {
    Path file = folder.resolve(name + ".png");
    ImageIO.write(Pictures.toImage(seeded(name)), "png", file.toFile());
    return file;
  }

  private static Tensor seeded(String name) throws IOException {
    try (Npz arrays = Npz.open(Console.SEEDED.resolve("images.npz"))) {
      return arrays.get(name);
    }
  }

  @Test
  void givesNumPysScores() throws IOException {
    Tensor batch = ImageClassifier.prepare(List.of(save("wide"), save("grey")));
    // ONNX Runtime sums each quarter's 12,544 pixels one after another, in float32.
    assertClose(seeded("scores"), ImageClassifier.infer(MODEL, batch), 0, 5e-3);
    String printed = classifier.run(0, MODEL, save("wide"), save("grey"), "-k", 99);
    Matcher best = Pattern.compile("grey.png: (\\d) \\((.*?)\\)").matcher(printed);
    assertThat(best.find()).as(printed).isTrue();
    Tensor chances = seeded("chances").get("1");
    assertThat(Long.valueOf(best.group(1))).isEqualTo(chances.argMax().getLong());
    assertThat(Double.valueOf(best.group(2))).isCloseTo(chances.max().getDouble(), within(5e-3));
  }

  @Test
  void preparesPillowsPixels() throws IOException {
    // One level of a byte would be 0.017.
    assertClose(
        seeded("prepared"), ImageClassifier.prepare(List.of(save("noise"))).get("0"), 0, 1e-5);
  }

  @Test
  void theRuntimeSeesTheLeasedMemoryItself() throws OrtException {
    Tensor values = Tensors.zeros(DType.FLOAT32, 2);
    try (OnnxTensor theirs =
        OnnxTensor.createTensor(
            OrtEnvironment.getEnvironment(),
            values.lease().bytes(),
            values.shape(),
            OnnxJavaType.FLOAT)) {
      values.setDouble(1, 7);
      assertThat((float[]) theirs.getValue()).containsExactly(0, 7);
    }
  }

  @Test
  void namesWhatIsWrong() throws IOException {
    Path words = Files.writeString(folder.resolve("words.jpg"), "words");
    assertThat(classifier.run(2, MODEL, words)).contains("words.jpg: not an image");
    Path photo = folder.resolve("photo.jpg");
    ImageIO.write(Pictures.toImage(seeded("wide")), "jpg", photo.toFile());
    classifier.run(0, MODEL, photo);
    Files.write(photo, Arrays.copyOf(Files.readAllBytes(photo), (int) Files.size(photo) / 2));
    assertThat(classifier.run(2, MODEL, photo)).contains("photo.jpg: the image is damaged");
    assertThat(classifier.run(2, MODEL, "lost.png")).contains("there is no file lost.png");
    assertThat(classifier.run(2, words, save("grey"))).contains("cannot run " + words);
    assertThat(classifier.run(2, MODEL)).contains("at least one image", "usage:");
  }
}

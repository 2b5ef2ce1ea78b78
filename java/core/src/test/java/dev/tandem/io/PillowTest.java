package dev.tandem.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Tensor;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Files and the pixels that Pillow gives for them, which {@code tests/files/pictures.py} saved. */
class PillowTest extends Fixtures {
  private static Npz pictures;

  @BeforeAll
  static void open() throws IOException {
    try (InputStream in = PillowTest.class.getResourceAsStream("pillow.npz")) {
      pictures = Npz.open(in);
    }
  }

  @AfterAll
  static void close() {
    pictures.close();
  }

  static List<String> read() {
    return pictures.names().stream().filter(n -> pictures.names().contains(n + ".rgb")).toList();
  }

  static List<String> refused() {
    return pictures.names().stream().filter(name -> name.contains("-refused")).toList();
  }

  private Path saved(String name) throws IOException {
    return file("picture", bytesOf(pictures.get(name)));
  }

  @ParameterizedTest
  @MethodSource("read")
  void givesPillowsPixels(String name) throws IOException {
    Tensor pixels = Pictures.readRgb(saved(name));
    assertSame(pixels, pictures.get(name + ".rgb"));
    assertThat(pixels.dtype()).isEqualTo(DType.UINT8);
    assertThat(pixels.isContiguous()).isTrue();
  }

  @ParameterizedTest
  @MethodSource("refused")
  void namesWhatItRefuses(String name) throws IOException {
    Path path = saved(name);
    assertRefused(() -> Pictures.readRgb(path), "picture: a", " " + name.split("-", -1)[0]);
  }

  @ParameterizedTest
  @ValueSource(strings = {"int16", "int32", "float32"})
  void anImageOfMeasurementsIsNoTensorOfLevels(String type) throws IOException {
    BufferedImage image = ImageIO.read(saved(type + "-refused.tiff").toFile());
    assertThatThrownBy(() -> Pictures.toTensor(image))
        .isInstanceOf(DTypeException.class)
        .hasMessageContaining("getRaster");
  }
}

package dev.tandem.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.junit.ScopeExtension;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(ScopeExtension.class)
class PicturesTest {
  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(
      ints = {
        BufferedImage.TYPE_INT_RGB,
        BufferedImage.TYPE_INT_BGR,
        BufferedImage.TYPE_3BYTE_BGR,
        BufferedImage.TYPE_INT_ARGB,
        BufferedImage.TYPE_4BYTE_ABGR
      })
  void channelsAreInRgbaOrder(int type) {
    BufferedImage image = new BufferedImage(3, 2, type);
    image.setRGB(2, 1, 0x80f01020);
    Tensor pixels = Pictures.toTensor(image.getSubimage(1, 0, 2, 2));
    int[] expected =
        image.getColorModel().hasAlpha() ? new int[] {240, 16, 32, 128} : new int[] {240, 16, 32};
    assertThat(pixels.dtype()).isEqualTo(DType.UINT8);
    assertThat(pixels.get("1, 1").castTo(DType.INT32).toIntArray()).isEqualTo(expected);
    assertThat(Pictures.toImage(pixels).getRGB(1, 1)).isEqualTo(image.getRGB(2, 1));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4})
  void anyFileIsReadAsThreeBytesAPixel(int channels) throws IOException {
    int[] expected = channels < 3 ? new int[] {200, 200, 200} : new int[] {200, 201, 202};
    Tensor samples = Tensors.arange(DType.UINT8, 200, 200 + channels).broadcastTo(2, 5, channels);
    for (Tensor pixels : new Tensor[] {samples, samples.castTo(DType.UINT16).mul(257)}) {
      Path file = folder.resolve("pixels.png");
      ImageIO.write(Pictures.toImage(pixels), "png", file.toFile());
      Tensor read = Pictures.readRgb(file);
      assertThat(read.dtype()).isEqualTo(DType.UINT8);
      assertThat(read.shape()).containsExactly(2, 5, 3);
      assertThat(read.isReadOnly()).isFalse();
      assertThat(read.get("1, 4").toIntArray()).isEqualTo(expected);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"png", "tiff"})
  void wideGreyIsNotReadAsAllBlack(String format) throws IOException {
    Path file = folder.resolve("grey");
    Tensor levels = Tensors.of(new int[][] {{0, 100, 255}}).castTo(DType.UINT16);
    ImageIO.write(Pictures.toImage(levels), format, file.toFile());
    assertThatThrownBy(() -> Pictures.readRgb(file))
        .isInstanceOf(FormatException.class)
        .hasMessageContainingAll("16-bit grey", "toTensor");
    assertThat(Pictures.toTensor(ImageIO.read(file.toFile())).toIntArray())
        .containsExactly(0, 100, 255);
  }

  @Test
  void readsAPictureOnAnotherFileSystem() throws IOException {
    try (FileSystem zip =
        FileSystems.newFileSystem(folder.resolve("a.zip"), Map.of("create", true))) {
      Path file = zip.getPath("grey.jpg");
      try (OutputStream out = Files.newOutputStream(file)) {
        ImageIO.write(Pictures.toImage(Tensors.full(DType.UINT8, 100, 8, 8)), "jpeg", out);
      }
      assertThat(Pictures.readRgb(file).toIntArray()).hasSize(8 * 8 * 3).containsOnly(100);
    }
  }

  /** The JDK's JPEG decoder fails -Xcheck:jni on a damaged file, so the examples test that. */
  @ParameterizedTest
  @ValueSource(strings = {"png", "bmp", "gif"})
  void aFileThatIsNoWholeImageIsRefusedByName(String format) throws IOException {
    Path file = folder.resolve("map");
    ImageIO.write(Pictures.heatMap(Tensors.eye(DType.FLOAT32, 8)), format, file.toFile());
    assertThat(Pictures.readRgb(file).shape()).containsExactly(512, 512, 3);
    Files.write(file, Arrays.copyOf(Files.readAllBytes(file), (int) Files.size(file) / 2));
    assertThatThrownBy(() -> Pictures.readRgb(file))
        .isInstanceOf(FormatException.class)
        .hasMessageContainingAll("map", "damaged");
    Files.writeString(file, "words");
    assertThatThrownBy(() -> Pictures.readRgb(file))
        .isInstanceOf(FormatException.class)
        .hasMessageContainingAll("map", "not an image");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4})
  void pixelsSurviveAPng(int channels) throws IOException {
    for (DType dtype : new DType[] {DType.UINT8, DType.UINT16}) {
      int[] values = new Random(1).ints(6L * channels, 0, 1 << (8 * dtype.byteSize())).toArray();
      Tensor pixels = Tensors.of(values, 2, 3, channels).castTo(dtype).squeeze();
      Path file = folder.resolve("pixels.png");
      ImageIO.write(Pictures.toImage(pixels), "png", file.toFile());
      Tensor read = Pictures.toTensor(ImageIO.read(file.toFile()));
      assertThat(read.dtype()).isEqualTo(dtype);
      assertThat(read.shape()).isEqualTo(pixels.shape());
      assertThat(read.castTo(DType.INT32).toIntArray()).isEqualTo(values);
    }
  }

  @Test
  void aHeatMapSpansTheFiniteValues() throws IOException {
    double most = Double.MAX_VALUE;
    double[][] values = {
      {-most, 0, most, Double.NaN}, {Double.NEGATIVE_INFINITY, 0, Double.POSITIVE_INFINITY, 0}
    };
    Path file = folder.resolve("map.png");
    Pictures.writeHeatMap(Tensors.of(values), file);
    BufferedImage map = ImageIO.read(file.toFile());
    assertThat(new int[] {map.getWidth(), map.getHeight()}).containsExactly(512, 256);
    assertThat(IntStream.range(0, 8).map(i -> map.getRGB(i % 4 * 128, i / 4 * 255) & 0xffffff))
        .containsExactly(
            0x201050, 0x209090, 0xfff030, 0xff00ff, 0x201050, 0x209090, 0xfff030, 0x209090);
  }

  @Test
  void refusesWhatIsNoImage() {
    assertThatThrownBy(() -> Pictures.toImage(Tensors.zeros(DType.FLOAT32, 2, 2)))
        .isInstanceOf(DTypeException.class);
    assertThatThrownBy(() -> Pictures.toImage(Tensors.zeros(DType.UINT8, 3, 8, 8)))
        .isInstanceOf(ShapeException.class);
    assertThatThrownBy(() -> Pictures.heatMap(Tensors.zeros(DType.UINT8, 0, 8)))
        .isInstanceOf(ShapeException.class);
    assertThatThrownBy(
            () -> Pictures.heatMap(Tensors.zeros(DType.UINT8, 1).broadcastTo(1 << 16, 1 << 16)))
        .hasMessageContaining("do not fit");
  }
}

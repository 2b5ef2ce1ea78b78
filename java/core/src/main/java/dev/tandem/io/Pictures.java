package dev.tandem.io;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.io.NativePaths;
import dev.tandem.internal.io.Sink;
import java.awt.Transparency;
import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.awt.image.ComponentColorModel;
import java.awt.image.DataBuffer;
import java.awt.image.WritableRaster;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import javax.imageio.IIOException;
import javax.imageio.ImageIO;
import javax.imageio.ImageReader;
import javax.imageio.stream.ImageInputStream;
import javax.imageio.stream.MemoryCacheImageInputStream;

/**
 * Tensors as images, and images as tensors. Pixels are {@code [height, width]} when grey, and else
 * {@code [height, width, channels]}: grey and alpha, RGB, or RGBA.
 *
 * <p>This class alone needs the module {@code java.desktop}.
 */
public final class Pictures {
  private Pictures() {}

  /**
   * {@return the pixels of an image file as UINT8 {@code [height, width, 3]}, which is what models
   * take} Grey is repeated, alpha is dropped, and an EXIF rotation is not applied.
   *
   * @param path in a format that {@link ImageIO} reads, such as PNG or JPEG
   * @throws FormatException if it is damaged, or of another format
   */
  public static Tensor readRgb(Path path) throws IOException {
    try (Scope scope = Scope.open()) {
      Tensor pixels = toTensor(decode(path));
      long[] shape = {pixels.size(0), pixels.size(1), 3};
      Tensor channels = pixels.reshape(shape[0], shape[1], -1);
      Tensor colours = channels.get(channels.size(2) < 3 ? "..., :1" : "..., :3");
      Tensor bytes = pixels.dtype() == DType.UINT8 ? colours : colours.rightShift(8);
      return bytes.broadcastTo(shape).castTo(DType.UINT8).keep();
    }
  }

  private static BufferedImage decode(Path path) throws IOException {
    BufferedImage image;
    try (InputStream in = Files.newInputStream(path);
        ImageInputStream stream = new MemoryCacheImageInputStream(in)) {
      Iterator<ImageReader> readers = ImageIO.getImageReaders(stream);
      image = readers.hasNext() ? readWhole(readers.next(), stream) : null;
    } catch (IIOException | EOFException | RuntimeException damaged) {
      // The JDK's decoders answer some damage with unchecked exceptions.
      throw (IOException)
          new FormatException(path + ": the image is damaged: " + damaged).initCause(damaged);
    } catch (IOException failure) {
      throw NativePaths.named(path, failure);
    }
    if (image == null) {
      throw new FormatException(
          path + ": not an image of a kind that Java reads, such as PNG or JPEG");
    }
    return image;
  }

  /** The JPEG decoder only warns of a file that is cut short, and makes up the rest. */
  private static BufferedImage readWhole(ImageReader reader, ImageInputStream stream)
      throws IOException {
    List<String> warnings = new ArrayList<>();
    try {
      reader.addIIOReadWarningListener((source, warning) -> warnings.add(warning));
      reader.setInput(stream, /* seekForwardOnly= */ true, /* ignoreMetadata= */ true);
      BufferedImage image = reader.read(0);
      for (String warning : warnings) {
        if (warning.toLowerCase(Locale.ROOT).contains("premature end")) {
          throw new IIOException(warning);
        }
      }
      return image;
    } finally {
      reader.dispose();
    }
  }

  /**
   * {@return a copy of an image's pixels} It is UINT16 for grey or sRGB samples of 16 bits, and
   * else UINT8. Palettes and other colour spaces become sRGB, and alpha is not premultiplied.
   *
   * @param image of any type
   */
  public static Tensor toTensor(BufferedImage image) {
    int height = image.getHeight();
    int width = image.getWidth();
    ColorModel model = image.getColorModel();
    boolean plain = hasPlainSamples(model);
    int channels = plain ? model.getNumComponents() : model.hasAlpha() ? 4 : 3;
    long[] shape =
        channels == 1 ? new long[] {height, width} : new long[] {height, width, channels};
    requireFits("toTensor", (long) height * width * channels);
    Object samples =
        plain
            ? image.getRaster().getDataElements(0, 0, width, height, null)
            : srgb(image, channels);
    try (Tensor signed =
        samples instanceof short[] wide
            ? Tensors.of(wide, shape)
            : Tensors.of((byte[]) samples, shape)) {
      return signed.castTo(signed.dtype() == DType.INT16 ? DType.UINT16 : DType.UINT8);
    }
  }

  /**
   * {@return an image with a copy of these pixels}
   *
   * @param pixels UINT8 or UINT16, with one to four channels
   */
  public static BufferedImage toImage(Tensor pixels) {
    boolean wide = pixels.dtype() == DType.UINT16;
    if (!wide && pixels.dtype() != DType.UINT8) {
      throw new DTypeException(
          "toImage: pixels are uint8 or uint16, not %s; scale and cast them, or use heatMap"
              .formatted(pixels.dtype().numpyName()));
    }
    long channels = pixels.rank() == 2 ? 1 : pixels.rank() == 3 ? pixels.size(2) : 0;
    if (channels < 1 || channels > 4 || pixels.length() == 0) {
      throw new ShapeException(
          "toImage: shape %s is empty, or neither [height, width] nor [height, width, 1 to 4]"
              .formatted(Arrays.toString(pixels.shape())));
    }
    requireFits("toImage", pixels.length());
    boolean alpha = channels % 2 == 0;
    ColorModel model =
        new ComponentColorModel(
            ColorSpace.getInstance(channels < 3 ? ColorSpace.CS_GRAY : ColorSpace.CS_sRGB),
            /* hasAlpha= */ alpha,
            /* isAlphaPremultiplied= */ false,
            alpha ? Transparency.TRANSLUCENT : Transparency.OPAQUE,
            wide ? DataBuffer.TYPE_USHORT : DataBuffer.TYPE_BYTE);
    int height = (int) pixels.size(0);
    int width = (int) pixels.size(1);
    WritableRaster raster = model.createCompatibleWritableRaster(width, height);
    try (Tensor signed = pixels.castTo(wide ? DType.INT16 : DType.INT8)) {
      raster.setDataElements(
          0, 0, width, height, wide ? signed.toShortArray() : signed.toByteArray());
    }
    return new BufferedImage(model, raster, false, null);
  }

  /**
   * {@return a matrix in colours, from dark blue for its least finite value to yellow for its
   * greatest} Infinities take those two colours, and NaN is magenta. Each element is the largest
   * square that keeps the longer side within 512 pixels, and at least one pixel.
   *
   * @param matrix of any dtype, and not empty
   */
  public static BufferedImage heatMap(Tensor matrix) {
    if (matrix.rank() != 2 || matrix.length() == 0) {
      throw new ShapeException(
          "heatMap: shape %s is not a matrix with elements"
              .formatted(Arrays.toString(matrix.shape())));
    }
    requireFits("heatMap", matrix.length());
    return HeatMap.draw(matrix);
  }

  /**
   * Saves {@link #heatMap} as a PNG file.
   *
   * @param matrix of any dtype, and not empty
   * @param path replaced whole, or left as it was
   * @throws IOException if it cannot be written
   */
  public static void writeHeatMap(Tensor matrix, Path path) throws IOException {
    BufferedImage image = heatMap(matrix);
    Sink.saveStream(path, out -> ImageIO.write(image, "png", out));
  }

  /** Whether the raster holds the channels as they are. {@code getRGB} would alter grey levels. */
  private static boolean hasPlainSamples(ColorModel model) {
    ColorSpace space = model.getColorSpace();
    int type = model.getTransferType();
    return model instanceof ComponentColorModel
        && !model.isAlphaPremultiplied()
        && (space.isCS_sRGB() || space.getType() == ColorSpace.TYPE_GRAY)
        && (type == DataBuffer.TYPE_BYTE || type == DataBuffer.TYPE_USHORT);
  }

  private static byte[] srgb(BufferedImage image, int channels) {
    int width = image.getWidth();
    byte[] samples = new byte[image.getHeight() * width * channels];
    int[] line = new int[width];
    int at = 0;
    for (int y = 0; y < image.getHeight(); y++) {
      for (int argb : image.getRGB(0, y, width, 1, line, 0, width)) {
        int rgba = Integer.rotateLeft(argb, 8);
        for (int channel = 0; channel < channels; channel++) {
          samples[at++] = (byte) (rgba >> (24 - 8 * channel));
        }
      }
    }
    return samples;
  }

  private static void requireFits(String method, long elements) {
    if (elements > Bulk.LONGEST_ARRAY) {
      throw new ShapeException(method + ": " + elements + " samples do not fit in a Java array");
    }
  }
}

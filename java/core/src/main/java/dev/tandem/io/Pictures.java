package dev.tandem.io;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Order;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Cancellation;
import dev.tandem.internal.io.Sink;
import java.awt.Transparency;
import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.awt.image.ComponentColorModel;
import java.awt.image.DataBuffer;
import java.awt.image.WritableRaster;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import javax.imageio.ImageIO;

/**
 * Tensors as images, and images as tensors. Pixels are {@code [height, width]} when grey, and else
 * {@code [height, width, channels]}: grey and alpha, RGB, or RGBA.
 *
 * <p>This class needs the module {@code java.desktop}.
 */
public final class Pictures {
  private Pictures() {}

  /**
   * {@return the pixels of an image file as UINT8 {@code [height, width, 3]}, which is what models
   * take} They are those of Pillow's {@code ImageOps.exif_transpose(image).convert("RGB")}: the
   * EXIF orientation is applied, grey is repeated, alpha is dropped, and colour profiles are
   * ignored. A 16-bit sample keeps its high byte, even in grey, which Pillow clips at 255.
   *
   * @param path in a format that {@link ImageIO} reads, such as PNG or JPEG
   * @throws FormatException if it is damaged or of another format, or if its samples are no levels
   *     of grey, RGB or CMYK, as those of an int16, int32 or float TIFF are not
   */
  public static Tensor readRgb(Path path) throws IOException {
    PictureFile file = PictureFile.read(path);
    Samples samples = file.samples();
    try (Cancellation.Shield shield = Cancellation.shield();
        Scope scope = Scope.open()) {
      Tensor stored =
          Bulk.tensorOf(samples.bytes, samples.height, samples.width, samples.channels)
              .get("..., :" + samples.colours)
              .broadcastTo(samples.height, samples.width, 3);
      Tensor pixels = upright(stored, file.orientation()).castTo(DType.UINT8);
      return (pixels.isContiguous() ? pixels : pixels.dup(Order.C)).keep();
    }
  }

  private static Tensor upright(Tensor stored, int orientation) {
    return switch (orientation) {
      case 2 -> stored.flip(1);
      case 3 -> stored.flip(0, 1);
      case 4 -> stored.flip(0);
      case 5, 6, 7, 8 -> upright(stored.permute(1, 0, 2), orientation - 4);
      default -> stored;
    };
  }

  /**
   * {@return a copy of an image's pixels} It is UINT16 for grey or sRGB samples of 16 bits, and
   * else UINT8. Palettes and other colour spaces become sRGB, and alpha is not premultiplied.
   *
   * @param image with unsigned samples of at most 16 bits
   * @throws DTypeException for other samples, which have no range that stands for black to white
   */
  public static Tensor toTensor(BufferedImage image) {
    if (!Samples.areLevels(image.getRaster())) {
      throw new DTypeException(
          "toTensor: the samples are signed, floats or wider than 16 bits; take them from"
              + " getRaster()");
    }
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
    try (Cancellation.Shield shield = Cancellation.shield();
        Tensor signed =
            samples instanceof short[] wide
                ? Bulk.tensorOf(wide, shape)
                : Bulk.tensorOf((byte[]) samples, shape)) {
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
    try (Cancellation.Shield shield = Cancellation.shield();
        Tensor signed = pixels.castTo(wide ? DType.INT16 : DType.INT8)) {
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

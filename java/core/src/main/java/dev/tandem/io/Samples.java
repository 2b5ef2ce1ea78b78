package dev.tandem.io;

import dev.tandem.internal.Bulk;
import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.awt.image.ComponentSampleModel;
import java.awt.image.DataBuffer;
import java.awt.image.DataBufferByte;
import java.awt.image.IndexColorModel;
import java.awt.image.PixelInterleavedSampleModel;
import java.awt.image.Raster;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * A picture's interleaved samples, a byte each. Arithmetic on them rounds as Pillow's does, and no
 * colour profile is applied.
 */
final class Samples {
  final byte[] bytes;
  final int height;
  final int width;
  final int channels;

  /** How many channels come before alpha or others that are dropped: 1 for grey, or 3. */
  int colours;

  private Samples(byte[] bytes, Raster raster, int channels) {
    this.bytes = bytes;
    this.height = raster.getHeight();
    this.width = raster.getWidth();
    this.channels = channels;
    this.colours = channels < 3 ? 1 : 3;
  }

  static FormatException refusal(String what) {
    return new FormatException(what + " cannot be read as 8-bit RGB");
  }

  /** Whether the samples are unsigned integers of at most 16 bits. */
  static boolean areLevels(Raster raster) {
    return raster.getTransferType() != DataBuffer.TYPE_SHORT
        && raster.getSampleModel().getSampleSize(0) <= Short.SIZE;
  }

  static Samples of(BufferedImage image) throws FormatException {
    ColorModel model = image.getColorModel();
    if (model instanceof IndexColorModel indexed) {
      return lookUp(image.getRaster(), palette(indexed));
    }
    Samples samples = of(image.getRaster());
    switch (model.getColorSpace().getType()) {
      case ColorSpace.TYPE_GRAY, ColorSpace.TYPE_RGB -> {}
      case ColorSpace.TYPE_CMYK -> samples.convertInks(0);
      default -> throw refusal("a colour space other than grey, RGB and CMYK");
    }
    if (model.isAlphaPremultiplied()) {
      samples.divideByAlpha();
    }
    return samples;
  }

  /**
   * A 16-bit sample keeps its high byte, and one of under 8 bits is stretched. The result may own
   * the raster's array.
   */
  static Samples of(Raster raster) throws FormatException {
    if (!areLevels(raster)) {
      throw refusal("samples that are signed, floats or wider than 16 bits");
    }
    int width = raster.getWidth();
    int channels = raster.getNumBands();
    if (raster.getDataBuffer() instanceof DataBufferByte buffer
        && raster.getSampleModel() instanceof PixelInterleavedSampleModel layout
        && Arrays.equals(layout.getBandOffsets(), IntStream.range(0, channels).toArray())
        && buffer.getData().length == (long) raster.getHeight() * width * channels) {
      return new Samples(buffer.getData(), raster, channels);
    }
    byte[] bytes = allocate(raster, channels);
    if (raster.getTransferType() == DataBuffer.TYPE_BYTE
        && raster.getSampleModel() instanceof ComponentSampleModel) {
      raster.getDataElements(0, 0, width, raster.getHeight(), bytes);
      return new Samples(bytes, raster, channels);
    }
    int[] bits = raster.getSampleModel().getSampleSize();
    int[] line = new int[width * channels];
    int used = 0;
    for (int y = 0; y < raster.getHeight(); y++) {
      raster.getPixels(0, y, width, 1, line);
      for (int channel = 0; channel < channels; channel++) {
        int excess = bits[channel] - Byte.SIZE;
        int most = (1 << bits[channel]) - 1;
        for (int i = channel; i < line.length; i += channels) {
          used |= line[i];
          bytes[y * line.length + i] =
              (byte) (excess < 0 ? line[i] * 255 / most : line[i] >> excess);
        }
      }
    }
    if (channels == 1 && bits[0] == Short.SIZE && used > 0 && used <= 0xff) {
      // Pillow would show these levels as they are, and their high bytes are all black.
      throw new FormatException(
          "16-bit grey with no level over 255 could be black or 8-bit: take the levels from"
              + " Pictures.toTensor(ImageIO.read(file))");
    }
    return new Samples(bytes, raster, channels);
  }

  static int[] palette(IndexColorModel model) {
    int[] palette = new int[model.getMapSize()];
    model.getRGBs(palette);
    return palette;
  }

  /** The colours that the first band picks. An index past the palette is black. */
  static Samples lookUp(Raster raster, int[] palette) throws FormatException {
    byte[] bytes = allocate(raster, 3);
    int[] line = new int[raster.getWidth()];
    int at = 0;
    for (int y = 0; y < raster.getHeight(); y++) {
      for (int index : raster.getSamples(0, y, line.length, 1, 0, line)) {
        int rgb = index < palette.length ? palette[index] : 0;
        bytes[at++] = (byte) (rgb >> 16);
        bytes[at++] = (byte) (rgb >> 8);
        bytes[at++] = (byte) rgb;
      }
    }
    return new Samples(bytes, raster, 3);
  }

  /** Turns CMYK into RGB. Each ink is stored with the bits of {@code inverted} flipped. */
  void convertInks(int inverted) {
    for (int at = 0; at < bytes.length; at += channels) {
      int white = 255 - (level(at + 3) ^ inverted);
      for (int i = at; i < at + 3; i++) {
        bytes[i] = (byte) (white - ((level(i) ^ inverted) * white + 127) / 255);
      }
    }
  }

  void divideByAlpha() {
    for (int at = 0; at < bytes.length; at += channels) {
      int alpha = level(at + colours);
      for (int i = at; i < at + colours; i++) {
        bytes[i] = (byte) (alpha == 0 ? 0 : Math.min(255, level(i) * 255 / alpha));
      }
    }
  }

  int level(int at) {
    return Byte.toUnsignedInt(bytes[at]);
  }

  private static byte[] allocate(Raster raster, int channels) throws FormatException {
    long length = (long) raster.getHeight() * raster.getWidth() * channels;
    if (length > Bulk.LONGEST_ARRAY) {
      throw new FormatException(length + " samples do not fit in a Java array");
    }
    return new byte[(int) length];
  }
}

package dev.tandem.io;

import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.COMPRESSION_JPEG;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.COMPRESSION_NONE;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.COMPRESSION_OLD_JPEG;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.COMPRESSION_PACKBITS;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.EXTRA_SAMPLES_ASSOCIATED_ALPHA;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.FILL_ORDER_RIGHT_TO_LEFT;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.PHOTOMETRIC_INTERPRETATION_BLACK_IS_ZERO;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.PHOTOMETRIC_INTERPRETATION_CMYK;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.PHOTOMETRIC_INTERPRETATION_PALETTE_COLOR;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.PHOTOMETRIC_INTERPRETATION_RGB;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.PHOTOMETRIC_INTERPRETATION_WHITE_IS_ZERO;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.PHOTOMETRIC_INTERPRETATION_Y_CB_CR;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.SAMPLE_FORMAT_FLOATING_POINT;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.SAMPLE_FORMAT_SIGNED_INTEGER;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.TAG_BITS_PER_SAMPLE;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.TAG_COLOR_MAP;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.TAG_COMPRESSION;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.TAG_EXTRA_SAMPLES;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.TAG_FILL_ORDER;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.TAG_PHOTOMETRIC_INTERPRETATION;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.TAG_SAMPLES_PER_PIXEL;
import static javax.imageio.plugins.tiff.BaselineTIFFTagSet.TAG_SAMPLE_FORMAT;

import java.awt.image.Raster;
import java.io.IOException;
import javax.imageio.ImageReader;

/** A TIFF file's colours by its tags. The JDK's colour model is a guess for all but the usual. */
final class Tiff {
  private Tiff() {}

  static Samples read(ImageReader reader, TiffTags tags) throws IOException {
    int bits = tags.get(TAG_BITS_PER_SAMPLE, 0, 1);
    int channels = tags.get(TAG_SAMPLES_PER_PIXEL, 0, 1);
    int compression = tags.get(TAG_COMPRESSION, 0, COMPRESSION_NONE);
    boolean isJpeg = compression == COMPRESSION_JPEG || compression == COMPRESSION_OLD_JPEG;
    int space = tags.get(TAG_PHOTOMETRIC_INTERPRETATION, 0, -1);
    int colours = colours(space, isJpeg);
    String type =
        switch (tags.get(TAG_SAMPLE_FORMAT, 0, 0)) {
          case SAMPLE_FORMAT_SIGNED_INTEGER -> "int";
          case SAMPLE_FORMAT_FLOATING_POINT -> "float";
          default -> "uint";
        };
    boolean isPacked = channels == 1 && (bits == 1 || bits == 2 || bits == 4);
    if (!type.equals("uint") || !(isPacked || bits == 8 || bits == 16)) {
      throw Samples.refusal("a TIFF of " + type + bits + " samples");
    } else if (channels < colours || (colours == 1 && channels > 2) || (isJpeg && channels > 3)) {
      throw Samples.refusal("a TIFF of " + channels + " channels" + (isJpeg ? " in JPEG" : ""));
    } else if (compression == COMPRESSION_PACKBITS
        && tags.get(TAG_FILL_ORDER, 0, 0) == FILL_ORDER_RIGHT_TO_LEFT) {
      // The JDK unpacks these bytes without turning them round.
      throw Samples.refusal("a TIFF in PackBits with reversed bits");
    }

    Raster raster = reader.read(0).getRaster();
    if (space == PHOTOMETRIC_INTERPRETATION_PALETTE_COLOR) {
      return Samples.lookUp(raster, palette(tags, 1 << bits));
    }
    Samples samples = Samples.of(raster);
    samples.colours = Math.min(colours, 3);
    if (space == PHOTOMETRIC_INTERPRETATION_CMYK) {
      samples.convertInks(0);
    } else if (channels > colours
        && tags.get(TAG_EXTRA_SAMPLES, 0, 0) == EXTRA_SAMPLES_ASSOCIATED_ALPHA) {
      samples.divideByAlpha();
    }
    return samples;
  }

  private static int colours(int space, boolean isJpeg) throws FormatException {
    return switch (space) {
      case PHOTOMETRIC_INTERPRETATION_WHITE_IS_ZERO,
          PHOTOMETRIC_INTERPRETATION_BLACK_IS_ZERO,
          PHOTOMETRIC_INTERPRETATION_PALETTE_COLOR ->
          1;
      case PHOTOMETRIC_INTERPRETATION_RGB -> 3;
      case PHOTOMETRIC_INTERPRETATION_CMYK -> 4;
      case PHOTOMETRIC_INTERPRETATION_Y_CB_CR -> {
        if (!isJpeg) {
          throw Samples.refusal("a TIFF in YCbCr without JPEG compression");
        }
        yield 3;
      }
      case -1 -> throw Samples.refusal("a TIFF that names no colour space");
      case 8, 9, 10 -> throw Samples.refusal("a TIFF in Lab");
      default -> throw Samples.refusal("a TIFF of photometric interpretation " + space);
    };
  }

  /** The high byte of each entry. The JDK's scaling makes many of them one too dark. */
  private static int[] palette(TiffTags tags, int size) throws IOException {
    int[] palette = new int[size];
    for (int i = 0; i < 3 * size; i++) {
      palette[i % size] = (palette[i % size] << 8) | (tags.get(TAG_COLOR_MAP, i, 0) >> 8);
    }
    return palette;
  }
}

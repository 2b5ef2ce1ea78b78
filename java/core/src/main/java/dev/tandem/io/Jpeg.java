package dev.tandem.io;

import java.io.IOException;
import javax.imageio.ImageReader;
import javax.imageio.stream.ImageInputStream;

/**
 * A JPEG file's colours, as libjpeg tells and converts them. The JDK would apply a colour profile,
 * and guesses the colour space by other rules.
 */
final class Jpeg {
  private static final int START_OF_SCAN = 0xda;
  private static final int NO_TRANSFORM = 0;
  private static final int UNKNOWN = -1;

  /** 1 in the fixed point of libjpeg's colour conversion. */
  private static final int ONE = 1 << 16;

  private static final int RED_PER_CR = (int) Math.round(1.402 * ONE);
  private static final int GREEN_PER_CB = (int) -Math.round(0.34414 * ONE);
  private static final int GREEN_PER_CR = (int) -Math.round(0.71414 * ONE);
  private static final int BLUE_PER_CB = (int) Math.round(1.772 * ONE);

  /** The level nearest to each number from -512 to 511, by its low bits. It beats comparing. */
  private static final byte[] CLAMPED = new byte[1024];

  static {
    for (int level = 0; level < CLAMPED.length / 2; level++) {
      CLAMPED[level] = (byte) Math.min(level, 255);
    }
  }

  int orientation = UNKNOWN;
  private int adobeTransform = UNKNOWN;
  private boolean isJfif;

  /** Three bytes for each: its name, its sampling across and down, and its table. */
  private byte[] components = {};

  /** Reads the segments before the first scan. */
  Jpeg(ImageInputStream stream) throws IOException {
    stream.seek(2);
    for (int marker = nextMarker(stream); marker != START_OF_SCAN; marker = nextMarker(stream)) {
      long end = stream.getStreamPosition() + Math.max(2, stream.readUnsignedShort());
      if (marker == 0xe0) {
        isJfif |= follows(stream, "JFIF\0");
      } else if (marker == 0xe1 && orientation == UNKNOWN && follows(stream, "Exif\0\0")) {
        orientation = TiffTags.exifOrientation(stream, end);
      } else if (marker == 0xee && follows(stream, "Adobe")) {
        stream.skipBytes(6); // The version and flags.
        adobeTransform = stream.readUnsignedByte();
      } else if (marker >= 0xc0 && marker <= 0xc2) {
        stream.skipBytes(5); // The precision and the size.
        components = new byte[3 * stream.readUnsignedByte()];
        stream.readFully(components);
      }
      stream.seek(end);
    }
  }

  Samples read(ImageReader reader) throws IOException {
    Samples samples = Samples.of(reader.readRaster(0, null));
    for (int channel = 0; channel < samples.channels; channel++) {
      if (isHalvedOnlyDown(channel) && repeatsRows(samples, channel)) {
        blendRows(samples, channel);
      }
    }
    if (samples.channels == 3) {
      boolean namesRgb = components[0] == 'R' && components[3] == 'G' && components[6] == 'B';
      if (isJfif || (adobeTransform == UNKNOWN ? !namesRgb : adobeTransform != NO_TRANSFORM)) {
        convertYCbCr(samples, 0);
      }
    } else if (samples.channels == 4) {
      // Photoshop inverts the inks, and YCCK inverts three of them again.
      if (adobeTransform > NO_TRANSFORM) {
        convertYCbCr(samples, 0xff);
      }
      samples.convertInks(0xff);
    } else if (samples.channels != 1) {
      throw Samples.refusal("a JPEG of " + samples.channels + " components");
    }
    return samples;
  }

  /** As the colours of a camera's photo are, once it has been rotated without loss (4:4:0). */
  private boolean isHalvedOnlyDown(int channel) {
    int own = components[3 * channel + 1];
    return (components[1] >> 4) == (own >> 4) && (components[1] & 15) == 2 * (own & 15);
  }

  /** Whether the JDK has the old libjpeg, which repeats such rows. libjpeg-turbo blends them. */
  private static boolean repeatsRows(Samples samples, int channel) {
    int stride = samples.width * samples.channels;
    for (int y = 1; y < samples.height; y += 2) {
      for (int at = y * stride + channel; at < (y + 1) * stride; at += samples.channels) {
        if (samples.bytes[at] != samples.bytes[at - stride]) {
          return false;
        }
      }
    }
    return true;
  }

  /** Each row is three parts its own, and one part the neighbour's that it does not repeat. */
  private static void blendRows(Samples samples, int channel) {
    int stride = samples.width * samples.channels;
    for (int y = 2; y < samples.height; y += 2) {
      for (int at = y * stride + channel; at < (y + 1) * stride; at += samples.channels) {
        int above = samples.level(at - stride);
        int below = samples.level(at);
        samples.bytes[at - stride] = (byte) ((3 * above + below + 2) >> 2);
        samples.bytes[at] = (byte) ((3 * below + above + 1) >> 2);
      }
    }
  }

  private static void convertYCbCr(Samples samples, int inverted) {
    byte[] bytes = samples.bytes;
    int step = samples.channels;
    for (int at = 0; at < bytes.length; at += step) {
      int y = Byte.toUnsignedInt(bytes[at]) * ONE + ONE / 2;
      int cb = Byte.toUnsignedInt(bytes[at + 1]) - 128;
      int cr = Byte.toUnsignedInt(bytes[at + 2]) - 128;
      bytes[at] = (byte) (clamp(y + RED_PER_CR * cr) ^ inverted);
      bytes[at + 1] = (byte) (clamp(y + GREEN_PER_CB * cb + GREEN_PER_CR * cr) ^ inverted);
      bytes[at + 2] = (byte) (clamp(y + BLUE_PER_CB * cb) ^ inverted);
    }
  }

  private static int clamp(int fixed) {
    return CLAMPED[(fixed >> 16) & (CLAMPED.length - 1)];
  }

  /** The next marker that has a segment. Stray bytes may come before it. */
  private static int nextMarker(ImageInputStream stream) throws IOException {
    int previous = 0;
    while (true) {
      int next = stream.readUnsignedByte();
      boolean standsAlone = next >= 0xd0 && next <= 0xd9;
      if (previous == 0xff && next >= 0xc0 && next < 0xff && !standsAlone) {
        return next;
      }
      previous = next;
    }
  }

  private static boolean follows(ImageInputStream stream, String name) throws IOException {
    for (int i = 0; i < name.length(); i++) {
      if (stream.read() != name.charAt(i)) {
        return false;
      }
    }
    return true;
  }
}

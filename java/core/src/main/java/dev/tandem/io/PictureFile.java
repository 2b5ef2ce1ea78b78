package dev.tandem.io;

import dev.tandem.internal.io.NativePaths;
import java.awt.image.BufferedImage;
import java.awt.image.IndexColorModel;
import java.awt.image.WritableRaster;
import java.io.ByteArrayInputStream;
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
import javax.imageio.metadata.IIOMetadata;
import javax.imageio.stream.ImageInputStream;
import javax.imageio.stream.MemoryCacheImageInputStream;
import org.w3c.dom.Element;

/** The first picture in a file as it is stored, and its EXIF orientation. */
record PictureFile(Samples samples, int orientation) {
  private static final int PNG_SIGNATURE_BYTES = 8;
  private static final int PNG_EXIF = 0x65584966;
  private static final int PNG_END = 0x49454e44;

  static PictureFile read(Path path) throws IOException {
    try (InputStream in = open(path);
        ImageInputStream stream = new MemoryCacheImageInputStream(in)) {
      Iterator<ImageReader> readers = ImageIO.getImageReaders(stream);
      if (!readers.hasNext()) {
        throw new FormatException("not an image of a kind that Java reads, such as PNG or JPEG");
      }
      return readWhole(readers.next(), stream);
    } catch (IIOException | EOFException | RuntimeException damaged) {
      // The JDK's decoders answer some damage with unchecked exceptions.
      String fault = ": the image is damaged, or uses what Java does not decode: ";
      throw (IOException) new FormatException(path + fault + damaged).initCause(damaged);
    } catch (IOException failure) {
      throw NativePaths.named(path, failure);
    }
  }

  /** A virtual thread would keep its carrier if a remote file blocked the native JPEG decoder. */
  private static InputStream open(Path path) throws IOException {
    return NativePaths.isLocalFile(path)
        ? Files.newInputStream(path)
        : new ByteArrayInputStream(Files.readAllBytes(path));
  }

  /** The JPEG decoder only warns of a file that is cut short, and makes up the rest. */
  private static PictureFile readWhole(ImageReader reader, ImageInputStream stream)
      throws IOException {
    List<String> warnings = new ArrayList<>();
    try {
      reader.addIIOReadWarningListener((source, warning) -> warnings.add(warning));
      reader.setInput(stream, /* seekForwardOnly= */ false, /* ignoreMetadata= */ true);
      PictureFile picture = decode(reader, stream);
      for (String warning : warnings) {
        if (warning.toLowerCase(Locale.ROOT).contains("premature end")) {
          throw new IIOException(warning);
        }
      }
      return picture;
    } finally {
      reader.dispose();
    }
  }

  private static PictureFile decode(ImageReader reader, ImageInputStream stream)
      throws IOException {
    switch (reader.getFormatName().toLowerCase(Locale.ROOT)) {
      case "jpeg", "jpg" -> {
        Jpeg jpeg = new Jpeg(stream);
        stream.seek(0);
        return new PictureFile(jpeg.read(reader), jpeg.orientation);
      }
      case "tif", "tiff" -> {
        TiffTags tags = new TiffTags(stream, Long.MAX_VALUE);
        int orientation = tags.orientation();
        return new PictureFile(Tiff.read(reader, tags), orientation);
      }
      case "png" -> {
        int orientation = pngOrientation(stream);
        stream.seek(0);
        return new PictureFile(Samples.of(reader.read(0)), orientation);
      }
      case "gif" -> {
        return new PictureFile(gifScreen(reader), TiffTags.UPRIGHT);
      }
      default -> {
        return new PictureFile(Samples.of(reader.read(0)), TiffTags.UPRIGHT);
      }
    }
  }

  private static int pngOrientation(ImageInputStream stream) throws IOException {
    stream.seek(PNG_SIGNATURE_BYTES);
    try {
      while (true) {
        long length = stream.readUnsignedInt();
        int type = stream.readInt();
        long end = stream.getStreamPosition() + length;
        if (type == PNG_END) {
          return TiffTags.UPRIGHT;
        } else if (type == PNG_EXIF) {
          return TiffTags.exifOrientation(stream, end);
        }
        stream.seek(end + Integer.BYTES);
      }
    } catch (EOFException cut) {
      // The decoder tells whether pixels are missing too.
      return TiffTags.UPRIGHT;
    }
  }

  /** A GIF's first frame may cover a part of its screen. The rest is transparent, or colour 0. */
  private static Samples gifScreen(ImageReader reader) throws IOException {
    BufferedImage frame = reader.read(0);
    IIOMetadata file = reader.getStreamMetadata();
    IIOMetadata image = reader.getImageMetadata(0);
    boolean interlaced = Boolean.parseBoolean(text(image, "ImageDescriptor", "interlaceFlag"));
    if (interlaced && frame.getHeight() > 1 && frame.getHeight() < 5) {
      // The JDK misplaces the rows that follow an empty pass.
      throw Samples.refusal("an interlaced GIF of 2 to 4 rows");
    }
    int left = number(image, "ImageDescriptor", "imageLeftPosition");
    int top = number(image, "ImageDescriptor", "imageTopPosition");
    int width = number(file, "LogicalScreenDescriptor", "logicalScreenWidth");
    int height = number(file, "LogicalScreenDescriptor", "logicalScreenHeight");
    width = Math.max(width, left + frame.getWidth());
    height = Math.max(height, top + frame.getHeight());
    if (width == frame.getWidth() && height == frame.getHeight()) {
      return Samples.of(frame);
    }
    IndexColorModel model = (IndexColorModel) frame.getColorModel();
    WritableRaster screen = frame.getRaster().createCompatibleWritableRaster(width, height);
    int[] line = new int[width];
    Arrays.fill(line, Math.max(0, model.getTransparentPixel()));
    for (int y = 0; y < height; y++) {
      screen.setPixels(0, y, width, 1, line);
    }
    screen.setRect(left, top, frame.getRaster());
    return Samples.lookUp(screen, Samples.palette(model));
  }

  private static int number(IIOMetadata metadata, String element, String attribute) {
    String text = text(metadata, element, attribute);
    return text.isEmpty() ? 0 : Integer.parseInt(text);
  }

  private static String text(IIOMetadata metadata, String element, String attribute) {
    Element root = (Element) metadata.getAsTree(metadata.getNativeMetadataFormatName());
    return ((Element) root.getElementsByTagName(element).item(0)).getAttribute(attribute);
  }
}

package dev.tandem.internal.io;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tandem.io.FormatException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PushbackInputStream;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Brings text of any encoding, gzipped or not, to the UTF-8 that the CSV reader takes. */
public final class CsvText {
  private static final int PEEK_BYTES = 4;
  private static final int BUFFER_SIZE = 64 << 10;

  private CsvText() {}

  public static <T> T read(Path path, @Nullable Charset charset, Source.Reader<T> reader)
      throws IOException {
    boolean local = NativePaths.isLocalFile(path);
    try (InputStream file = Files.newInputStream(path)) {
      PushbackInputStream in = new PushbackInputStream(file, PEEK_BYTES);
      byte[] start = peek(in);
      if (!local || isGzip(start) || !charsetOf(start, charset).equals(UTF_8)) {
        return read(in, charset, reader);
      }
    } catch (IOException failure) {
      throw NativePaths.named(path, failure);
    }
    return Source.read(path, reader);
  }

  public static <T> T read(InputStream bytes, @Nullable Charset charset, Source.Reader<T> reader)
      throws IOException {
    PushbackInputStream in = new PushbackInputStream(Source.checked(bytes), PEEK_BYTES);
    if (!isGzip(peek(in))) {
      return decode(in, charset, reader);
    }
    try (InputStream inflated = new Gunzip(in)) {
      return decode(new PushbackInputStream(inflated, PEEK_BYTES), charset, reader);
    }
  }

  private static <T> T decode(
      PushbackInputStream in, @Nullable Charset given, Source.Reader<T> reader) throws IOException {
    Charset charset = charsetOf(peek(in), given);
    if (charset.equals(UTF_8)) {
      return reader.read(Source.of(in));
    }
    try {
      return reader.read(Source.of(new Utf8(new InputStreamReader(in, charset.newDecoder()))));
    } catch (CharacterCodingException invalid) {
      throw new FormatException(
          "the text is cut short or not " + charset + ": use withCharset(...)");
    }
  }

  private static byte[] peek(PushbackInputStream in) throws IOException {
    byte[] start = in.readNBytes(PEEK_BYTES);
    in.unread(start);
    return start;
  }

  private static boolean isGzip(byte[] start) {
    return startsWith(start, Gunzip.MAGIC);
  }

  /** A byte-order mark overrules the given charset. Without either, zeros give away UTF-16. */
  private static Charset charsetOf(byte[] start, @Nullable Charset given) {
    if (startsWith(start, 0xff, 0xfe, 0, 0) || startsWith(start, 0, 0, 0xfe, 0xff)) {
      return Charset.forName("UTF-32");
    } else if (startsWith(start, 0xff, 0xfe)) {
      return UTF_16LE;
    } else if (startsWith(start, 0xfe, 0xff)) {
      return UTF_16BE;
    } else if (startsWith(start, 0xef, 0xbb, 0xbf)) {
      return UTF_8;
    } else if (given != null) {
      return given;
    }
    return isWideAscii(start, 0) ? UTF_16LE : isWideAscii(start, 1) ? UTF_16BE : UTF_8;
  }

  private static boolean isWideAscii(byte[] start, int low) {
    return start.length == PEEK_BYTES
        && Math.min(start[low], start[low + 2]) >= '\t'
        && (start[1 - low] | start[3 - low]) == 0;
  }

  private static boolean startsWith(byte[] bytes, int... prefix) {
    int[] start = new int[Math.min(bytes.length, prefix.length)];
    Arrays.setAll(start, i -> Byte.toUnsignedInt(bytes[i]));
    return Arrays.equals(start, prefix);
  }

  /** A reader's characters as UTF-8. */
  private static final class Utf8 extends InputStream {
    private final Reader reader;
    private final char[] characters = new char[BUFFER_SIZE + 1];
    private ByteBuffer pending = ByteBuffer.allocate(0);

    Utf8(Reader reader) {
      this.reader = reader;
    }

    @Override
    public int read() throws IOException {
      return refill() ? Byte.toUnsignedInt(pending.get()) : -1;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      if (!refill()) {
        return -1;
      }
      int count = Math.min(length, pending.remaining());
      pending.get(bytes, offset, count);
      return count;
    }

    private boolean refill() throws IOException {
      int count = pending.hasRemaining() ? 0 : reader.read(characters, 0, BUFFER_SIZE);
      if (count > 0) {
        if (Character.isHighSurrogate(characters[count - 1])) {
          count += Math.max(0, reader.read(characters, count, 1));
        }
        pending = ByteBuffer.wrap(new String(characters, 0, count).getBytes(UTF_8));
      }
      return pending.hasRemaining();
    }
  }
}

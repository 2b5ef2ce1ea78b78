package dev.tandem.examples.text;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads the text files in a folder and below it, and says which files it had to leave out. */
final class TextFiles {
  private static final int MOST_BYTES = 64 << 20;
  private static final int SNIFFED_BYTES = 8192;
  private static final int SKIPS_SHOWN = 20;

  private final Map<Path, String> texts = new LinkedHashMap<>();
  private final PrintStream warnings;
  private int skipped;

  private TextFiles(PrintStream warnings) {
    this.warnings = warnings;
  }

  static Map<Path, String> read(Path folder, PrintStream warnings) throws IOException {
    if (!Files.isDirectory(folder)) {
      throw new IOException(
          folder + (Files.exists(folder) ? " is not a folder" : " does not exist"));
    }
    TextFiles files = new TextFiles(warnings);
    files.addFolder(folder);
    if (files.skipped > SKIPS_SHOWN) {
      warnings.println("skipped " + (files.skipped - SKIPS_SHOWN) + " more files");
    }
    if (files.texts.values().stream().noneMatch(Passage::hasWords)) {
      throw new IOException(folder + " holds no text to search");
    }
    return files.texts;
  }

  private void addFolder(Path folder) throws IOException {
    List<Path> entries = new ArrayList<>();
    try (DirectoryStream<Path> visible = Files.newDirectoryStream(folder, "[!.]*")) {
      visible.forEach(entries::add);
    }
    entries.sort(null);
    for (Path entry : entries) {
      try {
        if (Files.isDirectory(entry, LinkOption.NOFOLLOW_LINKS)) {
          addFolder(entry);
        } else {
          texts.put(entry, text(entry));
        }
      } catch (IOException e) {
        if (++skipped <= SKIPS_SHOWN) {
          String why = e instanceof FileSystemException ? "it cannot be read" : e.getMessage();
          warnings.println("skipped " + entry + ": " + why);
        }
      }
    }
  }

  private static String text(Path file) throws IOException {
    if (!Files.isRegularFile(file)) {
      throw new IOException("it is neither a file nor a link to one");
    }
    Charset charset = charsetOf(file);
    if (Files.size(file) > MOST_BYTES) {
      throw new IOException("it is over " + (MOST_BYTES >> 20) + " MiB");
    }
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file));
    try {
      return charset.newDecoder().decode(bytes).toString();
    } catch (CharacterCodingException e) {
      throw new IOException(
          "it is not " + charset + " at byte " + bytes.position() + "; save it as UTF-8", e);
    }
  }

  private static Charset charsetOf(Path file) throws IOException {
    byte[] head;
    try (InputStream in = Files.newInputStream(file)) {
      head = in.readNBytes(SNIFFED_BYTES);
    }
    char mark = head.length < 2 ? 0 : ByteBuffer.wrap(head).getChar();
    if (mark == 0xfeff || mark == 0xfffe) {
      return UTF_16;
    }
    for (byte each : head) {
      if (each == 0) {
        throw new IOException("it is binary");
      }
    }
    return UTF_8;
  }
}

package dev.tandem.internal.cli;

import dev.tandem.internal.io.Sink;
import java.io.Console;
import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** A line on the terminal that counts the bytes of a large file, and is erased at the end. */
record Progress(PrintStream err, boolean terminal) {
  private static final long LARGE_BYTES = 32 << 20;
  private static final long STEP_BYTES = 8 << 20;
  private static final long MEGABYTE = 1_000_000;

  @SuppressWarnings("SystemConsoleNull")
  static boolean isTerminal() {
    Console console = System.console();
    try {
      // From Java 22 there can be a console without a terminal.
      return console != null && (Boolean) Console.class.getMethod("isTerminal").invoke(console);
    } catch (ReflectiveOperationException older) {
      return true;
    }
  }

  InputStream reading(Path path) throws IOException {
    long size = Files.size(path);
    InputStream file = Files.newInputStream(path);
    if (!terminal || size < LARGE_BYTES) {
      return file;
    }
    Line line = new Line("reading", size);
    return new FilterInputStream(file) {
      @Override
      public int read(byte[] bytes, int offset, int length) throws IOException {
        int count = in.read(bytes, offset, length);
        line.add(Math.max(count, 0));
        return count;
      }

      @Override
      public void close() throws IOException {
        line.erase();
        in.close();
      }
    };
  }

  /** Saves elements of this many bytes, which are the size of the file if it is {@code sized}. */
  void save(Path path, long elementBytes, boolean sized, Sink.Writer writer) throws IOException {
    if (!terminal || elementBytes < LARGE_BYTES) {
      Sink.save(path, writer);
      return;
    }
    Line line = new Line("writing", sized ? elementBytes : 0);
    try {
      Sink.saveStream(
          path,
          file ->
              Sink.write(
                  new FilterOutputStream(file) {
                    @Override
                    public void write(byte[] bytes, int offset, int length) throws IOException {
                      out.write(bytes, offset, length);
                      line.add(length);
                    }
                  },
                  writer));
    } finally {
      line.erase();
    }
  }

  private final class Line {
    private final String verb;
    private final long total;
    private long done;
    private int width;

    /** A total of 0 is not known. */
    Line(String verb, long total) {
      this.verb = verb;
      this.total = total;
    }

    void add(long bytes) {
      done += bytes;
      if (done / STEP_BYTES > (done - bytes) / STEP_BYTES) {
        String share = total == 0 ? "" : " (" + Math.min(100, 100 * done / total) + "%)";
        String text = verb + " " + done / MEGABYTE + " MB" + share;
        width = text.length();
        err.print("\r" + text);
      }
    }

    void erase() {
      err.print("\r" + " ".repeat(width) + "\r");
    }
  }
}

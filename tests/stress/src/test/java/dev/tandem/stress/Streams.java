package dev.tandem.stress;

import dev.tandem.io.Npz;
import dev.tandem.plot.Plot;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Paths, streams and bytes for a file format: mostly what its own writers last wrote. */
final class Streams {
  /** The reader of a zip that no writer makes. */
  private static final String MODEL_READER = "openModel";

  private record Written(Class<?> format) {}

  private final World world;
  private final Dice dice;
  private Class<?> lastFormat;
  private ByteArrayOutputStream lastOutput;

  Streams(World world, Dice dice) {
    this.world = world;
    this.dice = dice;
  }

  Path path(Member member) {
    Class<?> format = member.name.equals(MODEL_READER) ? Npz.class : member.owner;
    String ending = format == Plot.class ? ".svg" : ".png";
    return switch (dice.below(30)) {
      case 0 -> world.files;
      case 1 -> world.files.resolve("missing/file");
      case 2, 3 -> world.files.resolve("any format");
      default -> world.files.resolve(format.getSimpleName() + dice.below(2) + ending);
    };
  }

  byte[] bytes(Class<?> format) {
    if (lastOutput != null && lastOutput.size() > 0) {
      world.put(new Written(lastFormat), lastOutput.toByteArray(), dice);
      lastOutput = null;
    }
    byte[] bytes = world.take(new Written(format), dice) instanceof byte[] old ? old : new byte[9];
    if (dice.oneIn(5)) {
      bytes = Arrays.copyOf(bytes, dice.oneIn(2) ? bytes.length : 1 + dice.below(bytes.length));
      bytes[dice.below(bytes.length)] = (byte) dice.below(256);
    }
    return bytes;
  }

  InputStream input(Member member) {
    byte[] bytes = member.name.equals(MODEL_READER) ? model(member.owner) : bytes(member.owner);
    return dice.oneIn(20) ? failingInput(bytes, dice.below(100)) : whole(bytes);
  }

  private byte[] model(Class<?> format) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
      zip.putNextEntry(new ZipEntry("coefficients.bin"));
      zip.write(bytes(format));
    } catch (IOException e) {
      throw new AssertionError(e);
    }
    return bytes.toByteArray();
  }

  OutputStream output(Class<?> format) {
    // It shelves the last output.
    bytes(format);
    lastFormat = format;
    lastOutput = new ByteArrayOutputStream();
    return dice.oneIn(20) ? failingOutput(dice.below(3)) : lastOutput;
  }

  private static InputStream whole(byte[] bytes) {
    return new ByteArrayInputStream(bytes);
  }

  /** Gives a few bytes at a time, and throws on the call that comes after {@code calls}. */
  static InputStream failingInput(byte[] bytes, int calls) {
    InputStream source = whole(bytes);
    Countdown countdown = new Countdown(calls);
    return new InputStream() {
      @Override
      public int read() throws IOException {
        countdown.tick();
        return source.read();
      }

      @Override
      public int read(byte[] into, int offset, int length) throws IOException {
        countdown.tick();
        return source.read(into, offset, Math.min(length, 1 + bytes.length / 40));
      }
    };
  }

  /** Throws on the write or flush that comes after {@code calls}. */
  static OutputStream failingOutput(int calls) {
    Countdown countdown = new Countdown(calls);
    return new OutputStream() {
      @Override
      public void write(int value) throws IOException {
        countdown.tick();
      }

      @Override
      public void write(byte[] from, int offset, int length) throws IOException {
        countdown.tick();
      }

      @Override
      public void flush() throws IOException {
        countdown.tick();
      }
    };
  }

  /** What a failing stream throws. */
  static final class Broken extends IOException {}

  private static final class Countdown {
    private int left;

    Countdown(int left) {
      this.left = left;
    }

    void tick() throws Broken {
      if (left-- == 0) {
        throw new Broken();
      }
    }
  }
}

package dev.tandem.examples;

import static dev.tandem.DType.FLOAT32;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.io.Npy;
import dev.tandem.io.Pictures;
import dev.tandem.nn.Nn;
import dev.tandem.nn.ResizeMode;
import dev.tandem.signal.Signal;
import dev.tandem.signal.StftOptions;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Turns a sound file into the log-mel spectrogram that speech models take, and draws it. */
public final class Spectrogram {
  private static final String USAGE = "SOUND.wav [PICTURE.png] [--mels COUNT] [--npy FILE.npy]";
  private static final int RATE = 16_000;

  // Frames of 25 ms, every 10 ms.
  private static final int FRAME = 400;
  private static final int HOP = 160;

  /** How far below the loudest cell the picture's darkest colour is, in decibels. */
  private static final double RANGE = 80;

  private static final long HEIGHT = 400;
  private static final long LEAST_WIDTH = 600;
  private static final long MOST_WIDTH = 2400;

  private Spectrogram() {}

  /** Saves the picture, and perhaps the values. */
  public static void main(String[] args) {
    System.exit(run(List.of(args), System.out, System.err));
  }

  static int run(List<String> args, PrintStream out, PrintStream err) {
    return Command.run(USAGE, args, out, err, command -> draw(command, out));
  }

  private static void draw(Command command, PrintStream out) throws IOException {
    int mels = command.count("--mels").orElse(80);
    Optional<Path> values = command.path("--npy");
    List<String> files = command.operands();
    if (files.isEmpty() || files.size() > 2) {
      throw new IllegalArgumentException("name one sound file, and perhaps a picture to write");
    } else if (mels > FRAME / 2) {
      throw new IllegalArgumentException("--mels is at most " + FRAME / 2);
    }
    Path picture = Path.of(files.size() == 2 ? files.get(1) : "build/spectrogram.png");
    try (Scope scope = Scope.open()) {
      Sound sound = Sound.read(Path.of(files.get(0)));
      Tensor decibels = logMel(sound, mels);
      if (values.isPresent()) {
        Npy.write(decibels, values.get());
      }
      Pictures.writeHeatMap(fitted(decibels), picture);
      out.printf(
          Locale.ROOT,
          "%.2f s at %d Hz give %d mels by %d frames, drawn in %s%n",
          (double) sound.samples().length() / sound.rate(),
          sound.rate(),
          mels,
          decibels.size(1),
          picture);
    }
  }

  /** In decibels, with shape [mels, frames]. */
  private static Tensor logMel(Sound sound, int mels) {
    Tensor samples = Signal.resamplePoly(sound.samples(), RATE, sound.rate());
    Tensor window = Signal.hann(FLOAT32, FRAME, /* symmetric= */ false);
    Tensor power = Signal.stft(samples, window, HOP, StftOptions.pyTorch()).abs().square();
    return Signal.melFilters(FLOAT32, RATE, FRAME, mels).mmul(power).maximum(1e-10).log10().mul(10);
  }

  /** With low frequencies at the bottom, at a size that suits a screen. */
  private static Tensor fitted(Tensor decibels) {
    Tensor audible = decibels.maximum(decibels.nanMax().sub(RANGE)).flip(0);
    long width = Math.min(Math.max(decibels.size(1), LEAST_WIDTH), MOST_WIDTH);
    return Nn.resize(audible, HEIGHT, width, ResizeMode.BILINEAR_ANTIALIASED);
  }
}

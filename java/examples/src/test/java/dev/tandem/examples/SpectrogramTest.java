package dev.tandem.examples;

import static dev.tandem.DType.FLOAT64;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.io.Archive;
import dev.tandem.io.Npy;
import dev.tandem.io.Npz;
import dev.tandem.junit.LeakCheckExtension;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import javax.imageio.ImageIO;
import javax.sound.sampled.AudioFileFormat;
import javax.sound.sampled.AudioFormat.Encoding;
import javax.sound.sampled.AudioInputStream;
import javax.sound.sampled.AudioSystem;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@ExtendWith(LeakCheckExtension.class)
class SpectrogramTest {
  private static final int FRAMES = 22_050;
  private static final Path SHORTS = Console.SEEDED.resolve("int16.wav");

  private final Console spectrogram = Spectrogram::run;

  @TempDir Path folder;

  private static Tensor expected(String name) throws IOException {
    try (Archive sweep = Npz.open(Console.SEEDED.resolve("sweep.npz"))) {
      return sweep.get(name);
    }
  }

  private static void assertIsTheSweep(Path file, long frames, double error) throws IOException {
    try (Scope scope = Scope.open()) {
      Sound sound = Sound.read(file);
      assertThat(sound.rate()).isEqualTo(44_100);
      Tensor samples = expected("samples").get(Index.until(frames));
      assertClose(samples, sound.samples().castTo(FLOAT64), 0, error);
    }
  }

  @Test
  void givesSciPysValuesAndAPicture() throws IOException {
    Path picture = folder.resolve("sweep.png");
    Path values = folder.resolve("sweep.npy");
    assertThat(spectrogram.run(0, Console.SEEDED.resolve("float32.wav"), picture, "--npy", values))
        .startsWith("0.50 s at 44100 Hz give 80 mels by 51 frames");
    try (Scope scope = Scope.open()) {
      // Far below the sweep, float32's rounding is all that there is.
      Tensor found = Npy.read(values).castTo(FLOAT64);
      assertClose(expected("decibels").maximum(-60), found.maximum(-60), 0, 0.01);
    }
    BufferedImage image = ImageIO.read(picture.toFile());
    assertThat(brightestRow(image, 30)).isGreaterThan(brightestRow(image, 570) + 200);
  }

  private static int brightestRow(BufferedImage image, int column) {
    int best = 0;
    for (int row = 0; row < image.getHeight(); row++) {
      best =
          (image.getRGB(column, row) & 0xff00) > (image.getRGB(column, best) & 0xff00) ? row : best;
    }
    return best;
  }

  @ParameterizedTest
  @CsvSource({"uint8, 4e-3", "int16, 2e-5", "int32, 1e-7", "float32, 1e-7", "float64, 1e-7"})
  void readsEachWidth(String dtype, double error) throws IOException {
    assertIsTheSweep(Console.SEEDED.resolve(dtype + ".wav"), FRAMES, error);
  }

  @Test
  void readsTelephoneCodesAndBigEndianFiles() throws Exception {
    for (Encoding encoding : List.of(Encoding.ULAW, Encoding.ALAW, Encoding.PCM_SIGNED)) {
      Path file = folder.resolve(encoding.toString());
      boolean isPlain = encoding.equals(Encoding.PCM_SIGNED);
      try (AudioInputStream shorts = AudioSystem.getAudioInputStream(SHORTS.toFile())) {
        AudioFileFormat.Type type = isPlain ? AudioFileFormat.Type.AIFF : AudioFileFormat.Type.WAVE;
        AudioSystem.write(AudioSystem.getAudioInputStream(encoding, shorts), type, file.toFile());
      }
      assertIsTheSweep(file, FRAMES, isPlain ? 2e-5 : 2e-2);
    }
  }

  /** As editors and recorders save them: extensible, with other chunks, and perhaps unfinished. */
  @ParameterizedTest
  @CsvSource({
    "1, 3, 0, exact",
    "1, 3, 100001, exact",
    "3, 4, 0, exact",
    "3, 4, 301, exact",
    "1, 3, 0, streamed",
    "1, 3, 0, unset",
    "3, 4, 0, streamed"
  })
  void readsWhatRecordersWrite(int code, int size, int tagBytes, String length) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(1 << 20).order(ByteOrder.LITTLE_ENDIAN);
    bytes.put("RIFF....WAVEJUNK".getBytes(US_ASCII)).putInt(tagBytes);
    bytes.position(bytes.position() + tagBytes + tagBytes % 2);
    bytes.put("fmt ".getBytes(US_ASCII)).putInt(40).putShort((short) 0xfffe).putShort((short) 1);
    bytes.putInt(44_100).putInt(44_100 * size).putShort((short) size).putShort((short) (8 * size));
    bytes.putShort((short) 22).putShort((short) (8 * size)).putInt(4).putInt(code);
    bytes.put(HexFormat.of().parseHex("00001000800000aa00389b71"));
    int stated = length.equals("exact") ? FRAMES * size : length.equals("streamed") ? -1 : 0;
    bytes.put("data".getBytes(US_ASCII)).putInt(stated);
    try (Tensor samples = expected("samples")) {
      for (double sample : samples.toDoubleArray()) {
        int bits = code == 3 ? Float.floatToIntBits((float) sample) : (int) (sample * 0x1p23);
        bytes.putInt(bits).position(bytes.position() - 4 + size);
      }
    }
    if (stated > 0) {
      bytes.put("LIST".getBytes(US_ASCII)).putInt(4).put("INFO".getBytes(US_ASCII));
    }
    bytes.putInt(4, stated > 0 ? bytes.position() - 8 : stated);
    Path file =
        Files.write(folder.resolve("a.wav"), Arrays.copyOf(bytes.array(), bytes.position()));
    assertIsTheSweep(file, FRAMES, 2e-7);
  }

  @Test
  void readsWhatIsLeftOfACutFile() throws IOException {
    byte[] whole = Files.readAllBytes(SHORTS);
    Path file = Files.write(folder.resolve("cut.wav"), Arrays.copyOf(whole, 44 + 4 * 5 + 3));
    assertIsTheSweep(file, 5, 2e-5);
    assertThat(spectrogram.run(0, file, folder.resolve("cut.png"))).contains("80 mels by 1 frames");
    for (int length : new int[] {0, 30, 44}) {
      Files.write(file, Arrays.copyOf(whole, length));
      assertThat(spectrogram.run(2, file)).startsWith("error: " + file);
    }
  }

  @Test
  void saysWhatIsWrong() throws IOException {
    Path song = Files.writeString(folder.resolve("song.mp3"), "ID3" + " ".repeat(500));
    assertThat(spectrogram.run(2, song)).contains("song.mp3 is not a WAV");
    assertThat(spectrogram.run(2, folder.resolve("none.wav"))).contains("there is no file");
    assertThat(spectrogram.run(2)).contains("name one sound file", "usage");
  }
}

package dev.tandem.examples;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import javax.sound.sampled.AudioFormat;
import javax.sound.sampled.AudioFormat.Encoding;
import javax.sound.sampled.AudioInputStream;
import javax.sound.sampled.AudioSystem;
import javax.sound.sampled.UnsupportedAudioFileException;

/** The mean of a sound file's channels, as float32 from −1 to 1, and its samples in a second. */
record Sound(Tensor samples, int rate) {
  /** A reader may have to go back over this much metadata, such as a cover picture. */
  private static final int HEADER_BYTES = 16 << 20;

  private static final int BLOCK_BYTES = 1 << 20;

  /** A recording that was cut off, or whose header has no length, is read to the file's end. */
  static Sound read(Path file) throws IOException {
    try (InputStream plain = Files.newInputStream(file)) {
      InputStream bytes = new BufferedInputStream(withoutTotalLength(plain), HEADER_BYTES);
      AudioInputStream stored = AudioSystem.getAudioInputStream(bytes);
      AudioFormat format = stored.getFormat();
      if (stored.getFrameLength() == 0) {
        stored = new AudioInputStream(bytes, format, AudioSystem.NOT_SPECIFIED);
      }
      if (format.getSampleRate() < 1 || format.getChannels() < 1 || format.getFrameSize() < 1) {
        throw new IOException(file + " has a damaged header: " + format);
      }
      Encoding encoding = format.getEncoding();
      boolean isCompanded = encoding.equals(Encoding.ULAW) || encoding.equals(Encoding.ALAW);
      List<Tensor> blocks =
          decode(
              isCompanded ? AudioSystem.getAudioInputStream(Encoding.PCM_SIGNED, stored) : stored);
      if (blocks.isEmpty()) {
        throw new IOException(file + " has no samples");
      }
      return new Sound(Tensors.concat(0, blocks), Math.round(format.getSampleRate()));
    } catch (UnsupportedAudioFileException | EOFException e) {
      throw new IOException(
          file + " is not a WAV, AIFF or AU file of integer, float, µ-law or A-law samples", e);
    }
  }

  /** A recorder writes that length last, if at all, and the JDK's readers stop where it says. */
  private static InputStream withoutTotalLength(InputStream file) throws IOException {
    byte[] head = file.readNBytes(8);
    if (head.length == 8 && new String(head, StandardCharsets.ISO_8859_1).startsWith("RIFF")) {
      Arrays.fill(head, 4, 8, (byte) -1);
    }
    return new SequenceInputStream(new ByteArrayInputStream(head), file);
  }

  private static List<Tensor> decode(AudioInputStream stream) throws IOException {
    AudioFormat format = stream.getFormat();
    int frameBytes = format.getFrameSize();
    int channels = format.getChannels();
    List<Tensor> blocks = new ArrayList<>();
    byte[] block = new byte[Math.max(1, BLOCK_BYTES / frameBytes) * frameBytes];
    for (int frames; (frames = stream.readNBytes(block, 0, block.length) / frameBytes) > 0; ) {
      ByteBuffer bytes = ByteBuffer.wrap(block);
      bytes.order(format.isBigEndian() ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
      float[] means = new float[frames];
      for (int i = 0; i < frames * channels; i++) {
        means[i / channels] += (float) next(bytes, format, frameBytes / channels) / channels;
      }
      blocks.add(Tensors.of(means));
    }
    return blocks;
  }

  /** An integer sample fills the high bits of its bytes, whatever its own width. */
  private static double next(ByteBuffer bytes, AudioFormat format, int size) {
    if (format.getEncoding().equals(Encoding.PCM_FLOAT) && (size == 4 || size == 8)) {
      return size == 4 ? bytes.getFloat() : bytes.getDouble();
    }
    long bits = 0;
    for (int i = 0; i < size; i++) {
      bits |= (bytes.get() & 0xffL) << (8 * (format.isBigEndian() ? 7 - i : 8 - size + i));
    }
    boolean isUnsigned = format.getEncoding().equals(Encoding.PCM_UNSIGNED);
    return (double) (isUnsigned ? bits ^ Long.MIN_VALUE : bits) * 0x1p-63;
  }
}

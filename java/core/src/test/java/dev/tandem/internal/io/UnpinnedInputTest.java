package dev.tandem.internal.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** What a virtual thread's reader goes through, on any Java. */
class UnpinnedInputTest {
  /** Asks for a header, and then for the rest in the pieces of a native reader. */
  private static byte[] take(InputStream in, int length) throws IOException {
    return new UnpinnedInput(in)
        .feed(
            place -> {
              byte[] bytes = new byte[length];
              int done = 0;
              for (int piece = 8, count = 1; count > 0; piece = 256 << 10, done += count) {
                count =
                    ((InputStream) place).readNBytes(bytes, done, Math.min(piece, length - done));
              }
              return Arrays.copyOf(bytes, done);
            });
  }

  @Test
  void takesJustWhatTheReaderAsksFor() throws IOException {
    for (int length : new int[] {5, 1000, 320 << 10, (320 << 10) + 1, 1 << 20}) {
      byte[] bytes = new byte[length + 3];
      new Random(length).nextBytes(bytes);
      InputStream in = new ByteArrayInputStream(bytes);
      assertThat(take(in, length)).isEqualTo(Arrays.copyOf(bytes, length));
      assertThat(in.available()).isEqualTo(3);
      assertThat(take(new ByteArrayInputStream(bytes), 2 * length)).isEqualTo(bytes);
    }
  }

  @Test
  void aStreamFailsOnItsOwnThread() {
    Thread caller = Thread.currentThread();
    IOException failure = new IOException("reset");
    InputStream failing =
        new InputStream() {
          @Override
          public int read() throws IOException {
            assertThat(Thread.currentThread()).isSameAs(caller);
            throw failure;
          }

          @Override
          public int read(byte[] bytes, int offset, int length) throws IOException {
            return read();
          }
        };
    for (int before : new int[] {100, 1 << 20}) {
      InputStream in = new SequenceInputStream(new ByteArrayInputStream(new byte[before]), failing);
      assertThatThrownBy(() -> take(in, 2 << 20)).isSameAs(failure);
    }
  }
}

package dev.tandem.io;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Tensor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;

class CsvGzipTest extends Fixtures {
  private static byte[] member(byte[] content) throws IOException {
    return written(
        out -> {
          try (GZIPOutputStream gzip = new GZIPOutputStream(out)) {
            gzip.write(content);
          }
        });
  }

  private static byte[] rows(int from, int to) throws IOException {
    String text = IntStream.range(from, to).mapToObj(i -> i + "\n").collect(joining());
    return member(text.getBytes(UTF_8));
  }

  private static byte[] joined(byte[]... parts) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    Stream.of(parts).forEach(out::writeBytes);
    return out.toByteArray();
  }

  /** Says that nothing is available at the end of each part, as a network does. */
  private static InputStream inParts(List<byte[]> parts) {
    return new SequenceInputStream(
        Collections.enumeration(parts.stream().map(ByteArrayInputStream::new).toList()));
  }

  private static void assertCounts(Tensor table, int rows) {
    assertThat(table.toIntArray()).isEqualTo(IntStream.range(0, rows).toArray());
  }

  @Test
  void readsEveryMemberHoweverItArrives() throws IOException {
    List<byte[]> members = new ArrayList<>(Collections.nCopies(20_000, rows(0, 0)));
    for (int from = 0; from < 250_000; from += 50_000) {
      members.add(rows(from, from + 50_000));
    }
    assertCounts(Csv.read(inParts(members)), 250_000);
    assertCounts(Csv.read(file("a", joined(members.toArray(byte[][]::new)))), 250_000);

    byte[] two = joined(rows(0, 9), rows(9, 20), new byte[7]);
    List<byte[]> bytes = IntStream.range(0, two.length).mapToObj(i -> new byte[] {two[i]}).toList();
    assertCounts(Csv.read(inParts(bytes)), 20);
    assertCounts(Csv.read(file("a", member("0\n1\n".getBytes(UTF_16)))), 2);
  }

  @Test
  void passesOverEveryFieldOfAHeader() throws IOException {
    byte[] header = {0x1f, (byte) 0x8b, 8, 30, 1, 2, 3, 4, 0, 3, 2, 0, 0, 9, 'a', 0, 'b', 'c', 0};
    CRC32 sum = new CRC32();
    sum.update(header);
    byte[] check = {(byte) sum.getValue(), (byte) (sum.getValue() >> 8)};
    byte[] plain = rows(3, 5);
    byte[] rest = Arrays.copyOfRange(plain, 10, plain.length);
    assertCounts(Csv.read(file("a", joined(rows(0, 3), header, check, rest))), 5);
  }

  @Test
  void refusesACutAnywhereButBetweenMembers() throws IOException {
    byte[] first = rows(0, 9);
    byte[] both = joined(first, rows(9, 20));
    for (int length = 3; length < both.length; length++) {
      InputStream cut = new ByteArrayInputStream(both, 0, length);
      if (length != first.length) {
        assertRefused(() -> Csv.read(cut), "gzip", "truncated");
      }
    }
  }

  @Test
  void refusesDamageInALaterMember() throws IOException {
    int start = rows(0, 9).length;
    byte[] both = joined(rows(0, 9), rows(9, 20));
    for (int at : new int[] {start, start + 2, start + 12, both.length - 8, both.length - 1}) {
      byte[] damaged = both.clone();
      damaged[at] ^= 0x55;
      assertRefused(() -> Csv.read(file("a.gz", damaged)), "a.gz", "damaged");
    }
    assertRefused(() -> Csv.read(file("a", joined(both, "20\n".getBytes(UTF_8)))), "other data");
  }

  @Test
  void aFailureBetweenMembersIsNoEnd() throws IOException {
    InputStream broken =
        new InputStream() {
          @Override
          public int read() throws IOException {
            throw new SocketException("reset");
          }

          @Override
          public int read(byte[] bytes, int offset, int length) throws IOException {
            return read();
          }
        };
    InputStream in = new SequenceInputStream(new ByteArrayInputStream(rows(0, 9)), broken);
    assertThatThrownBy(() -> Csv.read(in)).isInstanceOf(SocketException.class);
  }
}

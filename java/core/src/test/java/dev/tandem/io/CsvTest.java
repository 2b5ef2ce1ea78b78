package dev.tandem.io;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Encodings and options. The native tests hold the dialects. */
class CsvTest extends Fixtures {
  private static final CsvOptions AUTO = CsvOptions.defaults();
  private static final String TEXT = "Messung\r\n\r\nGröße;Zeit 😀\r\n1,5;2\r\n;4\r\n";

  private static void assertIsTheTable(CsvTable table) {
    assertThat(table.columnNames()).containsExactly("Größe", "Zeit 😀");
    assertThat(table.preamble()).containsExactly("Messung");
    assertThat(table.values().shape()).containsExactly(2, 2);
    assertThat(table.values().toDoubleArray()).containsExactly(1.5, 2, Double.NaN, 4);
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
  void tellsTheEncoding(String name) throws IOException {
    Charset charset = Charset.forName(name);
    byte[] marked = ("\ufeff" + TEXT).getBytes(charset);
    assertIsTheTable(Csv.readTable(file("a", marked), AUTO));
    assertIsTheTable(Csv.readTable(new ByteArrayInputStream(marked), AUTO));
    CsvOptions options = name.startsWith("UTF-32") ? AUTO.withCharset(charset) : AUTO;
    assertIsTheTable(Csv.readTable(file("a", TEXT.getBytes(charset)), options));
  }

  @ParameterizedTest
  @ValueSource(strings = {"@1,2\n@3,4\n", "x,y\n@\n1,2\n@@3,4\n", "@@x,y\n1,2\n@# a\n3,4\n@"})
  void dropsAByteOrderMarkAtTheStartOfAnyLine(String text) throws IOException {
    Tensor table = Csv.read(file("a", text.replace('@', '\ufeff').getBytes(UTF_8)));
    assertThat(table.shape()).containsExactly(2, 2);
    assertThat(table.toIntArray()).containsExactly(1, 2, 3, 4);
  }

  @Test
  void readsTheNumbersWhateverTheEncodingOfTheNames() throws IOException {
    Charset windows = Charset.forName("windows-1252");
    Path path = file("a", "Größe;€\n1;2\n".getBytes(windows));
    assertThat(Csv.read(path).toIntArray()).containsExactly(1, 2);
    assertRefused(() -> Csv.read(path, AUTO.withColumns("€")), "withCharset");
    assertThat(Csv.read(path, AUTO.withColumns("€").withCharset(windows)).toIntArray())
        .containsExactly(2);
  }

  @Test
  void aHeaderThatIsAskedForMayBeInAComment() throws IOException {
    CsvTable table =
        Csv.readTable(file("a", "# x,y\n1,2\n3,4\n".getBytes(UTF_8)), AUTO.withHeader(true));
    assertThat(table.columnNames()).containsExactly("x", "y");
    assertThat(table.values().toIntArray()).containsExactly(1, 2, 3, 4);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a;b\n1;2\n#NV;7\n5;6\n",
        "a,b\n1,2\n########,4\n",
        "price\n1,234.50\n2,345.10\n",
        "12 000\n13 500\n",
        "  a    b    c\n 1.0       3.0\n 4.0  5.0\n",
        "x1 2 3\n1 2\n3 4\n",
        "\"2019\",\"2020\"\n1,2\n"
      })
  void refusesWhatWouldLoseOrSplitARow(String text) throws IOException {
    Path path = file("a", text.getBytes(UTF_8));
    assertRefused(() -> Csv.read(path), "line", "with");
  }

  @Test
  void aTitleAndARowThatIsCommentedOutAreNoRows() throws IOException {
    Path path = file("a", "Results for 2019\n1 2\n#3 4\n#two words\n5 6\n".getBytes(UTF_8));
    assertThat(Csv.read(path).toIntArray()).containsExactly(1, 2, 5, 6);
  }

  @Test
  void readsGzip() throws IOException {
    byte[] packed =
        written(
            out -> {
              try (GZIPOutputStream gzip = new GZIPOutputStream(out)) {
                gzip.write(TEXT.getBytes(UTF_8));
              }
            });
    assertIsTheTable(Csv.readTable(file("a", packed), AUTO));
    assertRefused(() -> Csv.read(file("a", Arrays.copyOf(packed, packed.length - 9))), "truncated");
  }

  @Test
  void passesOnEveryOption() throws IOException {
    Path path = file("a", "junk\n1|2|3\n% note\nx|1'000,5|NA\ny|2|3\nend\n");
    CsvOptions options =
        AUTO.withSkipLines(1)
            .withHeader(true)
            .withDelimiter('|')
            .withDecimal(',')
            .withThousands('\'')
            .withComment("%")
            .withMissing("NA")
            .withMaxRows(2)
            .withColumns("1")
            .withColumnsAt(-1, 1)
            .withDType(DType.FLOAT32);
    try (CsvTable table = Csv.readTable(path, options)) {
      assertThat(table.columnNames()).containsExactly("3", "2");
      assertThat(table.values().toFloatArray()).containsExactly(Float.NaN, 1000.5f, 3, 2);
    }
    assertThatThrownBy(() -> AUTO.withDelimiter('7')).isInstanceOf(IllegalArgumentException.class);
    assertThatThrownBy(() -> AUTO.withColumns("a", "a")).hasMessageContaining("distinct");
    assertThatThrownBy(() -> AUTO.withSkipLines(-1)).hasMessageContaining("-1");
  }

  @Test
  void writesNamesThatReadBack() throws IOException {
    List<String> names = List.of("# a,b", "say \"c\"", "d;\ne");
    Path path = folder.resolve("a.csv");
    Csv.write(matrix(), names, path);
    assertThat(Csv.readTable(path, AUTO).columnNames()).isEqualTo(names);
    assertThatThrownBy(() -> Csv.write(matrix(), List.of("a"), path))
        .isInstanceOf(ShapeException.class);
    assertThatThrownBy(() -> Csv.write(Tensors.zeros(DType.INT8, 1, 1, 1), path))
        .isInstanceOf(ShapeException.class);
  }
}

package dev.tandem.io;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Budget;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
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
    Path unmarked = file("a", TEXT.getBytes(charset));
    assertIsTheTable(Csv.readTable(unmarked, AUTO.withCharset(charset)));
    if (name.startsWith("UTF-16")) {
      assertIsTheTable(Csv.readTable(unmarked));
    }
    if (!name.equals("UTF-8")) {
      Path untold = file("b", "身長,b\n1,2\n".getBytes(charset));
      assertRefused(() -> Csv.read(untold), "withCharset");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "true,pred\n1,0\n0,0\n",
        "true,false\nNaN,NaN\n10,3\n",
        "True\n1.5\n2\n",
        "id,true,pred\n0,True,False\n1,False,False\n",
        ",True,False\n0,5,6\n1,7,8\n"
      })
  void aHeaderMayNameAColumnTrue(String text) throws IOException {
    List<String> names = List.of(text.lines().findFirst().orElseThrow().split(","));
    // Above one column, a title would be the header.
    for (String title : List.of("", names.size() > 1 ? "Results\n\n" : "\n")) {
      CsvTable table = Csv.readTable(file("a", title + text));
      assertThat(table.columnNames()).isEqualTo(names);
      assertThat(table.values().shape()).containsExactly(2, names.size());
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "True,False\nFalse,False\n",
        "TRUE,FALSE\nNA,NA\n",
        "True,\n,1\n",
        "a,b\nTrue,False\n1,2\n"
      })
  void aFirstRowOfTruthValuesIsNoHeader(String text) throws IOException {
    Tensor table = Csv.read(file("a", text));
    assertThat(table.shape()).containsExactly(2, 2);
    assertThat(table.getDouble(0, 0)).isEqualTo(1);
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

  @ParameterizedTest
  @ValueSource(strings = {"Größe;b\n1;2\n", "# Größe;b\n1;2\n", "Größe\n\na;b\n1;2\n"})
  void givesNoDamagedText(String text) throws IOException {
    Charset windows = Charset.forName("windows-1252");
    Path path = file("a", text.getBytes(windows));
    assertRefused(() -> Csv.readTable(path), "'", "not UTF-8", "withCharset");
    assertRefused(() -> Csv.readTable(path, AUTO.withCharset(US_ASCII)), "US-ASCII", "withCharset");
    CsvTable table = Csv.readTable(path, AUTO.withCharset(windows));
    assertThat(table.columnNames() + "" + table.preamble()).contains("Größe");
  }

  @Test
  void aColumnIsFoundByItsName() throws IOException {
    CsvTable table = Csv.readTable(file("a", "x,y,x\n1,2,3\n4,5,6\n"));
    assertThat(table.column("y").toIntArray()).containsExactly(2, 5);
    assertThatThrownBy(() -> table.column("z")).hasMessageContainingAll("not among", "[x, y, x]");
    assertThatThrownBy(() -> table.column("x")).hasMessageContaining("more than once");
  }

  @Test
  void commentsTakeNoMemoryToSpeakOf() throws IOException {
    Path path = file("a", "#\n".repeat(4_000_000) + "# x,y\n1,2\n");
    try (Scope scope = Scope.open(ScopeOptions.defaults().withBudget(Budget.of("csv", 4 << 20)))) {
      CsvTable table = Csv.readTable(path);
      assertThat(table.columnNames()).containsExactly("x", "y");
      assertThat(table.values().toIntArray()).containsExactly(1, 2);
      assertThat(table.preamble()).hasSize(10_000);
    }
  }

  @Test
  void picksManyColumnsByName() throws IOException {
    int count = 100_000;
    List<String> names = IntStream.range(0, count).mapToObj(i -> "c" + i).toList();
    Path path = folder.resolve("wide.csv");
    Csv.write(Tensors.arange(DType.INT32, count).reshape(1, count), names, path);
    String[] reversed = new String[count];
    Arrays.setAll(reversed, i -> names.get(count - 1 - i));
    assertThat(Csv.read(path, AUTO.withColumns(reversed)).toIntArray())
        .isEqualTo(IntStream.range(0, count).map(i -> count - 1 - i).toArray());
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
  void passesOnEveryOption() throws IOException {
    Path path = file("a", "junk\n1|2|3\n% note\nx|1'000,5|?|\n||\ny|2|3\nend\n");
    CsvOptions options =
        AUTO.withSkipLines(1)
            .withHeader(true)
            .withDelimiter('|')
            .withDecimal(',')
            .withThousands('\'')
            .withComment("%")
            .withMissing("?")
            .withKeepEmptyRows(false)
            .withTrailingDelimiter(true)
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
    Csv.write(matrix(), List.of("NA", "True", "\ufffd"), path);
    assertThat(Csv.readTable(path, AUTO.withHeader(true)).columnNames())
        .containsExactly("NA", "True", "\ufffd");
    Csv.write(Tensors.of(new double[] {Double.NaN, 1}), List.of(""), path);
    assertThat(Csv.read(path).toDoubleArray()).containsExactly(Double.NaN, 1);
    Csv.write(Tensors.ones(DType.INT8, 2), List.of("inf"), path);
    assertRefused(() -> Csv.read(path), "withHeader(true)");
    assertThatThrownBy(() -> Csv.write(matrix(), List.of("a"), path))
        .isInstanceOf(ShapeException.class);
    assertThatThrownBy(() -> Csv.write(Tensors.zeros(DType.INT8, 1, 1, 1), path))
        .isInstanceOf(ShapeException.class);
  }
}

package dev.tandem.spark;

import static dev.tandem.junit.TensorAssertions.assertEqual;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Npz;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Parquet goes both ways between PySpark and Tandem, and NumPy has what it must hold. */
@Tag("pyspark")
class PySparkTest extends OnSpark {
  @TempDir static Path folder;
  private static Process python;

  @BeforeAll
  static void pysparkWrites() throws IOException {
    python =
        new ProcessBuilder(
                System.getProperty("tandem.test.python"),
                System.getProperty("tandem.test.script"),
                folder.toString())
            .directory(folder.toFile())
            .redirectError(Redirect.INHERIT)
            .start();
    assertThat(python.inputReader(UTF_8).lines().anyMatch("written"::equals)).isTrue();
  }

  @AfterAll
  static void pysparkEnds() throws Exception {
    python.getOutputStream().close();
    python.waitFor();
  }

  @ParameterizedTest
  @CsvSource({"plain, 11", "partitioned, 11", "legacy, 11", "required, 1", "rewritten, 12"})
  void everyColumnHasItsMatrix(String name, int count) throws IOException {
    Dataset<Row> table = read(name);
    List<String> columns = new ArrayList<>(List.of(table.columns()));
    columns.removeAll(List.of("id", "shard"));
    columns.replaceAll(column -> column.equals("result") ? "result.doubles" : column);
    assertThat(columns).hasSize(count);
    Tensor ids = null;
    try (Npz known = Npz.open(folder.resolve("known.npz"))) {
      for (String column : columns) {
        RowTensor rows = RowTensor.fromColumn(table, column, "id");
        if (ids == null) {
          List<Long> found =
              rows.toDataFrame("v", "id").select("id").as(Encoders.LONG()).collectAsList();
          ids = Tensors.of(found.stream().mapToLong(Long::longValue).toArray());
        }
        Tensor matrix = known.get(column.replace("result.", "").split("_", -1)[0]);
        assertEqual(matrix, rows.collect().take(ids.argSort(0), 0));
      }
    }
  }

  @Test
  void nullsAreNamed() {
    Dataset<Row> table = read("nulls");
    assertThatThrownBy(() -> RowTensor.fromColumn(table, "element"))
        .hasMessage("row 1 of column 'element' has a null at index 1");
    for (String column : List.of("row", "vector")) {
      assertThatThrownBy(() -> RowTensor.fromColumn(table, column))
          .hasMessage("row 1 of column '%s' is null", column);
    }
  }

  @Test
  void pysparkReadsOurs() throws Exception {
    needsCollector = true;
    try (Npz known = Npz.open(folder.resolve("known.npz"))) {
      for (String name : known.names()) {
        write(RowTensor.of(spark, known.get(name), 2).toDataFrame("v", "id"), name);
      }
      write(RowTensor.of(spark, known.get("doubles"), 2).toVectorDataFrame("v", "id"), "vectors");
      write(spark.createDataset(List.of(known.get("floats")), TensorType.encoder()), "tensors");
    }
    python.getOutputStream().write('\n');
    python.getOutputStream().close();
    assertThat(python.waitFor()).as("PySpark's exit status").isZero();
  }

  private Dataset<Row> read(String name) {
    return spark.read().parquet(folder.resolve(name).toString());
  }

  private static void write(Dataset<?> table, String name) {
    table.write().parquet(folder.resolve("ours_" + name).toString());
  }
}

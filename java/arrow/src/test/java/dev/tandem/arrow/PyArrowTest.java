package dev.tandem.arrow;

import static dev.tandem.junit.TensorAssertions.assertEqual;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Npz;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowFileReader;
import org.apache.arrow.vector.ipc.ArrowFileWriter;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Files go both ways between pyarrow and Tandem, and NumPy has what they must hold. */
class PyArrowTest extends WithArrow {
  @TempDir static Path folder;

  @BeforeAll
  static void pyarrowWrites() throws Exception {
    python("write");
  }

  @Test
  void everyBatchOutlivesTheReaderThatReusedItsRoot() throws IOException {
    compare("whole", Arrows::wrap);
  }

  @Test
  void nullsAtEveryLevelAreFilled() throws IOException {
    compare("nulls", vector -> Arrows.wrap(vector, 1));
  }

  @Test
  void nullsAreRefusedWithoutAFill() throws IOException {
    try (ArrowFileReader reader = open("nulls")) {
      reader.loadNextBatch();
      for (FieldVector vector : reader.getVectorSchemaRoot().getFieldVectors()) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> Arrows.wrap(vector))
            .withMessageContaining("'%s' has a null at [", vector.getName());
      }
    }
  }

  @Test
  void slicesStartAtAnyRow() throws IOException {
    for (String name : List.of("whole", "nulls")) {
      try (ArrowFileReader reader = open(name);
          Npz expected = Npz.open(folder.resolve(name + ".npz"))) {
        reader.loadNextBatch();
        try (VectorSchemaRoot slice = reader.getVectorSchemaRoot().slice(11, 42)) {
          for (FieldVector vector : slice.getFieldVectors()) {
            Tensor rows = expected.get(vector.getName()).get(Index.interval(11, 53));
            assertEqual(rows, Arrows.wrap(vector, 1));
          }
        }
      }
    }
  }

  @Test
  void pyarrowReadsOurs() throws Exception {
    write("same", (tensor, field) -> Arrows.toVector(tensor, allocator, field));
    write("own", (tensor, field) -> Arrows.toVector(tensor, allocator, field.getName()));
    python("read");
  }

  private void compare(String name, Function<FieldVector, Tensor> convert) throws IOException {
    Map<String, List<Tensor>> batches = new LinkedHashMap<>();
    try (ArrowFileReader reader = open(name)) {
      while (reader.loadNextBatch()) {
        for (FieldVector vector : reader.getVectorSchemaRoot().getFieldVectors()) {
          batches
              .computeIfAbsent(vector.getName(), key -> new ArrayList<>())
              .add(convert.apply(vector));
        }
      }
    }
    allocator.close();
    try (Npz expected = Npz.open(folder.resolve(name + ".npz"))) {
      assertThat(batches.keySet()).containsExactlyInAnyOrderElementsOf(expected.names());
      for (String column : expected.names()) {
        assertThat(batches.get(column)).hasSize(3);
        assertEqual(expected.get(column), Tensors.concat(0, batches.get(column)));
      }
    }
  }

  private void write(String name, BiFunction<Tensor, Field, FieldVector> convert)
      throws IOException {
    List<FieldVector> vectors = new ArrayList<>();
    try (ArrowFileReader reader = open("whole");
        Npz values = Npz.open(folder.resolve("whole.npz"))) {
      for (Field field : reader.getVectorSchemaRoot().getSchema().getFields()) {
        vectors.add(closedLater(convert.apply(values.get(field.getName()), field)));
      }
    }
    try (FileChannel file = FileChannel.open(folder.resolve(name + ".arrow"), CREATE, WRITE);
        ArrowFileWriter writer = new ArrowFileWriter(new VectorSchemaRoot(vectors), null, file)) {
      writer.writeBatch();
    }
  }

  private ArrowFileReader open(String name) throws IOException {
    return new ArrowFileReader(FileChannel.open(folder.resolve(name + ".arrow")), allocator);
  }

  private static void python(String command) throws IOException, InterruptedException {
    Process process =
        new ProcessBuilder(
                System.getProperty("tandem.test.python"),
                System.getProperty("tandem.test.script"),
                command,
                folder.toString())
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
  }
}

package dev.tandem.spark;

import static dev.tandem.DType.BFLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT16;
import static dev.tandem.DType.INT8;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.SPARSE;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Index;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.io.Elements;
import dev.tandem.io.FormatException;
import dev.tandem.io.Npy;
import dev.tandem.random.Rng;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.rdd.RDD;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FilesTest extends OnSpark {
  private static final String ALGORITHM = "mapreduce.fileoutputcommitter.algorithm.version";

  @TempDir Path folder;

  @AfterEach
  void streamsAreClosed() throws InterruptedException {
    await("no open stream", () -> Store.OPEN_STREAMS.get() == 0);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 7, 64})
  void oneFileIsSplitAcrossTasks(int partitions) throws IOException {
    Tensor x = Rng.seeded(1).normal(FLOAT32, 50, 300);
    for (String path : bothWays(save("a file [1].npy", x))) {
      RowTensor rows = RowTensor.readNpy(spark, path, partitions);
      assertThat(rows.partitionCount()).isEqualTo(partitions);
      assertThat(rows.shape()).containsExactly(50, 300);
      assertEqual(x, rows.collect());
    }
  }

  @Test
  void shardsFollowTheirNumbersInEitherOrderOfElements() throws IOException {
    spark.conf().set(BlockSize.SETTING, "100");
    Tensor x = Tensors.arange(INT16, 240).reshape(40, 2, 3);
    save("s-2.npy", x.get(":11"));
    save("s-9.npy", x.get(":0"));
    save("s-10.npy", x.get("11:30").dup(Order.F));
    save("s-011.npy", x.get("30:"));
    save("_hidden.npy", x);
    Files.writeString(folder.resolve("notes.txt"), "not a shard");
    for (String path : bothWays(folder)) {
      assertEqual(x, RowTensor.readNpy(spark, path, 3).collect());
      assertEqual(x.get("11:"), RowTensor.readNpy(spark, path + "/*1*.npy").collect());
    }
  }

  @Test
  void bigEndianElementsAreSwapped() throws IOException {
    Path file = save("big.npy", Tensors.of(new short[] {1, 2, 3}));
    Files.writeString(file, Files.readString(file, ISO_8859_1).replace("<i2", ">i2"), ISO_8859_1);
    for (String path : bothWays(file)) {
      assertEqual(
          Tensors.of(new short[] {256, 512, 768}), RowTensor.readNpy(spark, path).collect());
    }
  }

  @Test
  void rowsAndPositionsGoPastTheRangeOfAnInt() throws IOException {
    spark.conf().set(BlockSize.SETTING, "8m");
    long rows = (1L << 31) + 5;
    Path file = folder.resolve("sparse.npy");
    try (FileChannel out = FileChannel.open(file, CREATE_NEW, WRITE, SPARSE)) {
      Elements.writeNpyHeader(INT8, new long[] {rows}, Channels.newOutputStream(out));
      out.write(ByteBuffer.wrap(new byte[] {2, 4}), out.position() + rows - 2);
    }
    assertThat(RowTensor.readNpy(spark, file.toString()).rowCount()).isEqualTo(rows);
    for (String path : bothWays(file)) {
      // Only the last block is loaded.
      List<String> ends =
          NpyInput.read(spark, path, 2)
              .blocks()
              .filter(block -> block.firstRow + block.rows == rows)
              .map(
                  block ->
                      TandemTask.current()
                          .inScope(() -> block.load().get(Index.from(-2)).sum().getLong() + ""))
              .collect();
      assertThat(ends).containsExactly("6");
    }
  }

  @Test
  void aTaskPrefersTheMachineThatHoldsItsRows() throws IOException {
    Path file = save("x.npy", Tensors.zeros(FLOAT32, 100, 100));
    RDD<?> plan = NpyInput.read(spark, Store.at(file), 3).blocks().rdd().firstParent(Shipped.tag());
    assertThat(plan.partitions())
        .extracting(partition -> plan.preferredLocations(partition).mkString())
        .containsExactly("first", "first", "second");
  }

  @Test
  void shardsThatDisagreeAreNamed() throws IOException {
    save("a.npy", Tensors.zeros(FLOAT32, 2, 3));
    save("b.npy", Tensors.zeros(FLOAT64, 2, 3));
    assertRefused("b.npy: its rows are float64 of shape [3]", "a.npy are float32 of shape [3]");
    save("b.npy", Tensors.zeros(FLOAT32, 2, 4));
    assertRefused("b.npy: its rows are float32 of shape [4]");
    save("b.npy", Tensors.scalar(1f));
    assertRefused("b.npy: an array of rank 0 has no rows");
    Files.writeString(folder.resolve("b.npy"), "1,2,3\n");
    assertRefused("b.npy: not an npy file");
  }

  @Test
  void aTruncatedShardIsNamedBeforeAndDuringAJob() throws IOException {
    save("a.npy", Tensors.zeros(FLOAT32, 2, 3));
    Path file = save("b.npy", Tensors.zeros(FLOAT32, 2, 3));
    RowTensor planned = RowTensor.readNpy(spark, Store.at(folder));
    try (FileChannel channel = FileChannel.open(file, WRITE)) {
      channel.truncate(channel.size() - 1);
      assertRefused("b.npy: the data is truncated", "need 24 bytes, but 23 follow");
      assertThatThrownBy(planned::gram).hasMessageContaining("b.npy: it had 152 bytes");
      channel.truncate(20);
      assertRefused("b.npy: ", "truncated");
    }
  }

  @Test
  void aFileThatIsReplacedByOneOfItsLengthIsRefused() throws IOException {
    Tensor old = Tensors.zeros(FLOAT32, 4000, 2);
    Tensor lateChange = old.dup();
    lateChange.get("3000").assign(1);
    for (Tensor next :
        List.of(old.castTo(DType.INT32), old.reshape(2, 4000), old.add(1), lateChange)) {
      for (String path : bothWays(folder.resolve("x.npy"))) {
        FileTime time = FileTime.fromMillis(1_000_000_000_000L);
        Path file = Files.setLastModifiedTime(save("x.npy", old), time);
        RowTensor rows = RowTensor.readNpy(spark, path, 1);
        save("x.npy", next);
        if (next != lateChange) {
          // As after a copy that keeps times.
          Files.setLastModifiedTime(file, time);
        }
        assertThatThrownBy(rows::collect).hasMessageContaining("x.npy: it has changed");
      }
    }
  }

  @Test
  void soIsOneThatIsReplacedBetweenTwoBlocks() throws IOException {
    String name = folder.resolve("x.npy").toString();
    for (String path : bothWays(Path.of(name))) {
      Path file = save("x.npy", Tensors.zeros(FLOAT32, 10_000));
      Files.setLastModifiedTime(file, FileTime.fromMillis(1_000_000_000_000L));
      RowTensor rows = RowTensor.readNpy(spark, path, 1);
      Function<Tensor, Tensor> replacing =
          block -> {
            Npy.write(Tensors.ones(FLOAT32, 10_000), Path.of(name));
            return block.sum();
          };
      assertThatThrownBy(() -> rows.reduce(replacing, Tensor::add))
          .hasMessageContaining("x.npy: it has changed");
    }
  }

  @Test
  void aMissingFileIsNamed() {
    for (Path path : List.of(folder, folder.resolve("none.npy"))) {
      assertThatThrownBy(() -> RowTensor.readNpy(spark, path.toString()))
          .isInstanceOf(FileNotFoundException.class)
          .hasMessageContaining(path.toString());
    }
  }

  @Test
  void writtenShardsArePlainNpyFiles() throws IOException {
    spark.conf().set(BlockSize.SETTING, "32");
    Tensor x = Rng.seeded(2).normal(FLOAT64, 9, 2);
    Path out = folder.resolve("out");
    RowTensor.of(spark, x, 2).map(b -> b.flip(1)).writeNpy(out.toString());
    assertThat(String.join(" ", names(out)))
        .matches("_SUCCESS part-r-00000(-\\S+)\\.npy part-r-00001\\1\\.npy");
    String second = names(out).get(2);
    assertEqual(x.get("5:, ::-1"), Npy.read(out.resolve(second)));
    RowTensor back = RowTensor.readNpy(spark, out.toString(), 3);
    assertEqual(x.flip(1), back.collect());

    try (FileChannel channel = FileChannel.open(out.resolve(second), WRITE)) {
      channel.write(ByteBuffer.wrap(new byte[8]), channel.size() - 8);
    }
    assertThatThrownBy(back::collect).hasMessageContaining(second + ": Checksum error");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 3})
  void emptyPartitionsWriteNothingAndNoRowsWriteTheirShape(int rows) throws IOException {
    Tensor x = Tensors.ones(INT16, rows, 2);
    RowTensor.of(spark, x, 7).writeNpy(Store.at(folder));
    assertThat(names(folder)).hasSize(1 + Math.max(1, rows));
    assertEqual(x, RowTensor.readNpy(spark, Store.at(folder)).collect());
  }

  /** The second algorithm would move each task's file into place before the job ends. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aFailedJobLeavesNoOutputAndCanBeRunAgain(int algorithm) throws IOException {
    Tensor x = Tensors.arange(FLOAT32, 8);
    RowTensor rows = RowTensor.of(spark, x, 4);
    RowTensor failing =
        rows.map(b -> TaskContext.getPartitionId() == 3 ? b.reshape(17) : b).map(b -> b);
    Path out = folder.resolve("out");
    spark.conf().set(ALGORITHM, algorithm);
    try {
      assertThatThrownBy(() -> failing.writeNpy(Store.at(out))).hasStackTraceContaining("reshape");
      assertThatThrownBy(() -> RowTensor.readNpy(spark, Store.at(out)))
          .isInstanceOf(FileNotFoundException.class);
    } finally {
      spark.conf().unset(ALGORITHM);
    }
    Files.createDirectories(folder.resolve("again/_temporary/0"));
    rows.writeNpy(Store.at(folder.resolve("again")));
    assertEqual(x, RowTensor.readNpy(spark, Store.at(folder.resolve("again"))).collect());
  }

  @Test
  void aFailedJobLeavesTheFilesOfOthers() throws IOException {
    String other = folder.resolve("other.npy").toString();
    RowTensor failing =
        RowTensor.of(spark, Tensors.arange(FLOAT32, 8), 2)
            .map(
                block -> {
                  if (TaskContext.getPartitionId() == 1) {
                    Npy.write(block, Path.of(other));
                    throw new IOException("on purpose");
                  }
                  return block;
                });
    assertThatThrownBy(() -> failing.writeNpy(folder.toString()))
        .hasStackTraceContaining("on purpose");
    assertThat(names(folder))
        .filteredOn(name -> name.endsWith(".npy"))
        .containsExactly("other.npy");
  }

  @Test
  void aRefusedWriteTouchesNothing() throws IOException {
    Path old = save("old.npy", Tensors.ones(FLOAT32, 2));
    RowTensor rows = RowTensor.of(spark, Tensors.zeros(FLOAT32, 2), 1);
    for (Path taken : List.of(folder, old)) {
      assertThatThrownBy(() -> rows.writeNpy(taken.toString()))
          .isInstanceOf(FileAlreadyExistsException.class);
    }
    assertThatThrownBy(() -> rows.map(b -> b.castTo(BFLOAT16)).writeNpy(folder + "/new"))
        .isInstanceOf(DTypeException.class);
    assertThat(names(folder)).containsExactly("old.npy");
    assertEqual(Tensors.ones(FLOAT32, 2), Npy.read(old));
  }

  private Path save(String name, Tensor tensor) throws IOException {
    Npy.write(tensor, folder.resolve(name));
    return folder.resolve(name);
  }

  /** Native code reads the first, and a Hadoop stream the second. */
  private static List<String> bothWays(Path path) {
    return List.of(path.toString(), Store.at(path));
  }

  private void assertRefused(String... parts) {
    assertThatThrownBy(() -> RowTensor.readNpy(spark, Store.at(folder)))
        .isInstanceOf(FormatException.class)
        .hasMessageContainingAll(parts);
  }

  /** Without Hadoop's checksum files. */
  private static List<String> names(Path folder) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files
          .map(file -> file.getFileName().toString())
          .filter(name -> !name.endsWith(".crc"))
          .sorted()
          .toList();
    }
  }
}

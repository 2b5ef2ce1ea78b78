package dev.tandem.spark;

import static org.apache.spark.sql.functions.col;

import dev.tandem.DTypeException;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensors;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Evaluates a column once, into Spark's storage. That fixes its rows, their ids and their order,
 * any of which can differ in a second evaluation. Should Spark lose a partition and evaluate it
 * again, checksums show whether it is the same.
 *
 * @param mayHoldNulls whether the schema allows null elements
 */
record ColumnInput(String name, Cell cell, boolean mayHoldNulls, boolean hasIds)
    implements Serializable {
  private static final Set<DataType> INTEGERS =
      Set.of(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType, DataTypes.LongType);

  /** A partition's good rows, and what is wrong with the next row, if any. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Survey(long rows, long width, int[] checksums, @Nullable String fault)
      implements Serializable {
    static Survey of(Iterator<ColumnPart> parts) {
      long rows = 0;
      long width = 0;
      String fault = null;
      IntStream.Builder checksums = IntStream.builder();
      while (parts.hasNext()) {
        ColumnPart part = parts.next();
        rows += part.count();
        width = part.rows.form().rowLength();
        fault = part.fault;
        checksums.add(part.checksum);
      }
      return new Survey(rows, width, checksums.build().toArray(), fault);
    }
  }

  static Rows read(Dataset<?> dataset, String column, @Nullable String idColumn) {
    Dataset<Row> selected = dataset.select(col(column));
    DataType type = selected.schema().fields()[0].dataType();
    if (idColumn != null) {
      DataType idType = dataset.select(col(idColumn)).schema().fields()[0].dataType();
      if (!INTEGERS.contains(idType)) {
        throw new DTypeException(
            "the id column '%s' is %s, not an integer".formatted(idColumn, idType.simpleString()));
      }
      selected = dataset.select(col(column), col(idColumn).cast(DataTypes.LongType));
    }
    boolean mayHoldNulls =
        type instanceof ArrayType array ? array.containsNull() : type instanceof StructType;
    return new ColumnInput(column, Cell.of(column, type), mayHoldNulls, idColumn != null)
        .read(selected);
  }

  private Rows read(Dataset<Row> selected) {
    BlockSize size = BlockSize.of(selected.sparkSession());
    JavaRDD<ColumnPart> parts = store(selected, size);
    List<Survey> surveys;
    Split split;
    try {
      surveys =
          parts
              .mapPartitions(own -> List.of(new Shipped<>(Survey.of(own))).iterator())
              .collect()
              .stream()
              .map(Shipped::open)
              .toList();
      split = Split.ofCounts(surveys.stream().mapToLong(Survey::rows).toArray());
      check(surveys, split);
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      parts.unpersist(false);
      throw failure;
    }
    if (split.rows() == 0) {
      try (Scope scope = Scope.open()) {
        return Rows.of(selected.sparkSession(), Tensors.zeros(cell.dtype, 0, 0), 1);
      }
    }
    int[][] checksums = surveys.stream().map(Survey::checksums).toArray(int[][]::new);
    JavaRDD<Block> blocks =
        parts
            .mapPartitionsWithIndex(
                (index, own) -> new Numbered(own, checksums[index], split.start(index)), false)
            .flatMap(block -> block.toBlocks(size).iterator());
    return new Rows(blocks, split, Form.of(cell.dtype, 0, surveys.get(split.first()).width));
  }

  private JavaRDD<ColumnPart> store(Dataset<Row> selected, BlockSize size) {
    JavaRDD<InternalRow> rows = selected.queryExecution().toRdd().toJavaRDD();
    JavaRDD<ColumnPart> parts = rows.mapPartitions(own -> new ColumnGatherer(own, this, size));
    SparkContext context = rows.context();
    if (context.getConf().getBoolean("spark.speculation", false)) {
      // Two attempts would each cache rows of their own. A shuffle keeps only one's.
      parts =
          parts
              .mapToPair(part -> new Tuple2<>(TaskContext.getPartitionId(), part))
              .partitionBy(new HashPartitioner(parts.getNumPartitions()))
              .values();
    }
    boolean repeats =
        rows.rdd().outputDeterministicLevel().equals(DeterministicLevel.DETERMINATE())
            && selected.queryExecution().analyzed().deterministic();
    // What cannot be made again has to outlive an executor.
    return parts.persist(
        repeats || context.isLocal()
            ? StorageLevel.MEMORY_AND_DISK()
            : StorageLevel.MEMORY_AND_DISK_2());
  }

  private void check(List<Survey> surveys, Split split) {
    for (int partition = 0; partition < surveys.size(); partition++) {
      Survey survey = surveys.get(partition);
      long width = surveys.get(split.first()).width;
      if (survey.rows > 0 && survey.width != width) {
        throw refusal(split.start(partition), ColumnGatherer.ragged(survey.width, width));
      } else if (survey.fault != null) {
        throw refusal(split.end(partition), survey.fault);
      }
    }
  }

  private ShapeException refusal(long row, String fault) {
    return new ShapeException("row %d of column '%s' %s".formatted(row, name, fault));
  }

  /** Gives the parts of a partition their row numbers, if they are the ones that were counted. */
  private final class Numbered implements Iterator<StoredBlock> {
    private final Iterator<ColumnPart> parts;
    private final int[] checksums;
    private int index;
    private long position;

    Numbered(Iterator<ColumnPart> parts, int[] checksums, long start) {
      this.parts = parts;
      this.checksums = checksums;
      this.position = start;
    }

    @Override
    public boolean hasNext() {
      if (parts.hasNext() != (index < checksums.length)) {
        throw changed();
      }
      return index < checksums.length;
    }

    @Override
    public StoredBlock next() {
      ColumnPart part = parts.next();
      if (part.checksum != checksums[index++] || part.fault != null) {
        throw changed();
      }
      position += part.count();
      return new StoredBlock(position - part.count(), part.ids, part.rows);
    }

    private IllegalStateException changed() {
      return new IllegalStateException(
          "Spark lost the stored rows of column '%s', and they have changed near row %d since they were counted; call fromColumn again, or checkpoint the dataset before"
              .formatted(name, position));
    }
  }
}

package dev.tandem.spark;

import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.SerializableConfiguration;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Spreads the rows of npy files evenly over partitions, whatever the sizes of the files. */
final class NpyInput {
  /** The rows {@code from} to {@code to} of a shard, whose row 0 is row {@code base} of all. */
  private record Piece(Shard shard, long base, long from, long to) implements Serializable {}

  private NpyInput() {}

  static Rows read(SparkSession spark, String location, @Nullable Integer partitions)
      throws IOException {
    BlockSize blockSize = BlockSize.of(spark);
    Configuration hadoop = spark.sessionState().newHadoopConf();
    Path path = new Path(location);
    List<Shards.Located> shards = Shards.find(path.getFileSystem(hadoop), path);
    long rows = shards.stream().mapToLong(own -> own.shard().rows()).reduce(0, Math::addExact);
    Split split = Split.even(rows, partitions == null ? partitionsFor(spark, shards) : partitions);

    Broadcast<SerializableConfiguration> settings =
        spark.sparkContext().broadcast(new SerializableConfiguration(hadoop), Shipped.tag());
    JavaRDD<Block> blocks =
        spark
            .sparkContext()
            .makeRDD(seq(plan(shards, split)), Shipped.tag())
            .toJavaRDD()
            .flatMap(pieces -> new Blocks(pieces.open(), settings.value().value(), blockSize));
    return new Rows(blocks, split, shards.get(0).shard().form());
  }

  /** Follows Spark SQL's settings for files, and fills the last wave of tasks. */
  private static int partitionsFor(SparkSession spark, List<Shards.Located> shards) {
    long openCost = bytes(spark, "spark.sql.files.openCostInBytes");
    long cost = shards.stream().mapToLong(own -> own.shard().version().length() + openCost).sum();
    long needed = Split.partsOf(cost, bytes(spark, "spark.sql.files.maxPartitionBytes"));
    int wave = spark.sparkContext().defaultParallelism();
    return Math.toIntExact(Split.partsOf(needed, wave) * wave);
  }

  private static long bytes(SparkSession spark, String setting) {
    return BlockSize.parse(setting, spark.conf().get(setting));
  }

  /** The pieces of each partition, and the machines where its first row lies. */
  private static List<Tuple2<Shipped<List<Piece>>, Seq<String>>> plan(
      List<Shards.Located> shards, Split split) throws IOException {
    List<Tuple2<Shipped<List<Piece>>, Seq<String>>> plan = new ArrayList<>();
    int index = 0;
    long base = 0;
    for (int partition = 0; partition < split.partitions(); partition++) {
      List<Piece> pieces = new ArrayList<>();
      List<String> hosts = List.of();
      for (long row = split.start(partition); row < split.end(partition); ) {
        while (row >= base + shards.get(index).shard().rows()) {
          base += shards.get(index++).shard().rows();
        }
        Shard shard = shards.get(index).shard();
        hosts = pieces.isEmpty() ? shards.get(index).hosts(row - base) : hosts;
        long to = Math.min(shard.rows(), split.end(partition) - base);
        pieces.add(new Piece(shard, base, row - base, to));
        row = base + to;
      }
      if (pieces.isEmpty() && split.hasBlocks(partition)) {
        pieces.add(new Piece(shards.get(0).shard(), 0, 0, 0));
      }
      plan.add(new Tuple2<>(new Shipped<>(pieces), seq(hosts)));
    }
    return plan;
  }

  private static <T> Seq<T> seq(List<T> list) {
    return CollectionConverters.asScala(list).toVector();
  }

  private static final class Blocks implements Iterator<Block> {
    private final List<Piece> pieces;
    private final BlockSize size;
    private final ShardReader reader;
    private int index;
    private long done;

    Blocks(List<Piece> pieces, Configuration hadoop, BlockSize size) {
      this.pieces = pieces;
      this.size = size.within(TandemTask.current());
      this.reader = new ShardReader(hadoop);
      TaskContext.get().addTaskCompletionListener((TaskCompletionListener) ended -> reader.close());
    }

    @Override
    public boolean hasNext() {
      return index < pieces.size();
    }

    @Override
    public Block next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      Piece piece = pieces.get(index);
      long from = piece.from + done;
      long rows = Math.min(size.rows(piece.shard.form()), piece.to - from);
      done += rows;
      boolean last = from + rows == piece.to;
      if (last) {
        index++;
        done = 0;
      }
      return new Block(
          piece.base + from, rows, null, () -> reader.read(piece.shard, from, rows, last));
    }
  }
}

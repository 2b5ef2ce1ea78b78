package dev.tandem.spark;

import dev.tandem.internal.io.Elements;
import dev.tandem.spark.internal.ShardFormat;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileAlreadyExistsException;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.mapreduce.lib.output.FileOutputCommitter;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Writes a shard for each partition that has blocks, through Spark's commit protocol. */
final class NpyOutput {
  private NpyOutput() {}

  static void write(SparkSession spark, Rows rows, String location) throws IOException {
    Form form = rows.form();
    Split split = rows.split();
    // Refuses a dtype that npy lacks before any task does.
    Elements.writeNpyHeader(form.dtype(), form.shape(0), OutputStream.nullOutputStream());

    Configuration hadoop = spark.sessionState().newHadoopConf();
    Path folder = new Path(location);
    FileSystem store = folder.getFileSystem(hadoop);
    boolean existed = store.exists(folder);
    if (existed && holdsFiles(store, store.getFileStatus(folder))) {
      throw new FileAlreadyExistsException(location, null, "shards need a new or an empty folder");
    }
    // So that a failure takes back only its own files, should another job share the folder.
    String ending = "-" + UUID.randomUUID() + ".npy";
    hadoop.set(ShardFormat.ENDING, ending);
    // Under the second algorithm, a task that outlives a failed job still moves its file into
    // place.
    hadoop.setInt(FileOutputCommitter.FILEOUTPUTCOMMITTER_ALGORITHM_VERSION, 1);
    JavaPairRDD<NullWritable, ShardFormat.Content> shards =
        JavaPairRDD.fromJavaRDD(
            rows.blocks()
                .mapPartitionsWithIndex(
                    (index, blocks) -> shard(form, split.end(index) - split.start(index), blocks),
                    false));
    try {
      shards.saveAsNewAPIHadoopFile(
          location, NullWritable.class, ShardFormat.Content.class, ShardFormat.class, hadoop);
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      clear(store, folder, existed, ending, failure);
      throw failure;
    }
  }

  private static Iterator<Tuple2<NullWritable, ShardFormat.Content>> shard(
      Form form, long rows, Iterator<Block> blocks) {
    if (!blocks.hasNext()) {
      return Collections.emptyIterator();
    }
    ShardFormat.Content content =
        out -> {
          TandemTask task = TandemTask.current();
          Elements.writeNpyHeader(form.dtype(), form.shape(rows), out);
          blocks.forEachRemaining(
              block ->
                  task.inScope(
                      () -> {
                        Elements.write(block.load(), out);
                        return block;
                      }));
        };
    return List.of(new Tuple2<>(NullWritable.get(), content)).iterator();
  }

  /** A task that outlives a failed job can leave empty folders, which must not bar a retry. */
  private static boolean holdsFiles(FileSystem store, FileStatus entry) throws IOException {
    if (!entry.isDirectory()) {
      return true;
    }
    for (FileStatus child : store.listStatus(entry.getPath())) {
      if (holdsFiles(store, child)) {
        return true;
      }
    }
    return false;
  }

  /** An abort does not take back what a committer that moves files early has moved. */
  private static void clear(
      FileSystem store, Path folder, boolean existed, String ending, Exception failure) {
    try {
      boolean shared = false;
      for (FileStatus child : store.listStatus(folder)) {
        String name = child.getPath().getName();
        if (name.endsWith(ending) || name.equals("_temporary")) {
          store.delete(child.getPath(), true);
        } else {
          shared = true;
        }
      }
      if (!existed && !shared) {
        store.delete(folder, true);
      }
    } catch (IOException another) {
      failure.addSuppressed(another);
    }
  }
}

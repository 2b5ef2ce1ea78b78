package dev.tandem.spark.internal;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.security.TokenCache;

/** Puts a task's one record in an npy file, at the place that the store's committer chooses. */
public final class ShardFormat extends FileOutputFormat<NullWritable, ShardFormat.Content> {
  /** The setting for how the names of a job's files end. */
  public static final String ENDING = "tandem.shard.ending";

  /** The bytes of a file. */
  public interface Content {
    /** Writes them all. */
    void writeTo(OutputStream out) throws IOException;
  }

  /** Unlike Hadoop's own formats, takes a folder that exists. The caller has seen it empty. */
  @Override
  public void checkOutputSpecs(JobContext job) throws IOException {
    Path[] folders = {getOutputPath(job)};
    TokenCache.obtainTokensForNamenodes(job.getCredentials(), folders, job.getConfiguration());
  }

  @Override
  public RecordWriter<NullWritable, Content> getRecordWriter(TaskAttemptContext task) {
    return new RecordWriter<>() {
      @Override
      public void write(NullWritable key, Content content) throws IOException {
        Path file = getDefaultWorkFile(task, task.getConfiguration().get(ENDING));
        try (OutputStream out = file.getFileSystem(task.getConfiguration()).create(file, false)) {
          content.writeTo(out);
        }
      }

      @Override
      public void close(TaskAttemptContext closing) {}
    };
  }
}

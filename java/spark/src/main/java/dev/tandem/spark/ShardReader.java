package dev.tandem.spark;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.io.Elements;
import java.io.IOException;
import java.io.InputStream;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IOUtils;
import org.jspecify.annotations.Nullable;

/** Reads rows of shards in a task, keeping the last file open. */
final class ShardReader implements AutoCloseable {
  private final Configuration hadoop;
  private @Nullable Shard current;
  private @Nullable FSDataInputStream stream;

  /** The current shard, if native code can read it without two copies on the heap. */
  private java.nio.file.@Nullable Path local;

  ShardReader(Configuration hadoop) {
    this.hadoop = hadoop;
  }

  /** {@code last} says that the task wants no later rows of this shard. */
  Tensor read(Shard shard, long from, long rows, boolean last) throws IOException {
    try {
      FSDataInputStream in = stream != null && shard.equals(current) ? stream : open(shard);
      Tensor block = read(in, shard, from, rows);
      // A local file is opened anew for each block. A remote store is too slow to ask that often.
      if (last || "file".equals(shard.uri().getScheme())) {
        shard.version().check(shard.path().getFileSystem(hadoop).getFileStatus(shard.path()));
      }
      return block;
    } catch (IOException failure) {
      throw Shard.named(shard.path(), failure);
    }
  }

  private Tensor read(FSDataInputStream in, Shard shard, long from, long rows) throws IOException {
    DType dtype = shard.form().dtype();
    long[] shape = shard.form().shape(rows);
    if (shard.byColumns()) {
      long[] reversed =
          IntStream.range(0, shape.length).mapToLong(i -> shape[shape.length - 1 - i]).toArray();
      InputStream columns = new Columns(in, shard, from, rows);
      return Elements.read(columns, dtype, reversed, shard.bigEndian()).transpose();
    }
    long position = shard.start() + from * shard.form().rowBytes();
    if (local != null) {
      return Elements.read(local, position, dtype, shape, shard.bigEndian());
    }
    // Some stores refuse to seek to the end, where an empty block lies.
    if (rows * shard.form().rowBytes() > 0) {
      in.seek(position);
    }
    return Elements.read(in, dtype, shape, shard.bigEndian());
  }

  private FSDataInputStream open(Shard shard) throws IOException {
    close();
    Path path = shard.path();
    FileSystem store = path.getFileSystem(hadoop);
    // A file with checksums goes through Hadoop, which verifies them.
    local =
        store instanceof LocalFileSystem disk
                && "file".equals(shard.uri().getScheme())
                && !disk.exists(disk.getChecksumFile(path))
            ? disk.pathToFile(path).toPath()
            : null;
    FSDataInputStream in = store.open(path);
    stream = in;
    shard.version().check(store.getFileStatus(path), in, shard.start());
    current = shard;
    return in;
  }

  @Override
  public void close() {
    // All that was wanted has been read, so a failure to close loses nothing.
    IOUtils.closeStream(stream);
    stream = null;
    current = null;
  }

  /** The part of each column that lies in some rows of a file in F order, one after the other. */
  private static final class Columns extends InputStream {
    private final FSDataInputStream in;
    private final long first;
    private final long runBytes;
    private final long columnBytes;
    private long done;

    Columns(FSDataInputStream in, Shard shard, long from, long rows) {
      int size = shard.form().dtype().byteSize();
      this.in = in;
      this.first = shard.start() + from * size;
      this.runBytes = rows * size;
      this.columnBytes = shard.rows() * size;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      long inRun = done % runBytes;
      if (inRun == 0) {
        in.seek(first + done / runBytes * columnBytes);
      }
      int count = in.read(bytes, offset, (int) Math.min(length, runBytes - inRun));
      done += Math.max(count, 0);
      return count;
    }
  }
}

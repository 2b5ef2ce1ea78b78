package dev.tandem.spark;

import dev.tandem.Order;
import dev.tandem.internal.io.Facts;
import dev.tandem.internal.io.Format;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.Source;
import dev.tandem.io.FormatException;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * One npy file, as its header describes it.
 *
 * @param version what the file was when its header was read
 * @param start the position of the first element
 * @param byColumns whether it is in F order
 */
record Shard(
    URI uri,
    FileVersion version,
    long start,
    long rows,
    Form form,
    boolean byColumns,
    boolean bigEndian)
    implements Serializable {

  /** Reads the header, and checks that all the elements follow it. */
  static Shard of(FileSystem store, Path path) throws IOException {
    // As a task will ask: a listing can be stale, or give times of another precision.
    FileStatus file = store.getFileStatus(path);
    try (FSDataInputStream in = store.open(path)) {
      Facts facts = NativeFiles.header(Format.NPY, Source.of(in));
      long[] shape = facts.layout().shape();
      if (shape.length == 0) {
        throw new FormatException("an array of rank 0 has no rows");
      }
      Form form = Form.of(facts.dtype(), shape);
      long needed = shape[0] * form.rowBytes();
      long start = in.getPos();
      long present = file.getLen() - start;
      if (present < needed) {
        throw new FormatException(
            "the data is truncated: %d rows of %s need %d bytes, but %d follow the header"
                .formatted(shape[0], form, needed, present));
      }
      boolean byColumns = facts.order() == Order.F && form.rowLength() > 1;
      FileVersion version = FileVersion.of(file, in, start);
      return new Shard(path.toUri(), version, start, shape[0], form, byColumns, facts.bigEndian());
    } catch (IOException failure) {
      throw named(path, failure);
    }
  }

  Path path() {
    return new Path(uri);
  }

  static IOException named(Path file, IOException failure) {
    String message = file + ": " + failure.getMessage();
    return failure instanceof FormatException
        ? new FormatException(message)
        : new IOException(message, failure);
  }
}

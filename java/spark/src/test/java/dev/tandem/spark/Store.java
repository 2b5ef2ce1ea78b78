package dev.tandem.spark;

import java.io.IOException;
import java.net.URI;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/** Local files under the scheme {@code store}, which only Hadoop can open. */
public final class Store extends RawLocalFileSystem {
  static final AtomicInteger OPEN_STREAMS = new AtomicInteger();

  static String at(java.nio.file.Path path) {
    return "store:" + path.toUri().getPath();
  }

  @Override
  public URI getUri() {
    return URI.create("store:///");
  }

  @Override
  public String getScheme() {
    return "store";
  }

  @Override
  public FSDataInputStream open(Path file, int bufferSize) throws IOException {
    FSDataInputStream in = super.open(file, bufferSize);
    OPEN_STREAMS.incrementAndGet();
    return new FSDataInputStream(in) {
      @Override
      public void close() throws IOException {
        OPEN_STREAMS.decrementAndGet();
        super.close();
      }
    };
  }

  /** Without Hadoop's native library, each call would start a process. */
  @Override
  public void setPermission(Path file, FsPermission permission) {}

  /** Each half of a file is on a machine of its own. */
  @Override
  public BlockLocation[] getFileBlockLocations(FileStatus file, long start, long length) {
    long half = file.getLen() / 2;
    return new BlockLocation[] {
      new BlockLocation(null, new String[] {"first"}, 0, half),
      new BlockLocation(null, new String[] {"second"}, half, file.getLen() - half)
    };
  }
}

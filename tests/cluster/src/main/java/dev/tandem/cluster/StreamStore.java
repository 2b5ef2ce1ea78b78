package dev.tandem.cluster;

import java.net.URI;
import org.apache.hadoop.fs.RawLocalFileSystem;

/** Local files under the scheme {@code stream}, which take the way that a remote store's do. */
public final class StreamStore extends RawLocalFileSystem {
  @Override
  public URI getUri() {
    return URI.create("stream:///");
  }
}

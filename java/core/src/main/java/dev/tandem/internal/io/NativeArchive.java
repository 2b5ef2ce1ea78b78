package dev.tandem.internal.io;

import dev.tandem.ClosedException;
import dev.tandem.Tensor;
import dev.tandem.internal.HeldFiles;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.OpenArchives;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.lifetime.Scopes;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One open file of named arrays. It is in no scope, and the garbage collector closes it at last.
 */
public final class NativeArchive {
  private interface Use<T> {
    T apply(long handle) throws IOException;
  }

  private final Owner owner;
  private final @Nullable Path path;
  private final List<String> names;
  private final List<String> typeNames;

  private NativeArchive(Format format, Source source, @Nullable Path path) throws IOException {
    long policy = Scopes.policy();
    Arrival archive = new Arrival();
    UnpinnedInput.read(
        source, from -> archive.receive(NativeOps.archiveOpen(format.code(), from, policy)));
    this.owner = Owner.unscoped(archive.handle());
    this.path = path;
    OpenArchives.add(owner, source.place instanceof byte[] ? path : null);
    this.names = Strings.decode(owner.call("open", NativeOps::archiveNames));
    this.typeNames = Strings.decode(owner.call("open", NativeOps::archiveTypeNames));
  }

  public static NativeArchive open(Format format, Path path) throws IOException {
    return Source.read(path, source -> new NativeArchive(format, source, path));
  }

  public static NativeArchive open(Format format, InputStream in) throws IOException {
    return new NativeArchive(format, Source.of(in), null);
  }

  public List<String> names() {
    return names;
  }

  public Map<String, String> metadata() {
    return Strings.decodePairs(owner.call("metadata", NativeOps::archiveMetadata));
  }

  /** GGUF's metadata, as the file has it. */
  public byte[] typedMetadata() {
    return owner.call("metadata", NativeOps::archiveTypedMetadata);
  }

  /** What the format calls each member's type, or nothing if its directory does not say. */
  public List<String> typeNames() {
    return typeNames;
  }

  public Tensor read(int index, boolean map) throws IOException {
    if (map) {
      HeldFiles.beforeMap();
    }
    Arrival array = new Arrival();
    use(
        handle ->
            array.receive(NativeOps.archiveRead(handle, index, map, Scopes.policy(), array.facts)));
    Tensor tensor = array.tensor();
    if (map) {
      HeldFiles.share(array.handle(), owner.identity());
    }
    return tensor;
  }

  public Facts header(int index) throws IOException {
    return use(
        handle -> {
          long[] facts = Facts.blank();
          NativeOps.archiveHeader(handle, index, facts);
          return Facts.parse(facts);
        });
  }

  public void close() {
    owner.close();
  }

  private <T> T use(Use<T> use) throws IOException {
    if (owner.isClosed()) {
      throw new ClosedException("the archive " + (path == null ? "" : path + " ") + "is closed");
    }
    try {
      return use.apply(owner.identity());
    } catch (IOException failure) {
      throw path == null ? failure : NativePaths.named(path, failure);
    } finally {
      Reference.reachabilityFence(owner);
    }
  }
}

package dev.tandem.io;

import dev.tandem.Tensor;
import dev.tandem.internal.io.Facts;
import dev.tandem.internal.io.NativeArchive;
import java.io.Closeable;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;

/**
 * An open file of named arrays, each read when it is asked for. Threads may share it. Tensors that
 * came from it, mapped ones too, outlive it.
 *
 * <p>If the file is replaced or deleted, as by Tandem's saves, the archive keeps the old members.
 * If a program overwrites it in place, reading throws {@link FormatException} and never gives other
 * values.
 */
public sealed class Archive implements Closeable permits Gguf, Npz, Safetensors {
  private static final int NAMES_SHOWN = 20;

  private record Member(NativeArchive file, int index) {}

  private final List<NativeArchive> files;
  private final List<String> names;
  private final Map<String, Member> members = new HashMap<>();

  /** No two of the files have a member of the same name. */
  Archive(List<NativeArchive> files) {
    this.files = files;
    this.names = files.stream().flatMap(file -> file.names().stream()).toList();
    for (NativeArchive file : files) {
      for (int index = 0; index < file.names().size(); index++) {
        members.put(file.names().get(index), new Member(file, index));
      }
    }
  }

  /** {@return the members' names, in the order of the file} */
  public final List<String> names() {
    return names;
  }

  /**
   * {@return a member, read into memory of its own} The checksum of a zip member is checked.
   *
   * @throws NoSuchElementException if no member has that name
   * @throws FormatException if it is damaged or its dtype is not supported; others can still be
   *     read
   */
  public final Tensor get(String name) throws IOException {
    return read(name, /* map= */ false);
  }

  /** {@return the member at an index of {@link #names}} A negative one counts from the end. */
  public final Tensor get(int index) throws IOException {
    if (index < -names.size() || index >= names.size()) {
      throw new IndexOutOfBoundsException(
          "index " + index + " is outside " + names.size() + " members");
    }
    return get(names.get(Math.floorMod(index, names.size())));
  }

  /**
   * {@return a read-only tensor over a member, whose pages are read as they are used}
   *
   * <p>No checksum is checked. Once the file has been truncated, each use of the tensor throws. A
   * member that is compressed, misaligned, big-endian or not in a local file is read instead, as by
   * {@link #get(String)}.
   */
  public final Tensor map(String name) throws IOException {
    return read(name, /* map= */ true);
  }

  /** {@return a member's header} */
  public final ArrayHeader header(String name) throws IOException {
    return new ArrayHeader(describe(name));
  }

  Tensor read(String name, boolean map) throws IOException {
    Member member = find(name);
    return member.file.read(member.index, map);
  }

  Facts describe(String name) throws IOException {
    Member member = find(name);
    return member.file.header(member.index);
  }

  final String storedType(String name) {
    Member member = find(name);
    return member.file.typeNames().get(member.index);
  }

  /** Closes the file. Reading then throws {@link dev.tandem.ClosedException}. Twice is fine. */
  @Override
  public final void close() {
    files.forEach(NativeArchive::close);
  }

  @Override
  public String toString() {
    return getClass().getSimpleName() + "(" + listing() + ")";
  }

  private String listing() {
    int more = names.size() - NAMES_SHOWN;
    return more > 0 ? names.subList(0, NAMES_SHOWN) + " and " + more + " more" : names.toString();
  }

  private Member find(String name) {
    Member member = members.get(name);
    if (member == null) {
      throw new NoSuchElementException("no member is named '" + name + "': there are " + listing());
    }
    return member;
  }
}

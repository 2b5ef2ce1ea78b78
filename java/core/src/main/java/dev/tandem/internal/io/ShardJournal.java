package dev.tandem.internal.io;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE_NEW;

import dev.tandem.io.FormatException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/**
 * Lists a checkpoint's old and new shards while both have names. If the process is killed then, the
 * next save knows which of them nothing uses. Their names alone cannot tell it, since a copy of the
 * index may list them.
 *
 * <p>It holds the index's name, the old shards and the new shards. No name has a slash or a NUL, so
 * slashes part the names, and a NUL ends each of the three.
 */
final class ShardJournal {
  private ShardJournal() {}

  static void write(Path journal, Path index, Collection<String> old, Collection<String> fresh)
      throws IOException {
    String text =
        String.join(
            "\0",
            String.valueOf(index.getFileName()),
            String.join("/", old),
            String.join("/", fresh),
            "");
    Files.write(journal, text.getBytes(UTF_8), CREATE_NEW);
  }

  /** Deletes what a killed save left, and its journal. The caller holds the checkpoint's lock. */
  static void recover(Path journal, String stem) throws IOException {
    if (!Files.exists(journal)) {
      return;
    }
    String[] parts = new String(Files.readAllBytes(journal), UTF_8).split("\0", -1);
    try {
      // One that was cut short was written before any shard had its name.
      if (parts.length == 4) {
        Path index = Shards.beside(journal, parts[0]);
        Set<String> listed = Shards.ownShards(index, stem);
        Set<String> old = names(parts[1], stem);
        Set<String> fresh = names(parts[2], stem);
        // With any other index, somebody has stepped in, and may want either set.
        if (listed.equals(fresh) || listed.equals(old)) {
          old.addAll(fresh);
          old.removeAll(listed);
          Shards.delete(index, old);
        }
      }
    } catch (FormatException damaged) {
      // It names no index, so nothing is known to be unused.
    }
    Files.delete(journal);
  }

  private static Set<String> names(String part, String stem) {
    return Shards.namedFor(stem, List.of(part.split("/", -1)));
  }
}

package dev.tandem.memory;

import dev.tandem.internal.Holders;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Tracing;
import java.util.ArrayList;
import java.util.List;

/** The allocators' state, as figures and as text. */
final class Reports {
  /** One space's blocks of one size. */
  private record Row(int space, long size, long inUse, long cached) {}

  private Reports() {}

  private static List<Row> rows() {
    long[] words = NativeOps.memoryBlocks();
    List<Row> rows = new ArrayList<>();
    for (int i = 0; i < words.length; i += 4) {
      rows.add(new Row((int) words[i], words[i + 1], words[i + 2], words[i + 3]));
    }
    return rows;
  }

  static MemoryInfo info(MemorySpace space) {
    long[] all = new long[2];
    long[] inUse = new long[2];
    for (Row row : rows()) {
      if (row.space == space.id()) {
        count(all, row.size, row.inUse + row.cached);
        count(inUse, row.size, row.inUse);
      }
    }
    // To the system a manager's whole heap is in use; here only what it has lent out is.
    Managers.each(
        installation -> {
          if (installation.context.space() == space) {
            installation.heap.roots().forEach(root -> count(inUse, Math.max(root.size, 1), -1));
            for (Block block : installation.heap.lent()) {
              count(inUse, CallbackGuard.call(() -> installation.manager.allocated(block)), 1);
            }
          }
        });
    return new MemoryInfo(all[0], all[1], inUse[0], inUse[1]);
  }

  private static void count(long[] bytesAndBlocks, long size, long blocks) {
    bytesAndBlocks[0] += size * blocks;
    bytesAndBlocks[1] += blocks;
  }

  static String report() {
    StringBuilder text = new StringBuilder();
    text.append(
        "memory: %d of %d bytes taken\n".formatted(NativeOps.memoryTaken(), Memory.limit()));
    text.append(Memory.stats()).append('\n');
    List<Row> rows = rows();
    String columns = "%-24s %14s %8s %8s\n";
    text.append(
        rows.isEmpty() ? "" : columns.formatted("space", "block bytes", "in use", "cached"));
    for (Row row : rows) {
      text.append(columns.formatted(MemorySpace.byId(row.space), row.size, row.inUse, row.cached));
    }
    Managers.each(
        installation ->
            text.append(
                "manager of %s: %s\n"
                    .formatted(
                        installation.context.space(),
                        CallbackGuard.call(installation.manager::printInfo))));
    return text.append(Tracing.isOn() ? Holders.bySite() : "").toString();
  }
}

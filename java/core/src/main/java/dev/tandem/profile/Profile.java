package dev.tandem.profile;

import dev.tandem.internal.profile.Log;
import dev.tandem.internal.profile.Site;
import dev.tandem.internal.profile.TraceFile;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;

/**
 * The ops that have run since {@link Profiler#start}. Any thread may read it, before or after it is
 * closed. Closing it, or reading it before that, waits for the GPUs that have run ops.
 */
public final class Profile implements AutoCloseable {
  private final Log log;

  Profile() {
    log = Log.start(this);
  }

  /** {@return a row for each op and shape, the longest time first} */
  public List<ProfileRow> rows() {
    return log.rows(Profile::row).stream()
        .sorted(Comparator.comparing(ProfileRow::time).reversed())
        .toList();
  }

  private static ProfileRow row(Site site, Log.Totals sums) {
    return new ProfileRow(
        site.op(),
        site.operands(),
        site.device(),
        sums.calls,
        Duration.ofNanos(site.device().isCuda() ? sums.deviceNanos : sums.hostNanos),
        Duration.ofNanos(sums.hostNanos),
        sums.bytes,
        sums.toDevice,
        sums.toHost);
  }

  /** {@return all the bytes copied from the host to devices, by ops or otherwise} */
  public long bytesToDevice() {
    return log.copied(true);
  }

  /** {@return all the bytes copied from devices to the host, by ops or by reading elements} */
  public long bytesToHost() {
    return log.copied(false);
  }

  /** {@return how many events came after the 250,000 that the trace holds} The rows have them. */
  public long droppedEvents() {
    return log.dropped();
  }

  /** Writes each call as JSON that Perfetto opens, with a track for each thread and GPU. */
  public void writeTrace(Path path) throws IOException {
    try (Writer out = Files.newBufferedWriter(path)) {
      TraceFile.write(log, out);
    }
  }

  /** Stops recording. A second close does nothing. */
  @Override
  public void close() {
    log.stop();
  }

  /** {@return the rows as a table for people} */
  @Override
  public String toString() {
    return Table.of(rows(), bytesToDevice(), bytesToHost());
  }
}

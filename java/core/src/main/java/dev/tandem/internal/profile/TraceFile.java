package dev.tandem.internal.profile;

import java.io.IOException;
import java.io.Writer;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.Map;

/** Writes a log in the Trace Event Format's JSON, which Perfetto and Chrome read. */
public final class TraceFile {
  /** Threads are in one process of the trace, and GPUs in another. */
  private static final int THREADS = 1;

  private static final int GPUS = 2;

  private TraceFile() {}

  public static void write(Log log, Writer out) throws IOException {
    out.write("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
    out.write(naming("process_name", THREADS, 0, "Tandem") + ",\n");
    out.write(naming("process_name", GPUS, 0, "GPUs"));
    // Perfetto keeps 32 bits of a thread's number, and takes one that equals its process's as main.
    Map<Long, Integer> numbers = new HashMap<>();
    for (Log.Slice slice : log.slices()) {
      int process = slice.track() < 0 ? GPUS : THREADS;
      Integer number = numbers.get(slice.track());
      if (number == null) {
        number = GPUS + 1 + numbers.size();
        numbers.put(slice.track(), number);
        out.write(",\n" + naming("thread_name", process, number, slice.trackName()));
      }
      Site site = slice.site();
      out.write(",\n{\"name\":" + quoted(site.op()) + ",\"cat\":\"tandem\",");
      out.write(
          slice.nanos() == Log.Slice.INSTANT
              ? "\"ph\":\"i\",\"s\":\"t\""
              : "\"ph\":\"X\",\"dur\":" + microseconds(slice.nanos()));
      out.write(",\"ts\":" + microseconds(slice.start() - log.startTime()));
      out.write(",\"pid\":" + process + ",\"tid\":" + number);
      out.write(",\"args\":{\"operands\":" + quoted(site.operands()));
      out.write(",\"device\":\"" + site.device() + "\",\"bytes\":" + site.bytes() + "}}");
    }
    out.write("\n]}\n");
  }

  private static String naming(String kind, int process, int thread, String name) {
    return "{\"name\":\""
        + kind
        + "\",\"ph\":\"M\",\"pid\":"
        + process
        + ",\"tid\":"
        + thread
        + ",\"args\":{\"name\":"
        + quoted(name)
        + "}}";
  }

  private static String microseconds(long nanos) {
    return BigDecimal.valueOf(nanos, 3).toPlainString();
  }

  private static String quoted(String text) {
    StringBuilder json = new StringBuilder("\"");
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c < ' ' || c > '~' || c == '"' || c == '\\') {
        json.append("\\u%04x".formatted((int) c));
      } else {
        json.append(c);
      }
    }
    return json.append('"').toString();
  }
}

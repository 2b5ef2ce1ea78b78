package dev.tandem.oracle;

import com.google.gson.Gson;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The generated cases of one family, by op, and the bytes that they refer to. */
final class Family {
  final String name;
  final Map<String, List<Case>> ops;
  private final ByteBuffer blobs;

  Family(Path cases) {
    name = cases.getFileName().toString().replace(".jsonl", "");
    Gson gson = new Gson();
    try (Stream<String> lines = Files.lines(cases);
        FileChannel file = FileChannel.open(cases.resolveSibling(name + ".bin"))) {
      ops =
          lines
              .map(line -> gson.fromJson(line, Case.class))
              .collect(Collectors.groupingBy(Case::op, LinkedHashMap::new, Collectors.toList()));
      blobs = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  ByteBuffer blob(List<Long> place) {
    return blobs
        .slice(Math.toIntExact(place.get(0)), Math.toIntExact(place.get(1)))
        .order(ByteOrder.nativeOrder());
  }
}

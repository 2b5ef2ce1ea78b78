package dev.tandem.examples.text;

import dev.tandem.io.FormatException;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A text, and the number that people gave it. */
record Rated(String text, float rating) {
  /**
   * Reads lines of an id, a rating and a text, with tabs between them. A repeated text is read
   * once, so that it cannot be both learned and tested. The order is that of the texts' digests,
   * which is as good as random and the same in every run.
   */
  static List<Rated> read(Path file) throws IOException {
    List<String> lines;
    try {
      lines = Files.readAllLines(file);
    } catch (CharacterCodingException e) {
      throw (IOException) new FormatException(file + " is not UTF-8").initCause(e);
    }
    Map<String, Rated> distinct = new LinkedHashMap<>();
    for (int i = 0; i < lines.size(); i++) {
      String[] fields = lines.get(i).split("\t", 3);
      if (fields.length == 3 && fields[1].matches("-?\\d{0,9}\\.?\\d+([eE]-\\d+)?")) {
        distinct.putIfAbsent(fields[2], new Rated(fields[2], Float.parseFloat(fields[1])));
      } else if (!lines.get(i).isBlank()) {
        throw new FormatException(
            "%s:%d is not an id, a rating and a text, with tabs between".formatted(file, i + 1));
      }
    }
    List<Rated> all = new ArrayList<>(distinct.values());
    all.sort(Comparator.comparingLong(rated -> Caches.key(rated.text)));
    return all;
  }

  static List<String> texts(List<Rated> some) {
    return some.stream().map(Rated::text).toList();
  }

  static float[] ratings(List<Rated> some) {
    float[] ratings = new float[some.size()];
    for (int i = 0; i < ratings.length; i++) {
      ratings[i] = some.get(i).rating;
    }
    return ratings;
  }
}

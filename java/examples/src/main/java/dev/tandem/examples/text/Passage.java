package dev.tandem.examples.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** A paragraph, or a piece of a long one, and the line where it starts. */
record Passage(Path file, int line, String text) {
  /** The model reads 256 tokens, and in any script this many bytes of prose are fewer. */
  private static final int MOST_BYTES = 750;

  private static final Pattern BLANKS = Pattern.compile("[\\p{Z}\\p{Cc}\\uFEFF]+");

  /**
   * Blank lines part the paragraphs. A long one is cut between words, so that all of it is found.
   */
  static List<Passage> split(Path file, String content) {
    Pieces pieces = new Pieces(file);
    for (String line : (Iterable<String>) content.lines()::iterator) {
      pieces.line++;
      List<String> words = BLANKS.splitAsStream(line).filter(word -> !word.isEmpty()).toList();
      words.forEach(pieces::add);
      if (words.isEmpty()) {
        pieces.end();
      }
    }
    pieces.end();
    return pieces.passages;
  }

  private static final class Pieces {
    final List<Passage> passages = new ArrayList<>();
    final StringBuilder text = new StringBuilder();
    final Path file;
    int line;
    int firstLine;
    int bytes;

    Pieces(Path file) {
      this.file = file;
    }

    void add(String word) {
      append(" ", word);
    }

    private void append(String gap, String word) {
      int size = word.getBytes(UTF_8).length;
      if (size > MOST_BYTES) {
        // Chinese and Japanese have no spaces to cut at.
        end();
        word.codePoints().forEach(each -> append("", Character.toString(each)));
        return;
      }
      if (bytes + gap.length() + size > MOST_BYTES) {
        end();
      }
      if (text.isEmpty()) {
        firstLine = line;
      } else {
        text.append(gap);
        bytes += gap.length();
      }
      text.append(word);
      bytes += size;
    }

    void end() {
      if (!text.isEmpty()) {
        passages.add(new Passage(file, firstLine, text.toString()));
      }
      text.setLength(0);
      bytes = 0;
    }
  }
}

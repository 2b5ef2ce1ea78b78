package dev.tandem.examples.text;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.regex.Pattern;

/** A paragraph, or a piece of a long one, and the line where it starts. */
record Passage(Path file, int line, String text) {
  private static final Pattern BLANKS = Pattern.compile("[\\p{Z}\\p{Cc}\\uFEFF]+");

  /** A word of any length can be one unknown token, but a passage should stay short to print. */
  private static final int CHARS_A_TOKEN = 16;

  static boolean hasWords(String content) {
    return !content.isEmpty() && !BLANKS.matcher(content).matches();
  }

  /**
   * Blank lines part the paragraphs. One of over {@code room} tokens is cut between words, since
   * the model would not read the rest.
   */
  static List<Passage> split(Path file, String content, int room, ToIntFunction<String> tokens) {
    Pieces pieces = new Pieces(file, room, tokens);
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
    final int room;
    final ToIntFunction<String> tokens;
    int line;
    int firstLine;
    int used;

    Pieces(Path file, int room, ToIntFunction<String> tokens) {
      this.file = file;
      this.room = room;
      this.tokens = tokens;
    }

    void add(String word) {
      int least = word.length() / CHARS_A_TOKEN;
      int size = least >= room ? least : Math.max(least, tokens.applyAsInt(word));
      if (size < room) {
        append(" ", word, size);
        return;
      }
      // Chinese and Japanese have no spaces to cut at.
      end();
      word.codePoints()
          .mapToObj(Character::toString)
          .forEach(each -> append("", each, Math.max(1, tokens.applyAsInt(each))));
    }

    private void append(String gap, String word, int size) {
      if (used + size > room) {
        end();
      }
      if (text.isEmpty()) {
        firstLine = line;
      } else {
        text.append(gap);
      }
      text.append(word);
      used += size;
    }

    void end() {
      if (!text.isEmpty()) {
        passages.add(new Passage(file, firstLine, text.toString()));
      }
      text.setLength(0);
      used = 0;
    }
  }
}

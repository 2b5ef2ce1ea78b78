package dev.tandem.examples.text;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.examples.Console;
import dev.tandem.junit.ScopeExtension;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(ScopeExtension.class)
class PassageTest {
  private static final Path FILE = Path.of("notes.txt");

  @ParameterizedTest
  @ValueSource(strings = {"\n", "\r\n", "\r"})
  void blankLinesPartParagraphs(String end) {
    String content = "\uFEFFone\n  two\tthree \n \u00a0\n\nfour".replace("\n", end);
    assertThat(Passage.split(FILE, content, 99, String::length))
        .containsExactly(new Passage(FILE, 1, "one two three"), new Passage(FILE, 5, "four"));
  }

  /** The seeded model reads 40 tokens, two of them marks, and has a token for each character. */
  @ParameterizedTest
  @CsvSource({"word, ' ', 4", "a-b., '', 4", "𠀋!, '', 2"})
  void theModelReadsAllOfALongParagraph(String word, String gap, int tokens) throws IOException {
    String content = (word + gap).repeat(99) + word;
    try (Tokenizer tokenizer = new Tokenizer(Model.in(Console.SEEDED.resolve("model")))) {
      List<String> pieces = tokenizer.split(FILE, content).stream().map(Passage::text).toList();
      assertThat(pieces.stream().collect(joining(gap))).isEqualTo(content);
      assertThat(tokenizer.encode(pieces).mask().sum().getLong())
          .isEqualTo(100L * tokens + 2L * pieces.size());
    }
  }
}

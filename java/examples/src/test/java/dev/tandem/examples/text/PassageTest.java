package dev.tandem.examples.text;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PassageTest {
  private static final Path FILE = Path.of("notes.txt");

  @ParameterizedTest
  @ValueSource(strings = {"\n", "\r\n", "\r"})
  void blankLinesPartParagraphs(String end) {
    String content = "\uFEFFone\n  two\tthree \n \u00a0\n\nfour".replace("\n", end);
    assertThat(Passage.split(FILE, content))
        .containsExactly(new Passage(FILE, 1, "one two three"), new Passage(FILE, 5, "four"));
  }

  @ParameterizedTest
  @CsvSource({"word, ' '", "天气𠀋, ''"})
  void noneOfALongParagraphIsLost(String word, String gap) {
    String content = (word + gap).repeat(999) + word;
    List<Passage> pieces = Passage.split(FILE, content);
    assertThat(pieces.stream().map(Passage::text).collect(joining(gap))).isEqualTo(content);
    assertThat(pieces).allMatch(piece -> piece.text().getBytes(UTF_8).length <= 750);
  }
}

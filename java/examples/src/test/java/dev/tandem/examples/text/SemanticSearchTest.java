package dev.tandem.examples.text;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.examples.Console;
import dev.tandem.junit.LeakCheckExtension;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** With any weights, a passage that equals the question scores 1. */
@ExtendWith(LeakCheckExtension.class)
class SemanticSearchTest {
  @TempDir Path texts;
  @TempDir Path cache;
  @TempDir Path model;

  private final Console console =
      (args, out, err) ->
          SemanticSearch.run(args, Map.of("XDG_CACHE_HOME", cache.toString()), out, err);

  @BeforeEach
  void copyTheModel() throws IOException {
    for (String file : Model.FILES) {
      Files.createDirectories(model.resolve(file).getParent());
      Files.copy(Console.SEEDED.resolve("model").resolve(file), model.resolve(file));
    }
  }

  private String search(int status, String question) {
    return console.run(status, texts, question, "--model", model, "-k", 1);
  }

  private static Path savedIn(String printed) {
    return Path.of(printed.replaceAll("(?s).*saved \\d+ vectors to (.*?\\.npy).*", "$1"));
  }

  @Test
  void embedsOnceAndThenMaps() throws IOException {
    StringBuilder many = new StringBuilder();
    for (int i = 0; i < 70; i++) {
      many.append("ab ".repeat(i % 7)).append((char) ('a' + i / 7)).append("\n\n");
    }
    Path file = Files.writeString(Files.createDirectory(texts.resolve("in")).resolve("a"), many);
    String answer = "1.000  " + file + ":47";
    assertThat(search(0, "ab ab d")).contains("embedding 70 passages", "100%", answer);
    assertThat(search(0, "ab ab d")).contains("mapped 70", answer).doesNotContain("embedding");
    assertThat(
            console.run(0, texts, "ab ab d", "--model", model, "--device", "virtual:0", "-k", 99))
        .contains(answer);
  }

  @Test
  void anEditIsNoticedThoughSizeAndTimeAreTheSame() throws IOException {
    Path file = Files.writeString(texts.resolve("a.txt"), "red fox\n\nblue sky\n\nold oak");
    Path old = savedIn(search(0, "red fox"));
    FileTime time = Files.getLastModifiedTime(file);
    Files.setLastModifiedTime(Files.writeString(file, "old oak\n\ngrey sea\n\nred fox"), time);
    assertThat(search(0, "grey sea")).contains("embedding 1 new", "1.000  " + file + ":3");
    assertThat(search(0, "red fox")).contains("mapped 3", "1.000  " + file + ":5");
    assertThat(old).doesNotExist();
    Files.writeString(file, "red fox");
    assertThat(search(0, "red fox")).contains("saved 1", "1.000  " + file + ":1");
  }

  @Test
  void damagedVectorsAndAChangedModelAreNoticed() throws IOException {
    Files.writeString(texts.resolve("a.txt"), "red fox\n\nblue sky");
    Files.writeString(savedIn(search(0, "red fox")), "damage");
    assertThat(search(0, "red fox")).contains("rebuilding", "embedding 2", "1.000");
    Files.setLastModifiedTime(model.resolve(Model.WEIGHTS), FileTime.fromMillis(0));
    assertThat(search(0, "red fox")).contains("embedding 2", "1.000");
  }

  @Test
  void saysWhichFilesItLeavesOut() throws IOException {
    Files.write(texts.resolve("photo.bin"), new byte[] {1, 0, 2});
    Files.writeString(texts.resolve("latin.txt"), "café au lait", ISO_8859_1);
    Files.writeString(texts.resolve(".hidden"), "red fox");
    assertThat(search(2, "red fox"))
        .contains(
            "photo.bin: it is binary", "latin.txt: it is not UTF-8 at byte 3", "holds no text");
    Files.writeString(texts.resolve("notepad.txt"), "\uFEFFred fox\r\n", UTF_16LE);
    assertThat(search(0, "red fox")).contains("1.000  " + texts.resolve("notepad.txt"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "config.json | bert | gpt2 | model_type is \"gpt2\"",
        "config.json | { | [ | not a JSON object",
        "config.json | \"hidden_size\": 24 | \"hidden_size\": 32 | config.json asks for [56, 32]",
        "config.json | layers\": 2 | layers\": 3 | has no tensor encoder.layer.2",
        "config.json | vocab_size | other | vocab_size is not a positive number",
        "1_Pooling/config.json | true | false | pooling_mode_mean_tokens is false",
        "1_Pooling/config.json | } | ,\"pooling_mode_cls_token\":true} | cls_token is true",
        "config.json | heads\": 4 | heads\": 5 | does not divide",
        "tokenizer.json | { | [ | is not a tokenizer",
        "tokenizer.json | \"r\": 21 | \"r\": 99 | gives id 99",
        "model.safetensors | { | [ | model.safetensors",
      })
  void namesWhatIsWrongWithAModel(String file, String from, String to, String message)
      throws IOException {
    Files.writeString(texts.resolve("a.txt"), "red fox");
    Path path = model.resolve(file);
    Files.writeString(path, Files.readString(path, ISO_8859_1).replace(from, to), ISO_8859_1);
    assertThat(search(2, "red fox")).contains("error: ", message);
  }

  @Test
  void namesWhatIsMissing() throws IOException {
    assertThat(search(2, "why")).contains(texts + " holds no text");
    assertThat(search(2, " ")).contains("one question", "usage:");
    assertThat(console.run(2, texts.resolve("lost"), "why")).contains("lost does not exist");
    Files.writeString(texts.resolve("a.txt"), "red fox");
    Files.delete(model.resolve(Model.WEIGHTS));
    assertThat(search(2, "why")).contains("it lacks model.safetensors");
  }
}

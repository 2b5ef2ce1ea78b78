package dev.tandem.examples.text;

import static dev.tandem.examples.Console.SEEDED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.examples.Console;
import dev.tandem.io.Gguf;
import dev.tandem.junit.LeakCheckExtension;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(LeakCheckExtension.class)
class ChatTest {
  private static final Path FOLDER = SEEDED.resolve("llama");
  private static final Path FILE = SEEDED.resolve("llama.gguf");
  private static final Path TOKENIZER = FOLDER.resolve("tokenizer.json");

  @TempDir Path cache;

  private final Console console =
      (args, out, err) -> Chat.run(args, Map.of("XDG_CACHE_HOME", cache.toString()), out, err);

  private String answer(Object... args) {
    String printed = console.run(0, args);
    assertThat(printed).containsPattern("\\[read 41 tokens at \\d+ a second; wrote \\d+ at \\d");
    return printed.substring(0, printed.lastIndexOf("[read") - 2 * System.lineSeparator().length());
  }

  @Test
  void answersAsNumPyDoesAtATemperatureOfZero() throws IOException {
    String expected = Files.readString(SEEDED.resolve("answer.txt"));
    assertThat(expected).hasSizeGreaterThan(5);
    assertThat(answer(FOLDER, "why?", "--temperature", 0, "--tokens", 12)).isEqualTo(expected);
    assertThat(
            answer(
                FILE,
                "why?",
                "--tokenizer",
                TOKENIZER,
                "--top-k",
                1,
                "--tokens",
                12,
                "--device",
                "virtual:0"))
        .isEqualTo(expected);
  }

  @Test
  void aSeedFixesTheAnswer() {
    Object[] args = {
      "--model", FOLDER, "why?", "--temperature", 2, "--quantize", "q4_k", "--seed", 1
    };
    String first = answer(args);
    assertThat(answer(args)).isEqualTo(first);
    args[args.length - 1] = 2;
    assertThat(answer(args)).isNotEqualTo(first);
  }

  @Test
  void saysWhatIsWrong() throws IOException {
    assertThat(console.run(2, FILE, "why?")).contains("needs --tokenizer");
    assertThat(console.run(2, "some/missing.gguf", "why?")).contains("is no file");
    assertThat(console.run(2, FOLDER, "why?", "--quantize", "Q3_K")).contains("Q4_K");
    assertThat(console.run(2, FOLDER, "a".repeat(400))).contains("reads from 1 to 399");
    assertThat(console.run(2, SEEDED.resolve("model"), "why?")).contains("its kind is bert");
    assertThat(console.run(2, TOKENIZER, "why?", "--tokenizer", TOKENIZER))
        .contains("not a GGUF file");
    Path changed = cache.resolve("changed.gguf");
    try (Gguf file = Gguf.open(FILE);
        Scope scope = Scope.open()) {
      Map<String, Tensor> tensors = new HashMap<>();
      for (String name : file.names()) {
        tensors.put(name, file.get(name));
      }
      tensors.put("blk.0.post_ffw_norm.weight", tensors.get("output_norm.weight"));
      Gguf.write(tensors, Map.of(), file.metadata(), changed);
    }
    assertThat(console.run(2, changed, "why?", "--tokenizer", TOKENIZER))
        .contains("nothing would use blk.0.post_ffw_norm.weight");
  }
}

package dev.tandem.examples.text;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.examples.Console;
import dev.tandem.io.Safetensors;
import dev.tandem.junit.LeakCheckExtension;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(LeakCheckExtension.class)
class FineTuneTest {
  private static final Path MODEL = Console.SEEDED.resolve("model");

  @TempDir Path folder;

  private final Console console = (args, out, err) -> FineTune.run(args, Map.of(), out, err);

  private String tune(int status, List<String> lines) throws IOException {
    Path file = Files.write(folder.resolve("ratings.tsv"), lines);
    return console.run(
        status,
        "--ratings",
        file,
        "--model",
        MODEL,
        "--epochs",
        6,
        "--rate",
        0.02,
        "--out",
        folder);
  }

  private static double error(String printed, String when) {
    return Double.parseDouble(printed.replaceAll("(?s).*" + when + ", on .*?error (\\S+).*", "$1"));
  }

  /** A text's rating is its count of "a" less its count of "b". */
  @Test
  void learnsWhatTheFrozenEncoderCannotTell() throws IOException {
    Random random = new Random(1);
    List<String> lines = new ArrayList<>();
    for (int i = 0; i < 500; i++) {
      int[] letters = random.ints(8, 'a', 'i').toArray();
      int rating = 0;
      for (int letter : letters) {
        rating += letter == 'a' ? 1 : letter == 'b' ? -1 : 0;
      }
      String text =
          Arrays.stream(letters).mapToObj(Character::toString).collect(Collectors.joining(" "));
      lines.add(i + "\t" + rating + "\t" + text);
    }
    String printed = tune(0, lines);
    assertThat(printed).contains("50 held-out texts", "on 400 texts", "step   150 of 150");
    assertThat(error(printed, "After")).as(printed).isLessThan(error(printed, "Before") / 2);
    assertThat(folder.resolve("loss.svg")).isNotEmptyFile();
    try (Safetensors saved = Safetensors.open(folder.resolve("adapter.safetensors"))) {
      assertThat(saved.names())
          .hasSize(2 + 2 * 4 * 2)
          .contains("head.bias", "encoder.layer.1.attention.self.value.lora_B.weight");
    }
  }

  @Test
  void aBadFileIsExplained() throws IOException {
    assertThat(tune(2, List.of("1\t0.5\tfine", "2\tgood\tfine"))).contains("ratings.tsv:2 is not");
    assertThat(tune(2, List.of("1\t0.5\tsame", "2\t1\tsame"))).contains("has 1 different texts");
    assertThat(console.run(2)).contains("--ratings is needed");
  }
}

package dev.tandem.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** Runs an example as its user would, and gives what it printed. */
public interface Console {
  /** What python/seeded.py wrote. */
  Path SEEDED = Path.of(System.getProperty("examples.seeded", ""));

  int main(List<String> args, PrintStream out, PrintStream err);

  default String run(int status, Object... args) {
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    PrintStream stream = new PrintStream(printed, true, UTF_8);
    int actual = main(Arrays.stream(args).map(Object::toString).toList(), stream, stream);
    assertThat(actual).as(printed.toString(UTF_8)).isEqualTo(status);
    return printed.toString(UTF_8);
  }
}

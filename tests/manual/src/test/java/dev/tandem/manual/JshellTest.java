package dev.tandem.manual;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Types the manual's jshell transcripts into the real launcher, as one session. */
@DisabledOnOs(value = OS.WINDOWS, disabledReason = "the launcher is a shell script")
class JshellTest {
  private static final String PROMPT = "jshell> ";

  @Test
  void theTranscriptsAreWhatJshellPrints(@TempDir Path folder) throws Exception {
    List<String> lines =
        Manual.blocks("jshell").stream()
            .flatMap(block -> block.code().lines())
            .filter(line -> !line.isBlank())
            .toList();
    List<String> typed =
        lines.stream()
            .filter(line -> line.startsWith(PROMPT))
            .map(line -> line.substring(PROMPT.length()))
            .toList();
    assertThat(typed).contains("/reset").endsWith("/exit");

    Path log = folder.resolve("output");
    ProcessBuilder launcher =
        new ProcessBuilder(
                System.getProperty("tandem.test.jshell"),
                "-J-XX:TieredStopAtLevel=1",
                "-J-Djava.util.prefs.userRoot=" + folder,
                "-R-Dtandem.cacheDir=" + System.getProperty("tandem.cacheDir"))
            .directory(folder.toFile())
            .redirectInput(Files.write(folder.resolve("input"), typed).toFile())
            .redirectOutput(log.toFile())
            .redirectErrorStream(true);
    launcher.environment().put("JAVA_HOME", System.getProperty("java.home"));
    Process jshell = launcher.start();
    try {
      assertThat(jshell.waitFor(10, MINUTES)).isTrue();
    } finally {
      jshell.destroy();
    }

    String output = Files.readString(log, UTF_8).replace("\b", "");
    assertThat(jshell.exitValue()).as(output).isZero();
    assertThat(output).doesNotContain("Error", "Exception", "WARNING");
    // Without a terminal nothing is echoed, so an answer follows its prompt.
    assertThat(output.replaceAll("(?m)^(jshell> +)+", "").lines())
        .containsSubsequence(lines.stream().filter(line -> !line.startsWith(PROMPT)).toList());
    assertThat(ImageIO.read(folder.resolve("noise.png").toFile())).isNotNull();
  }
}

package dev.tandem.manual;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class LinksTest {
  /** A relative path, an anchor, or both. */
  private static final Pattern LINK = Pattern.compile("]\\(([\\w./-]*)(?:#([\\w-]+))?\\)");

  @ParameterizedTest
  @MethodSource("dev.tandem.manual.Manual#pages")
  void everyLinkLeadsSomewhere(Path page) throws IOException {
    for (MatchResult link : links(page)) {
      Path target = target(page, link);
      assertThat(target).as("%s in %s", link.group(), page).exists();
      if (link.group(2) != null) {
        assertThat(anchors(target)).as("%s in %s", link.group(), page).contains(link.group(2));
      }
    }
  }

  @Test
  void theReadmeLinksToEveryPage() throws IOException {
    List<Path> pages = Manual.pages();
    Path readme = pages.get(0);
    assertThat(links(readme).stream().map(link -> target(readme, link)))
        .containsAll(pages.subList(1, pages.size()));
  }

  private static List<MatchResult> links(Path page) throws IOException {
    String prose = Files.readString(page).replaceAll("(?s)```.*?```|`[^`]*`", "code");
    return LINK.matcher(prose).results().toList();
  }

  private static Path target(Path page, MatchResult link) {
    return link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1)).normalize();
  }

  private static List<String> anchors(Path page) throws IOException {
    return Files.readAllLines(page).stream()
        .filter(line -> line.startsWith("#"))
        .map(line -> line.replaceAll("[^\\w -]", "").strip().replace(' ', '-'))
        .map(anchor -> anchor.toLowerCase(Locale.ROOT))
        .toList();
  }
}

package dev.tandem.manual;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads the README and the pages under docs. */
final class Manual {
  static final Path ROOT = Path.of(System.getProperty("tandem.test.root"));

  private static final Pattern IMPORT = Pattern.compile("(?m)^ *import [^;\\n]*;?");
  private static final Pattern CODE = Pattern.compile("`([^`]+)`");

  private Manual() {}

  /** A fenced block with the hidden comments around it, named for its page and line. */
  record Block(String name, String code) {
    String imports() {
      return String.join("\n", IMPORT.matcher(code).results().map(MatchResult::group).toList());
    }

    String statements() {
      return IMPORT.matcher(code).replaceAll("");
    }
  }

  static List<Path> pages() throws IOException {
    try (Stream<Path> files = Files.walk(ROOT.resolve("docs"))) {
      Stream<Path> pages = files.filter(file -> file.toString().endsWith(".md")).sorted();
      return Stream.concat(Stream.of(ROOT.resolve("README.md")), pages).toList();
    }
  }

  static List<Block> blocks(String language) throws IOException {
    Pattern fenced =
        Pattern.compile(
            "(?:<!-- before\\s((?:(?!-->).)*+)-->\\s*)?^ *```"
                + language
                + "$(.*?)^ *```$(?:\\s*<!-- after\\s(.*?)-->)?",
            Pattern.DOTALL | Pattern.MULTILINE);
    List<Block> blocks = new ArrayList<>();
    for (Path page : pages()) {
      String text = Files.readString(page);
      for (Matcher block = fenced.matcher(text); block.find(); ) {
        long line = text.substring(0, block.start(2)).lines().count();
        String name = (ROOT.relativize(page) + "_" + line).replaceAll("\\W", "_");
        String before = Objects.toString(block.group(1), "");
        blocks.add(new Block(name, before + block.group(2) + Objects.toString(block.group(3), "")));
      }
    }
    return blocks;
  }

  /** For each row of the tables in a section, the pieces of code in its first cell. */
  static List<List<String>> firstColumn(String page, String heading) throws IOException {
    return Files.readAllLines(ROOT.resolve(page)).stream()
        .dropWhile(line -> !line.equals("## " + heading))
        .skip(1)
        .takeWhile(line -> !line.startsWith("## "))
        .filter(line -> line.startsWith("| `"))
        .map(line -> CODE.matcher(line.split("\\|", -1)[1]).results().map(m -> m.group(1)).toList())
        .toList();
  }
}

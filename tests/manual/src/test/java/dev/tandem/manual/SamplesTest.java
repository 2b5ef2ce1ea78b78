package dev.tandem.manual;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.tandem.Scope;
import java.io.IOException;
import java.io.StringWriter;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** Each Java block of the manual becomes a method's body, with the hidden comments around it. */
class SamplesTest {
  private static final Path ROOT = Path.of(System.getProperty("tandem.test.root"));
  private static final Pattern BLOCK =
      Pattern.compile(
          "(?:<!-- before\\s((?:(?!-->).)*+)-->\\s*)?^ *```java$(.*?)^ *```$(?:\\s*<!--"
              + " after\\s(.*?)-->)?",
          Pattern.DOTALL | Pattern.MULTILINE);
  private static final Pattern IMPORT = Pattern.compile("(?m)^ *import .*;");
  private static final String IMPORTS =
      """
      import dev.tandem.backend.*;
      import java.io.*;
      import java.nio.*;
      import java.nio.file.*;
      import java.util.*;
      import java.util.concurrent.atomic.*;
      """;

  @TestFactory
  Stream<DynamicTest> samplesRun(@TempDir Path classes) throws IOException {
    List<Sample> samples = samples();
    assertThat(samples).isNotEmpty();
    StringWriter errors = new StringWriter();
    List<String> options = List.of("-proc:none", "-d", classes.toString());
    boolean compiled =
        ToolProvider.getSystemJavaCompiler()
            .getTask(errors, null, null, options, null, samples)
            .call();
    assertThat(compiled).withFailMessage(errors::toString).isTrue();

    ClassLoader loader =
        new URLClassLoader(new URL[] {classes.toUri().toURL()}, getClass().getClassLoader());
    return samples.stream()
        .map(
            sample ->
                dynamicTest(
                    sample.name,
                    () -> {
                      try (Scope scope = Scope.open()) {
                        loader.loadClass(sample.name).getMethod("run").invoke(null);
                      }
                    }));
  }

  private static List<Sample> samples() throws IOException {
    List<Path> pages = new ArrayList<>(List.of(ROOT.resolve("README.md")));
    try (Stream<Path> files = Files.walk(ROOT.resolve("docs"))) {
      files.filter(file -> file.toString().endsWith(".md")).sorted().forEach(pages::add);
    }
    String imports = IMPORTS + Files.readString(Path.of(System.getProperty("tandem.test.imports")));
    List<Sample> samples = new ArrayList<>();
    for (Path page : pages) {
      String text = Files.readString(page);
      for (Matcher block = BLOCK.matcher(text); block.find(); ) {
        long line = text.substring(0, block.start(2)).lines().count();
        String name = (ROOT.relativize(page) + "_" + line).replaceAll("\\W", "_");
        String code =
            Objects.toString(block.group(1), "")
                + block.group(2)
                + Objects.toString(block.group(3), "");
        samples.add(new Sample(name, imports, code));
      }
    }
    return samples;
  }

  /** A class that is named for its page and line. */
  private static final class Sample extends SimpleJavaFileObject {
    final String name;
    private final String source;

    Sample(String name, String imports, String code) {
      super(URI.create("sample:///" + name + ".java"), Kind.SOURCE);
      StringBuilder header = new StringBuilder(imports);
      IMPORT.matcher(code).results().forEach(line -> header.append(line.group()));
      this.name = name;
      this.source =
          "%s\npublic class %s { public static void run() throws Exception {\n%s\n}}"
              .formatted(header, name, IMPORT.matcher(code).replaceAll(""));
    }

    @Override
    public String getCharContent(boolean ignoreEncodingErrors) {
      return source;
    }
  }
}

package dev.tandem.manual;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.tandem.Scope;
import dev.tandem.manual.Manual.Block;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.jetbrains.kotlin.cli.common.ExitCode;
import org.jetbrains.kotlin.cli.jvm.K2JVMCompiler;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** Each Java and Kotlin block of the manual becomes a method's body, and runs. */
class SamplesTest {
  private static final String CLASS_PATH = System.getProperty("java.class.path");
  private static final String IMPORTS =
      """
      import java.io.*;
      import java.nio.*;
      import java.nio.file.*;
      import java.time.*;
      import java.util.*;
      import java.util.concurrent.*;
      import java.util.concurrent.atomic.*;
      import java.util.stream.*;
      """;

  private final ByteArrayOutputStream errors = new ByteArrayOutputStream();
  @TempDir Path folder;

  @TestFactory
  Stream<DynamicTest> javaSamplesRun() throws IOException {
    boolean hasSegments = Runtime.version().feature() >= 22;
    List<Block> blocks = Manual.blocks(hasSegments ? "java(?: jdk22)?" : "java");
    String imports = IMPORTS + Files.readString(Path.of(System.getProperty("tandem.test.imports")));
    List<String> arguments = arguments("-proc:none", "-encoding", "UTF-8");
    for (Block block : blocks) {
      String source =
          "%s\npublic class %s { public static void run() throws Exception {\n%s\n}}"
              .formatted(imports + block.imports(), block.name(), block.statements());
      arguments.add(Files.writeString(folder.resolve(block.name() + ".java"), source).toString());
    }
    int status =
        ToolProvider.getSystemJavaCompiler()
            .run(null, errors, errors, arguments.toArray(String[]::new));
    assertThat(status).withFailMessage(this::errors).isZero();
    return tests(blocks);
  }

  /** These get no imports, so that a reader sees all that they need. */
  @TestFactory
  Stream<DynamicTest> kotlinSamplesRun() throws IOException {
    List<Block> blocks = Manual.blocks("kotlin");
    List<String> arguments = arguments("-no-stdlib", "-no-reflect", "-jvm-target", "17");
    for (Block block : blocks) {
      String source =
          "@file:JvmName(\"%s\")\n%s\n@JvmName(\"run\") fun %s() {\n%s\n}"
              .formatted(block.name(), block.imports(), block.name(), block.statements());
      arguments.add(Files.writeString(folder.resolve(block.name() + ".kt"), source).toString());
    }
    PrintStream report = new PrintStream(errors, true, StandardCharsets.UTF_8);
    ExitCode status = new K2JVMCompiler().exec(report, arguments.toArray(String[]::new));
    assertThat(status).withFailMessage(this::errors).isEqualTo(ExitCode.OK);
    return tests(blocks);
  }

  private Stream<DynamicTest> tests(List<Block> blocks) throws IOException {
    assertThat(blocks).isNotEmpty();
    ClassLoader loader =
        new URLClassLoader(new URL[] {folder.toUri().toURL()}, getClass().getClassLoader());
    return blocks.stream().map(block -> dynamicTest(block.name(), () -> run(loader, block)));
  }

  private static void run(ClassLoader loader, Block block) throws ReflectiveOperationException {
    try (Scope scope = Scope.open()) {
      loader.loadClass(block.name()).getMethod("run").invoke(null);
    }
  }

  private List<String> arguments(String... options) {
    List<String> arguments = new ArrayList<>(List.of("-cp", CLASS_PATH, "-d", folder.toString()));
    arguments.addAll(List.of(options));
    return arguments;
  }

  private String errors() {
    return errors.toString(StandardCharsets.UTF_8);
  }
}

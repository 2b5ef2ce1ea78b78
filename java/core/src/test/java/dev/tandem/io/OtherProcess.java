package dev.tandem.io;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.testing.ChildJvm;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;

/** A second JVM that saves what it is told to, one line at a time. */
final class OtherProcess implements AutoCloseable {
  private final Process process;
  private final PrintStream commands;
  private final BufferedReader answers;

  OtherProcess() throws Exception {
    process =
        new ProcessBuilder(ChildJvm.command(Program.class, "-XX:TieredStopAtLevel=1"))
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    commands = new PrintStream(process.getOutputStream(), true, UTF_8);
    answers = process.inputReader(UTF_8);
  }

  void start(String verb, int value, Path path) {
    commands.println(verb + " " + value + " " + path);
  }

  void await() throws IOException {
    assertThat(answers.readLine()).isEqualTo("done");
  }

  void run(String verb, int value, Path path) throws IOException {
    start(verb, value, path);
    await();
  }

  ProcessHandle handle() {
    return process.toHandle();
  }

  /** Kills it. */
  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }

  static final class Program {
    public static void main(String[] args) throws IOException {
      BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
      try (Scope scope = Scope.open()) {
        for (String line = commands.readLine(); line != null; line = commands.readLine()) {
          String[] words = line.split(" ", 3);
          obey(words[0], Integer.parseInt(words[1]), Path.of(words[2]));
          System.out.println("done");
        }
      }
    }

    /** Four tensors, whose every element is {@code value}. */
    static Map<String, Tensor> model(int value) {
      Map<String, Tensor> model = new TreeMap<>();
      for (String name : new String[] {"a", "b", "c", "d"}) {
        model.put(name, Tensors.of(new int[] {value}).broadcastTo(1000));
      }
      return model;
    }

    private static void obey(String verb, int value, Path path) throws IOException {
      switch (verb) {
        case "append" -> Npy.append(Tensors.of(new int[] {value}), path);
        case "shard" -> Safetensors.writeSharded(model(value), Map.of(), 1, path);
        case "shardHuge" -> {
          Map<String, Tensor> model = new TreeMap<>();
          for (int i = 0; i < value; i++) {
            model.put("small" + i, Tensors.zeros(DType.INT8, 1));
          }
          model.put("z", Tensors.zeros(DType.INT8).broadcastTo(1L << 32));
          Safetensors.writeSharded(model, Map.of(), 1, path);
        }
        case "writeHuge" -> Npy.write(Tensors.zeros(DType.INT8).broadcastTo(1L << 32), path);
        case "map" -> Npy.map(path, MapMode.READ_WRITE).assign(value);
        default -> throw new IllegalArgumentException(verb);
      }
    }
  }
}

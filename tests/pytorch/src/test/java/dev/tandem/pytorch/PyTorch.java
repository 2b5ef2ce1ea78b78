package dev.tandem.pytorch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import dev.tandem.Tensor;
import dev.tandem.io.Safetensors;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** A process of reference.py. Tensors go both ways as safetensors files. */
final class PyTorch implements AutoCloseable {
  private static final Pattern WANTED = Pattern.compile(System.getProperty("pytorch.cases", ""));

  private final Gson json = new Gson();
  private final Path file;
  private final Process process;
  private final Writer requests;
  private final BufferedReader answers;

  PyTorch(Path folder) throws IOException {
    file = Files.createDirectories(folder).resolve("tensors.safetensors");
    process =
        new ProcessBuilder(System.getProperty("pytorch.python"), "reference.py")
            .redirectError(folder.resolve("errors").toFile())
            .start();
    requests = process.outputWriter(UTF_8);
    answers = process.inputReader(UTF_8);
  }

  /** Whether {@code -Pcases} picks the case of that name. */
  static boolean isWanted(String name) {
    return WANTED.matcher(name).find();
  }

  /** Calls a function of reference.py. */
  Map<String, Tensor> call(String function, Map<String, Tensor> tensors, String... code)
      throws IOException {
    Safetensors.write(tensors, file);
    List<String> request = new ArrayList<>(List.of(function, file.toString()));
    request.addAll(List.of(code));
    requests.append(json.toJson(request)).append('\n').flush();
    String answer = answers.readLine();
    if (answer == null) {
      throw new IOException("Python ended: " + Files.readString(file.resolveSibling("errors")));
    } else if (!answer.equals("null")) {
      throw new IOException(json.fromJson(answer, String.class));
    }
    Map<String, Tensor> results = new HashMap<>();
    try (Safetensors archive = Safetensors.open(file)) {
      for (String name : archive.names()) {
        results.put(name, archive.get(name));
      }
    }
    return results;
  }

  @Override
  public void close() {
    process.destroy();
  }
}

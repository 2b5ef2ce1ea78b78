package dev.tandem.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.examples.text.Chat;
import dev.tandem.examples.text.Hub;
import dev.tandem.examples.text.Llama;
import dev.tandem.examples.text.LlamaWeights;
import dev.tandem.io.Npy;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.StringJoiner;

/** Tandem's side of the race with llama.cpp. python/decoding/race.py lists the commands. */
@SuppressWarnings("NullAway.Init") // The commands come in order.
public final class Decoding {
  private static final int CAPACITY = 2304;

  private long[] tokens;
  private LlamaWeights weights;
  private Llama llama;

  private Decoding() {}

  /** Takes the number of threads, and then a command on each line of its input. */
  public static void main(String[] args) throws IOException {
    Tandem.setThreads(Integer.parseInt(args[0]));
    Decoding worker = new Decoding();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      try (Scope scope = Scope.open()) {
        System.out.println("=" + worker.answer(line.split("\t", -1)));
      }
    }
  }

  private Object answer(String[] words) throws IOException {
    switch (words[0]) {
      case "fetch" -> {
        return Chat.find(Chat.DEFAULT, Hub.of(System.getenv(), System.err));
      }
      case "cached" -> {
        return llama.cacheBytes() / CAPACITY;
      }
      case "convert" -> LlamaFiles.convert(Path.of(words[1]), Path.of(words[2]));
      case "seed" -> LlamaFiles.seed(Path.of(words[1]), Path.of(words[2]));
      case "pack" -> LlamaFiles.pack(Path.of(words[1]), Path.of(words[2]), Path.of(words[3]));
      case "tokens" -> tokens = Npy.read(Path.of(words[1])).toLongArray();
      case "open" -> open(Path.of(words[1]));
      case "logits" -> saveLogits(Integer.parseInt(words[1]), Path.of(words[2]));
      default -> {
        return measure(words[0], Integer.parseInt(words[1]), Integer.parseInt(words[2]));
      }
    }
    return "";
  }

  private void open(Path path) throws IOException {
    if (llama != null) {
      llama.close();
      weights.close();
    }
    weights = LlamaWeights.open(path, null, Device.cpu());
    llama = new Llama(weights, DType.FLOAT16, CAPACITY);
  }

  private Object measure(String work, int first, int count) throws IOException {
    if (work.equals("loss")) {
      return loss(first, count);
    } else if (work.equals("memory")) {
      return memory(first, count);
    }
    llama.truncate(first);
    int step = work.equals("prompt") ? count : 1;
    long start = System.nanoTime();
    for (int at = first; at < first + count; at += step) {
      llama.next(Arrays.copyOfRange(tokens, at, at + step)).close();
    }
    return (double) (System.nanoTime() - start) / 1e9;
  }

  private double loss(int first, int count) {
    llama.truncate(0);
    Tensor logits = llama.logits(llama.read(Arrays.copyOfRange(tokens, first, first + count)));
    Tensor next = Tensors.of(Arrays.copyOfRange(tokens, first + 1, first + count + 1));
    return Nn.crossEntropy(logits, next).getDouble();
  }

  private void saveLogits(int count, Path out) throws IOException {
    try (Llama exact = new Llama(weights, DType.FLOAT32, count)) {
      Npy.write(exact.logits(exact.read(Arrays.copyOf(tokens, count))), out);
    }
  }

  /**
   * Draws tokens in rounds, of which the first begins with a prompt as long. It gives the bytes of
   * the keys and values, and for each round the most of all native memory, and the resident ones.
   */
  private String memory(int rounds, int count) throws IOException {
    Rng rng = Rng.seeded(1);
    StringJoiner sizes = new StringJoiner(" ");
    Memory.gc();
    for (int round = 0; round < rounds; round++) {
      llama.truncate(0);
      long[] unread = Arrays.copyOf(tokens, round == 0 ? count : 1);
      long most = 0;
      for (int i = 0; i < count; i++) {
        try (Scope scope = Scope.open()) {
          unread = new long[] {rng.categorical(llama.next(unread), 0.8, 0, 0.95).getLong()};
          most = Math.max(most, Memory.info(MemorySpace.unpinnedHost()).allocatedBytes());
        }
      }
      sizes.add(most + " " + Probes.residentBytes());
    }
    return llama.cacheBytes() + " " + sizes;
  }
}

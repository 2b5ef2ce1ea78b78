package dev.tandem.stress;

import static dev.tandem.DType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.Compiled;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Lease;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.io.Csv;
import dev.tandem.io.FormatException;
import dev.tandem.io.Npy;
import dev.tandem.io.Npz;
import dev.tandem.io.Safetensors;
import dev.tandem.linalg.Linalg;
import dev.tandem.memory.Budget;
import dev.tandem.nn.Nn;
import dev.tandem.nn.Quantization;
import dev.tandem.nn.Quantized;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import dev.tandem.signal.Fft;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** What a service does: search, inference, files, refusals and some carelessness, at many sizes. */
final class Requests implements AutoCloseable {
  private static final int ROWS = 4096;
  private static final int WIDTH = 64;

  private final Budget budget = Budget.of("service", 512 << 20);
  private final Path model;
  private final Path cache;
  private final Tensor corpus;
  private final Quantized packed;
  private final Compiled energy = Compiled.unary(Requests::energyOf);

  Requests(Folder folder) throws IOException {
    model = folder.file("model.safetensors");
    cache = folder.file("cache.npz");
    try (Scope scope = Scope.open()) {
      Rng rng = Rng.seeded(Dice.SEED);
      Safetensors.write(Map.of("weight", rng.normal(FLOAT32, WIDTH, WIDTH)), model);
      Npy.write(rng.normal(FLOAT32, ROWS, WIDTH), folder.file("corpus.npy"));
      corpus = Npy.map(folder.file("corpus.npy")).detach();
      packed = Quantized.of(corpus, Quantization.Q8_0).detach();
    }
  }

  /** Checks its own answer, and returns the number. */
  int serve(int number) throws IOException {
    Dice dice = new Dice(number);
    Budget own = budget.child("request " + number, 64 << 20);
    try (Scope scope = Scope.open(ScopeOptions.defaults().withBudget(own))) {
      int first = dice.below(ROWS / 2);
      Tensor batch =
          corpus.get(Index.interval(first, first + dice.between(1, 1 << dice.below(11))));
      switch (number % 12) {
        case 0 -> search(batch, first);
        case 1 -> infer(batch);
        case 2 -> infer(batch.dup(Device.virtual(0)));
        case 3 -> summarize(batch);
        case 4 -> exchange(batch, dice.oneIn(20));
        case 5 -> refuse(batch, dice.oneIn(50));
        case 6 -> solve(batch);
        case 7 -> differentiate(batch);
        case 8 -> assertThat(energy.apply(batch).allClose(energyOf(batch), 1e-5, 0)).isTrue();
        case 9 -> searchPacked(batch, first);
        case 10 -> transform(batch);
        default -> neglect(batch);
      }
    }
    return number;
  }

  private void search(Tensor batch, int first) {
    Tensor nearest = Neighbors.search(corpus, batch.get(":8"), 5, Metric.COSINE).indices();
    assertThat(nearest.getLong(0, 0)).isEqualTo(first);
  }

  private void searchPacked(Tensor batch, int first) {
    Tensor nearest = Neighbors.search(packed, batch.get(":8"), 5, Metric.COSINE).indices();
    assertThat(nearest.getLong(0, 0)).isEqualTo(first);
  }

  private static Tensor energyOf(Tensor batch) {
    return batch.softmax(1).square().sum(1);
  }

  private static void differentiate(Tensor batch) {
    Tensor x = batch.dup();
    Tensor slopes = Grad.of(List.of(x), () -> x.square().sum()).get(x);
    assertThat(slopes.contentEquals(batch.mul(2.0))).isTrue();
  }

  /** Along the rows, whose number needs a new plan nearly every time. */
  private static void transform(Tensor batch) {
    long rows = batch.size(0);
    assertThat(Fft.ifft(Fft.fft(batch, rows, 0), rows, 0).real().allClose(batch, 0, 1e-4)).isTrue();
  }

  private void infer(Tensor batch) throws IOException {
    try (Safetensors weights = Safetensors.open(model)) {
      Tensor hidden = Nn.layerNorm(Nn.gelu(Nn.linear(batch, weights.map("weight"))), 1e-5);
      Tensor chances = Nn.attention(hidden, hidden.get(":32"), hidden.get(":32")).softmax(-1);
      assertThat(chances.sum(-1).mean().getDouble()).isCloseTo(1, within(1e-5));
    }
  }

  private static void summarize(Tensor batch) {
    Tensor greatest = batch.lazy().mul(2.0).abs().max(1).eval();
    assertThat(greatest.contentEquals(batch.abs().sort(1).get(":, -1").mul(2.0))).isTrue();
    assertThat(batch.tads(1)).hasSize((int) batch.size(0));
  }

  private void exchange(Tensor batch, boolean save) throws IOException {
    Tensor rows = batch.get(":32");
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    Csv.write(rows, text);
    Tensor back = Csv.read(new ByteArrayInputStream(text.toByteArray())).castTo(FLOAT32);
    assertThat(back.contentEquals(rows)).isTrue();
    if (save) {
      Npz.writeCompressed(Map.of("rows", rows), cache);
      try (Npz saved = Npz.open(cache)) {
        assertThat(saved.get("rows").size(1)).isEqualTo(WIDTH);
      }
    }
  }

  private void refuse(Tensor batch, boolean tooLarge) {
    assertThatThrownBy(() -> batch.add(batch.get(":, 1:"))).isInstanceOf(ShapeException.class);
    assertThatThrownBy(() -> Npy.read(model)).isInstanceOf(FormatException.class);
    if (tooLarge) {
      assertThatThrownBy(() -> corpus.tile(100, 1)).isInstanceOf(NativeMemoryException.class);
    }
  }

  private static void solve(Tensor batch) {
    Tensor identity = Tensors.eye(FLOAT32, WIDTH);
    Tensor gram = batch.transpose().mmul(batch).add(identity);
    assertThat(gram.mmul(Linalg.inv(gram)).allClose(identity, 0, 1e-2)).isTrue();
  }

  /** Leaves a tensor and a leased {@code ByteBuffer} to the garbage collector. */
  private static void neglect(Tensor batch) {
    Tensor abandoned = batch.get(":4").dup().detach();
    try (Lease lease = abandoned.lease()) {
      assertThat((double) lease.bytes().getFloat(0)).isEqualTo(batch.getDouble(0, 0));
    }
  }

  @Override
  public void close() {
    energy.close();
    packed.close();
    corpus.close();
  }
}

package dev.tandem.examples.text;

import static dev.tandem.DType.FLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.examples.Console.SEEDED;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.io.Npz;
import dev.tandem.junit.DeviceSource;
import dev.tandem.junit.LeakCheckExtension;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.memory.Memory;
import dev.tandem.nn.Quantization;
import java.io.IOException;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The GGUF files are by the gguf package, and the logits by NumPy. */
@ExtendWith({LeakCheckExtension.class, ScopeExtension.class})
class LlamaTest {
  private static Tensor stored(String name) throws IOException {
    try (Npz arrays = Npz.open(SEEDED.resolve("llamas.npz"))) {
      return arrays.get(name);
    }
  }

  private static Tensor logits(String model, Quantization packing) throws IOException {
    try (LlamaWeights weights = LlamaWeights.open(SEEDED.resolve(model), packing, Device.cpu());
        Llama llama = new Llama(weights, FLOAT32, 0)) {
      return llama.logits(llama.read(stored("ids").toLongArray()));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"llama", "qwen2", "qwen3"})
  void aFolderAndAFileGiveNumPysLogits(String kind) throws IOException {
    assertClose(stored(kind), logits(kind, null), 0, 5e-5);
    assertClose(stored(kind), logits(kind + ".gguf", null), 0, 5e-5);
  }

  @ParameterizedTest
  @DeviceSource
  void aLongPromptAndThenSingleTokensGiveTheSame(Device device) throws IOException {
    long[] ids = stored("ids").toLongArray();
    Tensor expected = stored("llama");
    try (LlamaWeights weights = LlamaWeights.open(SEEDED.resolve("llama.gguf"), null, device);
        Llama llama = new Llama(weights, FLOAT32, 0)) {
      assertClose(expected.get("519"), llama.next(Arrays.copyOf(ids, 520)), 0, 5e-5);
      for (int round = 0; round < 2; round++, llama.truncate(520)) {
        for (int i = 520; i < ids.length; i++) {
          Tensor logits = llama.next(ids[i]);
          assertThat(logits.device()).isEqualTo(device);
          assertClose(expected.get(Index.point(i)), logits, 0, 5e-5);
        }
      }
    }
  }

  @Test
  void packingGivesWhatAPackedFileGives() throws IOException {
    Tensor packed = logits("packed.gguf", null);
    assertEqual(packed, logits("llama.gguf", Quantization.Q8_0));
    // The logits are about 1 in size, and each of 15 products rounds both sides to 8 bits.
    assertThat(packed.sub(stored("llama")).abs().mean().getDouble()).isBetween(1e-4, 0.05);
  }

  @Test
  void decodingLeavesNothingBehind() throws IOException {
    try (LlamaWeights weights =
            LlamaWeights.open(SEEDED.resolve("packed.gguf"), null, Device.cpu());
        Llama llama = new Llama(weights, FLOAT16, 100)) {
      llama.next(2).close();
      long live = Memory.stats().liveBytes();
      for (int i = 1; i < 100; i++) {
        llama.next(i % 32).close();
      }
      assertThat(Memory.stats().liveBytes()).isLessThanOrEqualTo(live);
    }
  }
}

package dev.tandem.examples.text;

import static dev.tandem.junit.TensorAssertions.assertClose;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.examples.Console;
import dev.tandem.io.Npz;
import dev.tandem.junit.DeviceSource;
import dev.tandem.junit.LeakCheckExtension;
import java.io.IOException;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;

@ExtendWith(LeakCheckExtension.class)
class EncoderTest {
  @ParameterizedTest
  @DeviceSource
  void aPaddedBatchGivesWhatNumPyGivesForEachSentenceAlone(Device device) throws IOException {
    try (Npz arrays = Npz.open(Console.SEEDED.resolve("encoder.npz"));
        Encoder encoder = new Encoder(Model.in(Console.SEEDED.resolve("model")), device);
        Tensor ids = arrays.get("ids");
        Tensor mask = arrays.get("mask");
        Tensor expected = arrays.get("vectors");
        Tensor vectors = encoder.embed(ids, mask)) {
      assertThat(vectors.device()).isEqualTo(device);
      assertClose(expected, vectors, 0, 1e-5);
    }
  }
}

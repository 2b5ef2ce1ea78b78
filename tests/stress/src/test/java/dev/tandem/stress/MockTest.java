package dev.tandem.stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Device;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** On the mock of CUDA's driver. Each new kernel runs a compiler, so this has none. */
class MockTest {
  @Test
  void randomProgramsBreachNoRuleOfTheDriver() throws Exception {
    assertThat(RandomPrograms.run("cuda", 40_000).returns.sum()).isGreaterThan(15_000);
  }

  @Test
  void eachCopyMayFail() throws IOException {
    Faults.inFamilies(Device.cuda(0), new Fault.Copies(), 16);
    Faults.inEachMethod(Device.cuda(0), new Fault.Copies(), 2);
  }
}

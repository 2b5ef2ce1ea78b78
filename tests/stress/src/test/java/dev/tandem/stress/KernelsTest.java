package dev.tandem.stress;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** On the mock of CUDA's driver, with its compiler. */
class KernelsTest {
  @Test
  void randomProgramsBreachNoRuleOfTheDriver() throws Exception {
    assertThat(RandomPrograms.run("cuda", 160).returns.sum()).isPositive();
  }
}

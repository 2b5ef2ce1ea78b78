package dev.tandem.stress;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RandomProgramsTest {
  @ParameterizedTest
  @ValueSource(strings = {"cpu", "virtual"})
  void nothingCrashesHangsOrLeaks(String backend) throws Exception {
    Tally tally = RandomPrograms.run(backend, 150_000);
    // A program whose calls are all refused would show little.
    assertThat(tally.returns.sum()).isGreaterThan(tally.refusals.sum());
    assertThat(tally.returned).hasSizeGreaterThan(Api.MEMBERS.size() * 8 / 10);
  }
}

package dev.tandem.stress;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class ServiceTest {
  @Test
  void aServiceDoesNotGrow() throws Exception {
    Service.run(2400, Duration.ofHours(1), Duration.ZERO);
  }
}

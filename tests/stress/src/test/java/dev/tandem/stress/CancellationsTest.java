package dev.tandem.stress;

import org.junit.jupiter.api.Test;

class CancellationsTest {
  @Test
  void cancelledRequestsLeaveNothingBehind() throws Exception {
    Cancellations.run(20);
  }
}

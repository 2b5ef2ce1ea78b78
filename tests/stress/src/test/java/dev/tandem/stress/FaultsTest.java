package dev.tandem.stress;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Device;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

class FaultsTest {
  @Test
  void eachAllocationMayFail() throws IOException {
    for (Device device : List.of(Device.cpu(), Device.virtual(0))) {
      Faults.inFamilies(device, new Fault.Allocations(device), 48);
      Faults.inEachMethod(device, new Fault.Allocations(device), 3);
    }
  }

  @Test
  void eachCallOfAStreamMayFail() throws IOException {
    Faults.inStreams(48);
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void theDiskMayFillAtAnyByte() throws Exception {
    Process process = Child.start(FullDisk.class, 29);
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
  }

  @Test
  void aKilledSaveLeavesTheOldFileOrTheNew() throws Exception {
    KilledSaves.run(Saver.TO_PATHS.size());
  }
}

package dev.tandem.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Tensors;
import dev.tandem.backend.InteropDataBuffer;
import dev.tandem.testing.ChildJvm;
import dev.tandem.testing.Counted;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import javax.management.ObjectName;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ObservingTest extends Counted {
  @Test
  void theLeakReportGroupsByAllocationSite() {
    Memory.setTracing(true);
    try {
      for (int i = 0; i < 3; i++) {
        Tensors.zeros(DType.INT8, 1000);
      }
      assertThat(Memory.report())
          .contains("3000 bytes in 3 buffers from", "ObservingTest.theLeakReport");
      assertThat(InteropDataBuffer.allocate(1, DType.INT8, false).allocationTrace())
          .contains("theLeakReport");
    } finally {
      Memory.setTracing(false);
    }
  }

  @Test
  void verboseModeLogsEachAllocationAndRelease() throws Exception {
    assertThat(
            ChildJvm.run(Small.class, "-Dtandem.verbose=true")
                .lines()
                .filter(line -> line.startsWith("INFO")))
        .containsExactly(
            "INFO: allocated 12 bytes in unpinned_host",
            "INFO: released 12 bytes in unpinned_host");
    assertThat(ChildJvm.run(Small.class)).isEmpty();
  }

  static final class Small {
    public static void main(String[] args) {
      Tensors.zeros(DType.INT32, 3).close();
    }
  }

  @Test
  void jmxShowsTheCounters() throws Exception {
    Memory.registerMBean();
    Tensors.zeros(DType.INT8, 1000);
    Object live =
        ManagementFactory.getPlatformMBeanServer()
            .getAttribute(new ObjectName("dev.tandem:type=Memory"), "LiveBytes");
    assertThat(live).isEqualTo(Memory.stats().liveBytes());
  }

  @Test
  void flightRecorderSeesLargeAllocationsTransfersAndPressure(@TempDir Path folder)
      throws Exception {
    Path file = folder.resolve("memory.jfr");
    Memory.gc();
    try (Recording recording = new Recording()) {
      recording.start();
      Tensors.zeros(DType.INT8, 100);
      InteropDataBuffer buffer = InteropDataBuffer.allocate(1 << 20, DType.INT8, false);
      Memory.setPressureThreshold(0);
      buffer.syncToSpecial();
      recording.dump(file);
    } finally {
      Memory.setPressureThreshold(0.75);
    }
    assertThat(
            RecordingFile.readAllEvents(file).stream()
                .map(event -> event.getEventType().getName())
                .filter(name -> name.startsWith("dev.tandem")))
        .containsExactlyInAnyOrder(
            "dev.tandem.Allocation",
            "dev.tandem.Pressure",
            "dev.tandem.Allocation",
            "dev.tandem.Transfer");
  }
}

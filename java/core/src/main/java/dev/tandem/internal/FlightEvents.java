package dev.tandem.internal;

import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;

/** Flight Recorder's events. Their classes load only once a recorder exists. */
final class FlightEvents {
  private FlightEvents() {}

  static boolean isRecording() {
    return FlightRecorder.isInitialized();
  }

  static void commit(int kind, String space, long bytes) {
    MemoryEvent.commit(kind, space, bytes);
  }

  @Category("Tandem")
  abstract static class MemoryEvent extends Event {
    @Label("Memory Space")
    String space = "";

    @Label("Size")
    @DataAmount
    long bytes;

    static void commit(int kind, String space, long bytes) {
      MemoryEvent event =
          switch (kind) {
            case Events.ALLOCATED -> new Allocation();
            case Events.TO_DEVICE, Events.TO_HOST -> new Transfer(kind == Events.TO_DEVICE);
            case Events.PRESSURE -> new Pressure();
            default -> null;
          };
      if (event != null) {
        event.space = space;
        event.bytes = bytes;
        event.commit();
      }
    }
  }

  @Name("dev.tandem.Allocation")
  @Label("Large Allocation")
  static final class Allocation extends MemoryEvent {}

  @Name("dev.tandem.Transfer")
  @Label("Large Transfer")
  static final class Transfer extends MemoryEvent {
    @Label("To Device")
    boolean toDevice;

    Transfer(boolean toDevice) {
      this.toDevice = toDevice;
    }
  }

  @Name("dev.tandem.Pressure")
  @Label("Memory Pressure")
  static final class Pressure extends MemoryEvent {}
}

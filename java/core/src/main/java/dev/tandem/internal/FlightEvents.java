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
    switch (kind) {
      case Events.ALLOCATED -> new Allocation(space, bytes).commit();
      case Events.TO_DEVICE, Events.TO_HOST ->
          new Transfer(space, bytes, kind == Events.TO_DEVICE).commit();
      case Events.PRESSURE -> new Pressure(space, bytes).commit();
      default -> {}
    }
  }

  @Name("dev.tandem.Allocation")
  @Label("Large Allocation")
  @Category("Tandem")
  static final class Allocation extends Event {
    String space;
    @DataAmount long bytes;

    Allocation(String space, long bytes) {
      this.space = space;
      this.bytes = bytes;
    }
  }

  @Name("dev.tandem.Transfer")
  @Label("Large Transfer")
  @Category("Tandem")
  static final class Transfer extends Event {
    String space;
    @DataAmount long bytes;
    boolean toDevice;

    Transfer(String space, long bytes, boolean toDevice) {
      this.space = space;
      this.bytes = bytes;
      this.toDevice = toDevice;
    }
  }

  @Name("dev.tandem.Pressure")
  @Label("Memory Pressure")
  @Category("Tandem")
  static final class Pressure extends Event {
    String space;
    @DataAmount long bytes;

    Pressure(String space, long bytes) {
      this.space = space;
      this.bytes = bytes;
    }
  }
}

package dev.tandem.internal;

import dev.tandem.internal.profile.Site;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Timespan;
import org.jspecify.annotations.Nullable;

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

  static @Nullable Object beginOp() {
    OpCall event = new OpCall();
    event.begin();
    return event.isEnabled() ? event : null;
  }

  static void commitOp(Object begun, Site site, long nanos, long toDevice, long toHost) {
    OpCall event = (OpCall) begun;
    event.op = site.op();
    event.operands = site.operands();
    event.device = site.device().toString();
    event.hostTime = nanos;
    event.bytes = site.bytes();
    event.bytesToDevice = toDevice;
    event.bytesToHost = toHost;
    event.commit();
  }

  @Name("dev.tandem.Op")
  @Label("Op")
  @Description("An op's time on its thread, while a profile is open. A GPU may run it later.")
  @Category("Tandem")
  static final class OpCall extends Event {
    String op = "";
    String operands = "";
    String device = "";
    @Timespan long hostTime;
    @DataAmount long bytes;
    @DataAmount long bytesToDevice;
    @DataAmount long bytesToHost;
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

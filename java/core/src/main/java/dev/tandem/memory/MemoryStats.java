package dev.tandem.memory;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A snapshot of the counters. They are exact whenever no call is in flight. */
public final class MemoryStats {
  private final long[] figures;

  MemoryStats(long... figures) {
    this.figures = figures;
  }

  /** {@return how many storages have an owner} Views and constants add none. */
  public long liveBuffers() {
    return figures[0];
  }

  /**
   * {@return the bytes in use, on both sides} They are as requested, not rounded. Mapped, wrapped,
   * external and constant memory is not counted.
   */
  public long liveBytes() {
    return figures[1];
  }

  /** {@return the bytes of closed storage that a leased {@code ByteBuffer} can still reach} */
  public long pendingBytes() {
    return figures[2];
  }

  /** {@return the most that {@link #liveBytes} has been, within 256 KiB for each other thread} */
  public long peakBytes() {
    return figures[3];
  }

  /** {@return how many TAD packs are open} */
  public long liveTadPacks() {
    return figures[4];
  }

  /** {@return how many copies went to a device} */
  public long hostToDeviceCopies() {
    return figures[5];
  }

  /** {@return the bytes copied to devices} */
  public long hostToDeviceBytes() {
    return figures[6];
  }

  /** {@return how many copies came from a device} */
  public long deviceToHostCopies() {
    return figures[7];
  }

  /** {@return the bytes copied from devices} */
  public long deviceToHostBytes() {
    return figures[8];
  }

  /** {@return how many ops on GPUs have run on the host, for want of a kernel} */
  public long hostFallbacks() {
    return figures[9];
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof MemoryStats that && Arrays.equals(figures, that.figures);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(figures);
  }

  @Override
  public String toString() {
    return "liveBuffers="
        + liveBuffers()
        + ", liveBytes="
        + liveBytes()
        + ", pendingBytes="
        + pendingBytes()
        + ", peakBytes="
        + peakBytes()
        + ", liveTadPacks="
        + liveTadPacks()
        + ", hostToDeviceCopies="
        + hostToDeviceCopies()
        + ", hostToDeviceBytes="
        + hostToDeviceBytes()
        + ", deviceToHostCopies="
        + deviceToHostCopies()
        + ", deviceToHostBytes="
        + deviceToHostBytes()
        + ", hostFallbacks="
        + hostFallbacks();
  }
}

package dev.tandem;

import dev.tandem.memory.MemorySpace;
import java.util.List;

/** Where ops run. There is one object for each device, so {@code ==} compares them. */
public final class Device {
  /** Lower ids are CUDA's ordinals, as in ND4J. The backend counts the same way. */
  private static final int FIRST_VIRTUAL_ID = 100;

  private static final Device CPU = new Device(-1, "cpu");
  private static final Device[] VIRTUAL = new Device[8];

  static {
    for (int i = 0; i < VIRTUAL.length; i++) {
      VIRTUAL[i] = new Device(FIRST_VIRTUAL_ID + i, "virtual:" + i);
    }
  }

  private final int id;
  private final String name;

  private Device(int id, String name) {
    this.id = id;
    this.name = name;
  }

  /** {@return the host's processors} */
  public static Device cpu() {
    return CPU;
  }

  /**
   * A device that computes on the CPU, in memory of its own. It makes the copies that a GPU would,
   * so they can be counted and tested on any machine.
   *
   * @param index from 0 to 7
   * @return the device
   */
  public static Device virtual(int index) {
    if (index < 0 || index >= VIRTUAL.length) {
      throw new DeviceException(
          "there is no virtual device " + index + ", only 0 to " + (VIRTUAL.length - 1));
    }
    return VIRTUAL[index];
  }

  /**
   * {@return an NVIDIA GPU}
   *
   * @param index its CUDA ordinal
   * @throws DeviceException if it cannot be used, saying why
   */
  public static Device cuda(int index) {
    throw new DeviceException(
        "cuda:" + index + " is unavailable: this version of Tandem has no CUDA backend");
  }

  /** {@return the fastest real device: a GPU if one can be used, else the CPU} */
  public static Device best() {
    return CPU;
  }

  /** {@return the CPU, the first virtual device, and each GPU that can be used} */
  public static List<Device> all() {
    return List.of(CPU, VIRTUAL[0]);
  }

  /**
   * {@return the device with an id}
   *
   * @param id as {@link #id} gives it
   */
  public static Device byId(int id) {
    if (id == CPU.id) {
      return CPU;
    }
    return id < FIRST_VIRTUAL_ID ? cuda(id) : virtual(id - FIRST_VIRTUAL_ID);
  }

  /**
   * {@return -1 for the CPU, the ordinal for a GPU, and 100 plus the index for a virtual device}
   */
  public int id() {
    return id;
  }

  /** {@return the memory that it can use: unpinned, pinned and its own} */
  public List<MemorySpace> memorySpaces() {
    return List.of(
        MemorySpace.unpinnedHost(), MemorySpace.pinnedHost(this), MemorySpace.device(this));
  }

  /** Waits for its queued work. The CPU and virtual devices finish each op before it returns. */
  public void synchronize() {}

  @Override
  public String toString() {
    return name;
  }
}

package dev.tandem.memory;

import dev.tandem.Device;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A kind of memory, with an allocator of its own. There is one object for each space. */
public final class MemorySpace {
  private static final String[] KINDS = {"unpinned_host", "pinned_host", "device"};
  private static final MemorySpace UNPINNED = new MemorySpace(0, Device.cpu());
  private static final Map<Integer, MemorySpace> OTHERS = new ConcurrentHashMap<>();

  private final int kindId;
  private final Device device;

  private MemorySpace(int kindId, Device device) {
    this.kindId = kindId;
    this.device = device;
  }

  /** {@return ordinary host memory, where tensors are made by default} */
  public static MemorySpace unpinnedHost() {
    return UNPINNED;
  }

  /**
   * {@return host memory that cannot be paged out} A GPU's comes from its driver, and the rest is
   * locked with {@code mlock}.
   *
   * @param device the device that it is for
   */
  public static MemorySpace pinnedHost(Device device) {
    return intern(new MemorySpace(1, device));
  }

  /**
   * {@return a device's own memory} The CPU's is ordinary RAM, counted apart.
   *
   * @param device the device
   */
  public static MemorySpace device(Device device) {
    return intern(new MemorySpace(2, device));
  }

  /**
   * {@return the space with an id}
   *
   * @param id as {@link #id} gives it
   */
  public static MemorySpace byId(int id) {
    for (MemorySpace space : Device.byId(id / KINDS.length - 1).memorySpaces()) {
      if (space.id() == id) {
        return space;
      }
    }
    throw new IllegalArgumentException("there is no memory space with id " + id);
  }

  private static MemorySpace intern(MemorySpace space) {
    MemorySpace known = OTHERS.putIfAbsent(space.id(), space);
    return known == null ? space : known;
  }

  /** {@return a number that no other space has} */
  public int id() {
    return KINDS.length * (device.id() + 1) + kindId;
  }

  /** {@return {@code unpinned_host}, {@code pinned_host} or {@code device}} */
  public String kind() {
    return KINDS[kindId];
  }

  /** {@return 0, 1 or 2, in the order that {@link #kind} lists} */
  public int kindId() {
    return kindId;
  }

  /** {@return the devices that it serves} */
  public List<Device> devices() {
    return this == UNPINNED ? Device.all() : List.of(device);
  }

  /** {@return its kind, id and devices, for people} */
  public String debugString() {
    return "MemorySpace(kind=" + kind() + ", id=" + id() + ", devices=" + devices() + ")";
  }

  /** The device that it belongs to: the CPU for unpinned memory. */
  Device owner() {
    return device;
  }

  @Override
  public String toString() {
    return this == UNPINNED ? kind() : kind() + "(" + device + ")";
  }
}

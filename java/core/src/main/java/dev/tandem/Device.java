package dev.tandem;

import dev.tandem.internal.Abi;
import dev.tandem.internal.Gpus;
import dev.tandem.internal.NativeOps;
import dev.tandem.memory.MemorySpace;
import java.util.ArrayList;
import java.util.List;

/** Where ops run. There is one object for each device, so {@code ==} compares them. */
public final class Device {
  private static final Device CPU = new Device(Abi.DeviceId.CPU_ID, "cpu");
  private static final Device[] VIRTUAL = new Device[Abi.DeviceId.VIRTUAL_DEVICES];

  static {
    for (int i = 0; i < VIRTUAL.length; i++) {
      VIRTUAL[i] = new Device(Abi.DeviceId.FIRST_VIRTUAL_ID + i, "virtual:" + i);
    }
  }

  /** The driver is looked for only when a GPU is first asked for. */
  private static final class Cuda {
    static final List<Device> DEVICES = new ArrayList<>();

    static {
      for (int i = 0; i < Gpus.count(); i++) {
        DEVICES.add(new Device(i, "cuda:" + i));
      }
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
    int count = Cuda.DEVICES.size();
    if (index < 0 || index >= count) {
      String found = count == 1 ? "the only GPU is cuda:0" : "the last GPU is cuda:" + (count - 1);
      throw new DeviceException(
          "cuda:" + index + " is unavailable: " + (count == 0 ? Gpus.missing() : found));
    }
    return Cuda.DEVICES.get(index);
  }

  /** {@return the fastest real device: the first GPU that can run kernels, else the CPU} */
  public static Device best() {
    for (Device gpu : Cuda.DEVICES) {
      if (NativeOps.cudaProblem(gpu.id).isEmpty()) {
        return gpu;
      }
    }
    return CPU;
  }

  /** {@return the CPU, the first virtual device, and each GPU} */
  public static List<Device> all() {
    List<Device> all = new ArrayList<>(List.of(CPU, VIRTUAL[0]));
    all.addAll(Cuda.DEVICES);
    return List.copyOf(all);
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
    return id < Abi.DeviceId.FIRST_VIRTUAL_ID
        ? cuda(id)
        : virtual(id - Abi.DeviceId.FIRST_VIRTUAL_ID);
  }

  /**
   * {@return -1 for the CPU, the ordinal for a GPU, and 100 plus the index for a virtual device}
   */
  public int id() {
    return id;
  }

  /** {@return whether it is a GPU} */
  public boolean isCuda() {
    return id >= 0 && id < Abi.DeviceId.FIRST_VIRTUAL_ID;
  }

  /** {@return a GPU's product name, or else what {@link #toString} gives} */
  public String name() {
    return isCuda() ? NativeOps.cudaName(id) : name;
  }

  /** {@return a GPU's compute capability as in {@code sm_90}, so 90 for 9.0; or else 0} */
  public int computeCapability() {
    return isCuda() ? NativeOps.cudaCapability(id) : 0;
  }

  /** {@return the bytes of a GPU's memory, or else of the machine's or the container's} */
  public long totalMemory() {
    return isCuda() ? NativeOps.cudaMemory(id) : NativeOps.totalRam();
  }

  /** {@return the memory that it can use: unpinned, pinned and its own} */
  public List<MemorySpace> memorySpaces() {
    return List.of(
        MemorySpace.unpinnedHost(), MemorySpace.pinnedHost(this), MemorySpace.device(this));
  }

  /**
   * Waits for its queued work. The CPU and virtual devices finish each op before it returns.
   *
   * @throws DeviceException if the GPU has failed
   */
  public void synchronize() {
    if (isCuda()) {
      NativeOps.cudaSynchronize(id);
    }
  }

  @Override
  public String toString() {
    return name;
  }
}

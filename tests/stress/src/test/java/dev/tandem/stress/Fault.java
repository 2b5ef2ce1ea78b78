package dev.tandem.stress;

import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.NativeMemoryException;
import dev.tandem.cuda.Driver;
import dev.tandem.memory.Block;
import dev.tandem.memory.ManagerContext;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemoryManager;
import dev.tandem.memory.MemorySpace;
import java.util.List;

/** Something that can be made to fail after it has worked a number of times. */
interface Fault {
  void arm(int successes);

  /** Returns whether it has struck. */
  boolean disarm();

  /** What the caller is to get. */
  Class<? extends Throwable> symptom();

  /** Allocations, on the host and on one device. Once one has failed so do all, as at a limit. */
  final class Allocations implements Fault, MemoryManager {
    private final List<MemorySpace> spaces;
    private int left;

    Allocations(Device device) {
      spaces = device.memorySpaces();
    }

    @Override
    public void arm(int successes) {
      left = successes;
      spaces.forEach(space -> Memory.setManager(space, this));
    }

    @Override
    public boolean disarm() {
      spaces.forEach(Memory::unsetManager);
      return left < 0;
    }

    @Override
    public Class<? extends Throwable> symptom() {
      return NativeMemoryException.class;
    }

    @Override
    public Block alloc(ManagerContext context, long bytes, boolean userLock) {
      if (--left < 0) {
        throw new NativeMemoryException("an injected fault");
      }
      return context.nativeAlloc(bytes);
    }
  }

  /** Copies to, from and between the GPUs of the mock. A virtual device's cannot fail. */
  final class Copies implements Fault {
    @Override
    public void arm(int successes) {
      Driver.refuseCopyAfter(successes);
    }

    @Override
    public boolean disarm() {
      return Driver.refuseCopyAfter(-1) < 0;
    }

    @Override
    public Class<? extends Throwable> symptom() {
      return DeviceException.class;
    }
  }
}

package dev.tandem.stress;

import dev.tandem.Device;
import dev.tandem.PrintOptions;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.memory.Memory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** What the threads of a random program share: objects, files and the process's settings. */
final class World {
  /** The methods that {@link #restoreSettings} undoes. */
  static final Set<String> UPSETTING =
      Set.of(
          "setLimit",
          "setPrintOptions",
          "setStepSize",
          "setPressureThreshold",
          "setTracing",
          "setVerbose",
          "setThreads");

  /** Low, so that a wild size is refused and not filled. */
  private static final long LIMIT = 32 << 20;

  private static final int MOST_LOCKED = 4;

  final List<Device> devices;

  /** The only folder whose paths a program gets. */
  final Path files;

  private final Map<Object, AtomicReferenceArray<Object>> shelves = new ConcurrentHashMap<>();
  private final Queue<Tensor> locked = new ConcurrentLinkedQueue<>();
  private final long limit = Memory.limit();
  private final long stepSize = Memory.stepSize();
  private final double threshold = Memory.pressureThreshold();

  /** A device is listed as often as it is to be used. */
  World(List<Device> devices, Folder folder) throws IOException {
    this.devices = devices;
    this.files = Files.createDirectory(folder.file("files"));
  }

  /** Something of that kind that some thread made, or null. */
  Object take(Object kind, Dice dice) {
    AtomicReferenceArray<Object> shelf = shelf(kind);
    return shelf.get(dice.below(shelf.length()));
  }

  /** Returns what it pushed off the shelf, or null. */
  Object put(Object kind, Object value, Dice dice) {
    AtomicReferenceArray<Object> shelf = shelf(kind);
    return shelf.getAndSet(dice.below(shelf.length()), value);
  }

  /** Short shelves, so that threads often meet on one object. */
  private AtomicReferenceArray<Object> shelf(Object kind) {
    AtomicReferenceArray<Object> shelf = shelves.get(kind);
    return shelf != null
        ? shelf
        : shelves.computeIfAbsent(
            kind, key -> new AtomicReferenceArray<>(key == Tensor.class ? 64 : 4));
  }

  /** Nothing but an unlock ends a lock. */
  void unlockLater(Tensor tensor) {
    locked.add(tensor);
    unlockAllBut(MOST_LOCKED);
  }

  private void unlockAllBut(int most) {
    while (locked.size() > most) {
      Tensor oldest = locked.poll();
      if (oldest != null) {
        Memory.unlock(oldest);
      }
    }
  }

  /** Undoes the settings under which little works, or works fast. */
  void restoreSettings() {
    devices.stream().distinct().forEach(device -> Memory.setLimit(device, LIMIT));
    Memory.setStepSize(stepSize);
    Memory.setPressureThreshold(threshold);
    Memory.setTracing(false);
    Tandem.setVerbose(false);
    Tandem.setPrintOptions(PrintOptions.defaults());
    Tandem.setThreads(2);
  }

  /** Lets go of everything, and closes nothing. */
  void end() {
    restoreSettings();
    Memory.setLimit(limit);
    shelves.clear();
    unlockAllBut(0);
    devices.stream().map(Device::memorySpaces).flatMap(List::stream).forEach(Memory::unsetManager);
  }
}

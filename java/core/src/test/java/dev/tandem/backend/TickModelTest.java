package dev.tandem.backend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Lease;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import dev.tandem.testing.Counted;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Random uses of one buffer, against a model that knows the values and which sides are current. */
class TickModelTest extends Counted {
  private static final List<Device> SIDES = List.of(Device.cpu(), Device.virtual(0));

  private final boolean[] current = {true, false};

  /** To the device and to the host. */
  private final long[] expectedCopies = new long[2];

  private int[] values = new int[4];

  static IntStream seeds() {
    return IntStream.range(0, 40);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void valuesAndCopiesMatchTheModel(int seed) {
    Random random = new Random(seed);
    current[1] = random.nextBoolean();
    InteropDataBuffer buffer = InteropDataBuffer.allocate(values.length, DType.INT32, current[1]);
    for (int step = 0; step < 200; step++) {
      try (Scope scope = Scope.open()) {
        step(buffer, random);
      }
      assertThat(copies())
          .as("step %d", step)
          .containsExactly(expectedCopies[0], expectedCopies[1]);
      assertThat(buffer.locality().code()).isEqualTo((current[1] ? 1 : 0) - (current[0] ? 1 : 0));
    }
  }

  private void step(InteropDataBuffer buffer, Random random) {
    int side = random.nextInt(2);
    boolean whole = random.nextInt(3) == 0;
    int from = whole ? 0 : random.nextInt(values.length);
    int to = whole ? values.length : from + 1 + random.nextInt(values.length - from);
    Tensor view = buffer.view(from, to - from).asTensor().to(SIDES.get(side));
    int number = random.nextInt(100);
    switch (random.nextInt(7)) {
      case 0 -> {
        view.assign(number);
        Arrays.fill(values, from, to, number);
        write(side, to - from == values.length);
      }
      case 1 -> {
        view.addi(number);
        IntStream.range(from, to).forEach(i -> values[i] += number);
        write(side, false);
      }
      case 2 -> {
        assertThat(view.dup().toIntArray()).isEqualTo(Arrays.copyOfRange(values, from, to));
        read(side);
        // Reading the copy brings that home too.
        expectedCopies[1] += side;
      }
      case 3 -> {
        view.setLong(0, number);
        values[from] = number;
        write(0, false);
      }
      case 4 -> {
        buffer.expand(values.length + 1L);
        values = Arrays.copyOf(values, values.length + 1);
      }
      case 5 -> {
        (side == 0 ? (Runnable) buffer::syncToPrimary : (Runnable) buffer::syncToSpecial).run();
        read(side);
      }
      default -> {
        // A ByteBuffer would take the buffer off its ticks until a collection.
        try (Lease lease = view.leaseWritable()) {
          Memory.adopt(MemorySpace.unpinnedHost(), lease.address(), () -> {}, DType.INT32, 1)
              .setLong(0, number);
        }
        values[from] = number;
        write(0, false);
      }
    }
  }

  private void read(int side) {
    expectedCopies[1 - side] += current[side] ? 0 : 1;
    current[side] = true;
  }

  private void write(int side, boolean covers) {
    current[side] |= covers;
    read(side);
    current[1 - side] = false;
  }
}

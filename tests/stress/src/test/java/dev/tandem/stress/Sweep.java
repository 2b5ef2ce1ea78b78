package dev.tandem.stress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.backend.InteropDataBuffer;
import java.util.ArrayList;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Fails the first step of a call, then the second, and so on until the call needs no more. */
final class Sweep {
  private final Fault fault;
  private final Dice dice = new Dice(0);
  private final List<String> wrong = new ArrayList<>();
  private int failures;

  Sweep(Fault fault) {
    this.fault = fault;
  }

  /** Returns what the call threw in the end, without a fault, or null. */
  Throwable over(String name, List<Tensor> inputs, ThrowingCallable call) {
    List<double[]> values = inputs.stream().map(Sweep::valuesOf).toList();
    List<Boolean> onDevice = inputs.stream().map(input -> dice.oneIn(2)).toList();
    for (int successes = 0; ; successes++) {
      try (Scope scope = Scope.open()) {
        for (int i = 0; i < inputs.size(); i++) {
          strand(inputs.get(i), onDevice.get(i));
        }
        long buffers = Counters.now().buffers();
        fault.arm(successes);
        Throwable thrown = catchThrowable(call);
        if (!fault.disarm()) {
          return thrown;
        }
        failures++;
        try {
          assertThat(thrown).as("what it threw").isInstanceOf(fault.symptom());
          // Still in the scope, which would hide a temporary that was left open.
          assertThat(Counters.now().buffers()).as("live buffers").isLessThanOrEqualTo(buffers);
          for (int i = 0; i < inputs.size(); i++) {
            assertThat(valuesOf(inputs.get(i))).as("input %d", i).isEqualTo(values.get(i));
          }
        } catch (AssertionError e) {
          wrong.add(name + ", failing after " + successes + ": " + e.getMessage());
          return null;
        }
      }
    }
  }

  private static double[] valuesOf(Tensor tensor) {
    try (Scope scope = Scope.open()) {
      return (tensor.dtype().isComplex() ? tensor.viewAsReal() : tensor).toDoubleArray();
    }
  }

  /** Leaves one side current, so that the call has copies to make. */
  private static void strand(Tensor tensor, boolean onDevice) {
    if (tensor.device() != Device.cpu() && !tensor.isReadOnly()) {
      InteropDataBuffer buffer = tensor.buffer();
      if (onDevice) {
        buffer.syncToSpecial();
        buffer.tickDeviceWrite();
      } else {
        buffer.syncToPrimary();
        buffer.tickHostWrite();
      }
    }
  }

  /** Fails unless faults struck, and each was met as it should be. Returns how many did. */
  int conclude() {
    assertThat(wrong).isEmpty();
    assertThat(failures).isPositive();
    return failures;
  }
}

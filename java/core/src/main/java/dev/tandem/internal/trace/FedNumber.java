package dev.tandem.internal.trace;

/** An integer operand that an {@link Action} gives anew in each replay. */
@SuppressWarnings("serial") // It never leaves a trace.
final class FedNumber extends Number {
  final Slot slot;
  private final long value;

  FedNumber(Slot slot, long value) {
    this.slot = slot;
    this.value = value;
  }

  @Override
  public long longValue() {
    return value;
  }

  @Override
  public int intValue() {
    return (int) value;
  }

  @Override
  public float floatValue() {
    return (float) value;
  }

  @Override
  public double doubleValue() {
    return (double) value;
  }
}

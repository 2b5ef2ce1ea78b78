package dev.tandem.internal.io;

import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.lifetime.Owner;

/**
 * Takes what a native reader makes. It is made beforehand, so that nothing is allocated, not even a
 * {@code Long}, until the handle has an owner: a full heap would lose the handle.
 */
final class Arrival {
  /** For the reader to fill. */
  final long[] facts = Facts.blank();

  private long handle;

  Arrival receive(long made) {
    handle = made;
    return this;
  }

  long handle() {
    return handle;
  }

  /** The first owner of the buffer that was received. */
  Tensor tensor() {
    Owner owner = Owner.of(handle);
    return Internals.tensor(owner, Facts.parse(facts).layout(), Device.cpu(), false);
  }
}

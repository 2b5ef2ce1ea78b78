package dev.tandem.internal.lifetime;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.function.Consumer;

/** The owners that a scope gets from threads that do not have it, until it closes. */
final class Inbox {
  /** Stands in where a scope closes without having had one. */
  static final Inbox CLOSED = new Inbox(1);

  static {
    CLOSED.close(owner -> {});
  }

  /** For a scope that many threads use at once. */
  static final int STRIPES = Math.min(Runtime.getRuntime().availableProcessors(), 16);

  private final Stripe[] stripes;

  /** More stripes let more threads add at once. */
  Inbox(int stripeCount) {
    stripes = new Stripe[stripeCount];
    Arrays.setAll(stripes, i -> new Stripe());
  }

  /** Makes {@code home} the owner's scope, unless this is closed. Returns whether it did. */
  boolean add(Owner owner, Region home) {
    return stripes[(int) (Thread.currentThread().getId() % stripes.length)].add(owner, home);
  }

  /** Hands every owner to {@code taker}. If that throws, another call goes on from there. */
  void close(Consumer<Owner> taker) {
    for (Stripe stripe : stripes) {
      stripe.close(taker);
    }
  }

  private static final class Stripe {
    private static final int LEAST_ROOM = 16;

    private final ArrayList<Owner> owners = new ArrayList<>();
    private int room = LEAST_ROOM;
    private boolean closed;

    synchronized boolean add(Owner owner, Region home) {
      if (closed) {
        return false;
      }
      if (owners.size() >= room) {
        owners.removeIf(listed -> !home.owns(listed));
        room = Math.max(2 * owners.size(), LEAST_ROOM);
      }
      owners.add(owner);
      owner.region = home;
      return true;
    }

    synchronized void close(Consumer<Owner> taker) {
      closed = true;
      for (int last = owners.size() - 1; last >= 0; last--) {
        taker.accept(owners.get(last));
        owners.remove(last);
      }
    }
  }
}

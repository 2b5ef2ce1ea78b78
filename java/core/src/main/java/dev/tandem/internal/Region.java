package dev.tandem.internal;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The inside of a scope. Only the thread that has its {@link Chain} touches its list, and in an
 * order that loses no owner if the stack overflows at any call.
 */
public final class Region {
  final @Nullable Region parent;
  final Chain chain;

  /** The native handle of the budget and thread cap in force, or 0. */
  final long policy;

  final int threads;

  private final @Nullable Owner ownPolicy;
  private Owner[] owners = new Owner[8];
  private int size;
  volatile boolean closed;

  /** {@code budget} and {@code threads} narrow what {@code parent} allows. */
  Region(Chain chain, @Nullable Region parent, @Nullable Owner budget, int threads) {
    this.chain = chain;
    this.parent = parent;
    int cap = parent == null ? threads : Math.min(threads, parent.threads);
    this.threads = cap;
    long inherited = policyOf(parent);
    if (budget != null) {
      ownPolicy = Owner.unscoped(budget.call("Budget", own -> NativeOps.policyCreate(own, cap)));
    } else if (threads != Integer.MAX_VALUE) {
      ownPolicy = Owner.unscoped(NativeOps.policyCreate(inherited, cap));
    } else {
      ownPolicy = null;
    }
    policy = ownPolicy == null ? inherited : ownPolicy.identity();
  }

  static long policyOf(@Nullable Region region) {
    return region == null ? 0 : region.policy;
  }

  public boolean isClosed() {
    return closed;
  }

  /** Closes the scopes still open inside this one, and then this one. */
  public void close() {
    if (!closed) {
      try {
        chain.closeThrough(this);
      } catch (StackOverflowError e) {
        chain.overdue = this;
        throw e;
      }
    }
  }

  void add(Owner owner) {
    if (size > 0 && owners[size - 1].isClosed()) {
      size--;
    } else if (size == owners.length) {
      makeRoom();
    }
    place(owner, size);
    size++;
  }

  private void place(Owner owner, int position) {
    owners[position] = owner;
    owner.position = position;
  }

  /** Lets go of an owner that has moved out. For another thread's call, that happens later. */
  void handOver(Owner owner) {
    int position = owner.position;
    if (chain.isHeld() && position < size && owners[position] == owner && !stays(owner)) {
      if (position < size - 1) {
        place(owners[size - 1], position);
      }
      size--;
      Arrays.fill(owners, size, size + 1, null);
    }
  }

  /** Forgetting here and not on each close lets any thread close an owner without a lock. */
  private void makeRoom() {
    int kept = 0;
    for (int i = 0; i < size; i++) {
      if (stays(owners[i])) {
        place(owners[i], kept++);
      }
    }
    size = kept;
    Arrays.fill(owners, kept, owners.length, null);
    if (kept > owners.length / 2) {
      owners = Arrays.copyOf(owners, 2 * owners.length);
    }
  }

  /** Whether the owner is open and still this scope's. If it has moved out, hands it over. */
  private boolean stays(Owner owner) {
    Region home = owner.isClosed() ? null : owner.region;
    if (home == null || home == this) {
      return home == this;
    } else if (liesIn(home)) {
      home.add(owner);
      return false;
    }
    // Another thread's keep chose a scope that the owner has left since. It may be closed by now.
    owner.region = this;
    return true;
  }

  private boolean liesIn(Region outer) {
    Region around = parent;
    while (around != null && around != outer) {
      around = around.parent;
    }
    return around != null;
  }

  boolean listsOwners() {
    return size > 0 || (parent != null && parent.listsOwners());
  }

  /** Closes every owner, or leaves them to the garbage collector. Returns a callback's failure. */
  @Nullable Throwable empty(boolean close) {
    Throwable failure = null;
    while (size > 0) {
      Owner owner = owners[--size];
      try {
        if (stays(owner)) {
          if (close) {
            owner.close();
          } else {
            owner.moveTo(null);
          }
        }
      } catch (VirtualMachineError e) {
        // The others would fail too. They stay listed, for the scope around to close.
        owners[size++] = owner;
        throw e;
      } catch (RuntimeException | Error e) {
        failure = failure == null ? e : failure;
      }
    }
    owners = new Owner[1];
    if (ownPolicy != null) {
      ownPolicy.close();
    }
    return failure;
  }
}

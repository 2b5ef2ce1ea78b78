package dev.tandem.internal.lifetime;

import dev.tandem.internal.NativeOps;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * The inside of a scope. Only the thread that has its {@link Chain} touches its list, and in an
 * order that loses no owner if the stack overflows at any call. Other threads add to its {@link
 * Inbox}.
 */
public final class Region {
  private static final AtomicReferenceFieldUpdater<Region, Inbox> INBOX =
      AtomicReferenceFieldUpdater.newUpdater(Region.class, Inbox.class, "inbox");

  /** The scope before it in its chain. */
  final @Nullable Region parent;

  /** The scope around it. For the first of a chain, that is none or one of another chain. */
  final @Nullable Region outer;

  final Chain chain;

  /** The native handle of the budget and thread cap in force, or 0. */
  final long policy;

  final int threads;
  final @Nullable Object device;
  final @Nullable Deadline deadline;

  private final @Nullable Owner ownPolicy;
  private Owner[] owners = new Owner[8];
  private int size;
  private volatile @Nullable Inbox inbox;
  volatile boolean closed;

  /** Whether threads may use it without having its chain, and so all at once. */
  private final boolean shared;

  Region(Chain chain, @Nullable Region outer, Settings settings, boolean shared) {
    Owner budget = settings.budget();
    int threads = settings.threads();
    this.chain = chain;
    this.shared = shared;
    device = settings.device() == null && outer != null ? outer.device : settings.device();
    deadline = Deadline.earlier(deadlineOf(outer), settings.timeAllowed());
    this.outer = outer;
    parent = outer != null && outer.chain == chain ? outer : null;
    int cap = outer == null ? threads : Math.min(threads, outer.threads);
    this.threads = cap;
    long inherited = policyOf(outer);
    if (budget != null) {
      ownPolicy = Owner.unscoped(budget.call("Budget", own -> NativeOps.policyCreate(own, cap)));
    } else if (threads != Integer.MAX_VALUE || (inherited != 0 && parent == null)) {
      // A scope of another chain may close first, and its handle with it.
      ownPolicy = Owner.unscoped(NativeOps.policyCreate(inherited, cap));
    } else {
      ownPolicy = null;
    }
    policy = ownPolicy == null ? inherited : ownPolicy.identity();
  }

  public static long policyOf(@Nullable Region region) {
    return region == null ? 0 : region.policy;
  }

  public static @Nullable Deadline deadlineOf(@Nullable Region region) {
    return region == null ? null : region.deadline;
  }

  public boolean isClosed() {
    return closed;
  }

  /** Closes the scopes still open inside this one, and then this one. */
  public void close() {
    if (!closed) {
      try {
        chain.closeThrough(this);
      } catch (StackOverflowError | OutOfMemoryError e) {
        chain.overdue = this;
        throw e;
      }
    }
  }

  /** Prepares a shared scope for threads that do not have its chain. */
  void expectGuests() {
    INBOX.compareAndSet(this, null, new Inbox(Inbox.STRIPES));
    // They may all leave without a close, so it counts as left with owners.
    if (chain.tryAcquire()) {
      chain.release();
    }
  }

  /** Takes a new owner, as the thread's innermost scope. Returns false if it has just closed. */
  boolean add(Owner owner) {
    if (shared && !chain.isHeld()) {
      return post(owner);
    }
    append(owner);
    return true;
  }

  /** Takes an owner over from another scope, on any thread. Returns false if it has closed. */
  boolean takeOver(Owner owner) {
    if (closed || !chain.isHeld()) {
      return post(owner);
    }
    append(owner);
    owner.region = this;
    return true;
  }

  private boolean post(Owner owner) {
    Inbox open = inbox;
    if (open == null) {
      INBOX.compareAndSet(this, null, new Inbox(1));
      return post(owner);
    }
    return open.add(owner, this);
  }

  private void append(Owner owner) {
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
  void forget(Owner owner, int position) {
    if (chain.isHeld() && position < size && owners[position] == owner) {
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
      if (owns(owners[i])) {
        place(owners[i], kept++);
      }
    }
    size = kept;
    Arrays.fill(owners, kept, owners.length, null);
    if (kept > owners.length / 2) {
      owners = Arrays.copyOf(owners, 2 * owners.length);
    }
  }

  /** Whether the owner is open and still this scope's. */
  boolean owns(Owner owner) {
    return !owner.isClosed() && owner.region == this;
  }

  /** Whether it is {@code other}, or lies inside that. */
  boolean liesIn(Region other) {
    Region around = this;
    while (around != null && around != other) {
      around = around.outer;
    }
    return around != null;
  }

  boolean listsOwners() {
    return size > 0 || inbox != null || (parent != null && parent.listsOwners());
  }

  /** Closes every owner, or leaves them to the garbage collector. Returns a callback's failure. */
  @Nullable Throwable empty(boolean close) {
    Inbox posted = INBOX.compareAndSet(this, null, Inbox.CLOSED) ? null : inbox;
    if (posted != null) {
      posted.close(this::append);
    }
    Throwable failure = null;
    while (size > 0) {
      Owner owner = owners[--size];
      try {
        if (owns(owner)) {
          if (close) {
            owner.closeWithScope();
          } else {
            owner.leaveScopes();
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

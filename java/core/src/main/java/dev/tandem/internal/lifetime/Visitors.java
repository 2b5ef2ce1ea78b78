package dev.tandem.internal.lifetime;

import dev.tandem.internal.Events;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The threads that are in a scope from {@link Scopes#create}, and the tasks that wait to get in. A
 * close takes effect when the last of them has left.
 *
 * <p>The first thread takes the scope's own chain, and adds owners without a lock. Any other is a
 * guest, with another chain for the scopes that it opens. No caller can tell which it is.
 */
public final class Visitors {
  private final Region region;
  private final Object scope;
  private final Set<Visit> visits = new LinkedHashSet<>();

  /** They are used again, because each is watched for as long as the scope is reachable. */
  private final List<Chain> guestChains = new ArrayList<>();

  /** Those that were left with scopes open come last. */
  private final Deque<Chain> idleChains = new ArrayDeque<>(0);

  /** The chains that a binding left with scopes open, in that order, and the thread that did. */
  private final Map<Chain, Thread> leftOpen = new LinkedHashMap<>();

  private volatile boolean closing;
  private volatile boolean freeing;

  /** {@code scope} is what {@code region} was created for. */
  public Visitors(Region region, Object scope) {
    this.region = region;
    this.scope = scope;
    region.chain.isForVisits = true;
  }

  /** One thread's stay. It holds up a close from the moment that it is admitted. */
  final class Visit {
    /** Null until it begins. */
    private @Nullable Thread thread;

    private @Nullable Chain chain;

    /**
     * Whether scopes that it leaves open go to a later visit. A task's or a nested one's do not.
     */
    private boolean handsOn;

    /** Enters as a guest, and so past any scope that is open inside. Null if it was withdrawn. */
    Scopes.@Nullable Entry begin() {
      synchronized (Visitors.this) {
        return thread == null && visits.contains(this) ? beginOn(takeGuestChain()) : null;
      }
    }

    private Scopes.Entry beginOn(Chain taken) {
      thread = Thread.currentThread();
      chain = taken;
      return Scopes.enter(this, taken, region, scope);
    }

    /** Ends it unless it has begun. */
    void withdraw() {
      synchronized (Visitors.this) {
        if (thread != null) {
          return;
        }
        visits.remove(this);
      }
      freeIfLast();
    }

    /** Gives up the chain, on its thread. */
    void end() {
      synchronized (Visitors.this) {
        visits.remove(this);
        Chain left = Objects.requireNonNull(chain);
        left.release();
        if (handsOn && hasInnerScopes(left)) {
          leftOpen.put(left, Thread.currentThread());
        } else {
          retire(left);
        }
      }
      freeIfLast();
    }

    private boolean holdsUp(@Nullable Thread closer) {
      return thread == null || (thread != closer && thread.isAlive());
    }
  }

  /** Null if the scope is closed. */
  synchronized @Nullable Visit admit() {
    if (closing) {
      return null;
    }
    Visit visit = new Visit();
    visits.add(visit);
    return visit;
  }

  public synchronized Scopes.Entry enter() {
    boolean isAlone = isEmptyBut(null);
    Visit visit = admit();
    if (visit == null) {
      throw Scopes.closedToEntry();
    }
    // If what follows fails, this thread can still close the scope.
    visit.thread = Thread.currentThread();
    if (Scopes.isVisiting(scope)) {
      return visit.beginOn(takeGuestChain());
    }
    visit.handsOn = true;
    Chain chain = takeLeftOpen(isAlone);
    if (chain == null) {
      chain = takeOwnChain(isAlone) ? region.chain : takeGuestChain();
    }
    return visit.beginOn(chain);
  }

  /** The last chain that this thread left with scopes open, or if it is alone, that any did. */
  private @Nullable Chain takeLeftOpen(boolean isAlone) {
    Chain own = null;
    Chain last = null;
    for (Iterator<Map.Entry<Chain, Thread>> all = leftOpen.entrySet().iterator(); all.hasNext(); ) {
      Map.Entry<Chain, Thread> left = all.next();
      Chain chain = left.getKey();
      if (hasInnerScopes(chain)) {
        last = chain;
        own = left.getValue() == Thread.currentThread() ? chain : own;
      } else {
        all.remove();
        retire(chain);
      }
    }
    Chain chain = own == null && isAlone ? last : own;
    if (chain == null || !chain.tryAcquire()) {
      return null;
    }
    leftOpen.remove(chain);
    return chain;
  }

  /** A thread can end with scopes open in it, which only one that is alone takes over. */
  private boolean takeOwnChain(boolean isAlone) {
    return (isAlone || !hasInnerScopes(region.chain)) && region.chain.tryAcquire();
  }

  private boolean hasInnerScopes(Chain chain) {
    Region innermost = chain.innermost;
    return innermost != null && innermost != region;
  }

  private void retire(Chain chain) {
    if (chain == region.chain) {
      return;
    } else if (chain.innermost == null) {
      idleChains.addFirst(chain);
    } else {
      idleChains.addLast(chain);
    }
  }

  /** Whether no task is in the scope, and no live thread other than {@code thread}. */
  private boolean isEmptyBut(@Nullable Thread thread) {
    for (Visit visit : visits) {
      if (visit.holdsUp(thread)) {
        return false;
      }
    }
    return true;
  }

  private Chain takeGuestChain() {
    Chain chain = idleChains.pollFirst();
    if (chain != null) {
      if (chain.innermost == null && chain.tryAcquire()) {
        return chain;
      }
      idleChains.addLast(chain);
    } else if (guestChains.isEmpty()) {
      region.expectGuests();
    }
    chain = Scopes.watchedChain(scope);
    chain.isForVisits = true;
    guestChains.add(chain);
    chain.acquire();
    return chain;
  }

  public boolean isClosed() {
    return closing;
  }

  /** Admits nobody from now on, and frees the scope's owners unless others are still in it. */
  public void close() {
    synchronized (this) {
      closing = true;
    }
    freeUnlessInUse(Thread.currentThread());
  }

  private void freeIfLast() {
    try {
      if (closing) {
        freeUnlessInUse(null);
      }
    } catch (RuntimeException | AssertionError e) {
      Events.warn("A callback failed while the last thread left a closed scope", e);
    }
  }

  /** It holds no lock while it frees, since that can run a user's callbacks. */
  private void freeUnlessInUse(@Nullable Thread closer) {
    synchronized (this) {
      if (freeing || region.closed || !isEmptyBut(closer)) {
        return;
      }
      freeing = true;
    }
    try {
      closeGuestChains();
    } finally {
      try {
        region.close();
      } finally {
        freeing = false;
      }
    }
  }

  private void closeGuestChains() {
    RuntimeException failure = null;
    for (Chain chain : guestChains) {
      try {
        chain.closeThrough(region);
      } catch (RuntimeException e) {
        failure = failure == null ? e : failure;
      }
    }
    if (failure != null) {
      throw failure;
    }
  }
}

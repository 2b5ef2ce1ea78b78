package dev.tandem.internal.lifetime;

import dev.tandem.internal.Events;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The threads that are in a scope from {@link Scopes#create}, and the tasks that wait to get in. A
 * close takes effect when the last of them has left.
 *
 * <p>A thread that comes alone takes the scope's own chain, and adds owners without a lock. Any
 * other is a guest, with another chain for the scopes that it opens.
 */
public final class Visitors {
  private final Region region;
  private final Object scope;
  private final Set<Visit> visits = new LinkedHashSet<>();

  /** They are used again, because each is watched for as long as the scope is reachable. */
  private final List<Chain> guestChains = new ArrayList<>();

  /** Those that were left with scopes open come last. */
  private final Deque<Chain> idleChains = new ArrayDeque<>(0);

  private volatile boolean closing;
  private volatile boolean freeing;

  /** {@code scope} is what {@code region} was created for. */
  public Visitors(Region region, Object scope) {
    this.region = region;
    this.scope = scope;
  }

  /** One thread's stay. It holds up a close from the moment that it is admitted. */
  final class Visit {
    /** Null until it begins. */
    private @Nullable Thread thread;

    private @Nullable Chain guestChain;

    /** Enters as a guest, and so past any scope that is open inside. Null if it was withdrawn. */
    Scopes.@Nullable Entry begin() {
      synchronized (Visitors.this) {
        return thread == null && visits.contains(this) ? beginAsGuest() : null;
      }
    }

    private Scopes.Entry beginAsGuest() {
      thread = Thread.currentThread();
      Chain chain = takeGuestChain();
      guestChain = chain;
      return Scopes.enter(this, chain, true, region, scope);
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

    /** Its thread has given up the chain. */
    void end() {
      synchronized (Visitors.this) {
        visits.remove(this);
        if (guestChain != null && guestChain.innermost == null) {
          idleChains.addFirst(guestChain);
        } else if (guestChain != null) {
          idleChains.addLast(guestChain);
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
    Visit visit = admit();
    if (visit == null) {
      throw Scopes.closedToEntry();
    }
    visit.thread = Thread.currentThread();
    boolean isBack = region.chain.isHeld();
    return isBack || region.chain.tryAcquire()
        ? Scopes.enter(visit, region.chain, !isBack, region, scope)
        : visit.beginAsGuest();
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
      if (freeing || region.closed) {
        return;
      }
      for (Visit visit : visits) {
        if (visit.holdsUp(closer)) {
          return;
        }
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

package dev.tandem.internal.trace;

import dev.tandem.ClosedException;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.call.Recorder;
import dev.tandem.internal.lifetime.Owner;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A function and its latest traces. Each call is replayed, traced, or just run.
 *
 * <p>Tracing is paid for by replays, so that a function whose signature or guards change on every
 * call costs about what it did uncompiled. Threads race on that account, which needs no precision.
 */
public final class Traces {
  private static final int MOST_TRACES = 32;

  /** In calls that found no trace, each of which earns one. A replay earns a whole trace. */
  private static final int PRICE = 64;

  private static final int MOST_CREDIT = 4 * PRICE;

  private final Function<List<Tensor>, List<Tensor>> function;

  /** Null once closed. A change replaces the array. */
  private volatile Replay @Nullable [] kept = {};

  private int credit = MOST_CREDIT;

  /** The hashes of the latest signatures that could not pay for a trace. */
  private final int[] missed = new int[8];

  private int misses;

  /** How many traces were kept, which also serves as a clock. */
  private int traced;

  /** Why the latest trace was not kept, if it was not. */
  private volatile @Nullable String obstacle;

  public Traces(Function<List<Tensor>, List<Tensor>> function) {
    this.function = function;
  }

  /** Gives new owners. */
  public Tensor[] apply(Tensor[] arguments) {
    Replay[] all = open("apply");
    Recorder recorder = Recorder.current();
    // A trace or a tape around this call must see the function's ops.
    boolean isWatched = Trace.current() != null;
    for (Tensor argument : arguments) {
      Owner owner = Internals.owner(Objects.requireNonNull(argument, "apply: an argument is null"));
      owner.checkOpen("apply");
      isWatched |= recorder != null && recorder.isTracking(owner);
    }
    if (isWatched) {
      return run(arguments, new Tensor[arguments.length], null);
    }
    Key key = new Key(arguments);
    boolean isKnown = false;
    for (Replay replay : all) {
      boolean hasKey = replay.key.isSameAs(key);
      isKnown |= hasKey;
      if (hasKey && replay.holdsFor(arguments)) {
        if (recorder != null && replay.isTrackedBy(recorder)) {
          return run(arguments, new Tensor[arguments.length], null);
        } else if (replay.retain()) {
          return replay(replay, arguments);
        }
      }
    }
    return paysToTrace(key, isKnown)
        ? trace(key, arguments)
        : run(arguments, new Tensor[arguments.length], null);
  }

  private Tensor[] replay(Replay replay, Tensor[] arguments) {
    try {
      // Threads that only read these share their cache lines.
      if (credit < MOST_CREDIT) {
        credit = Math.min(credit + PRICE, MOST_CREDIT);
      }
      if (replay.lastUse != traced) {
        replay.lastUse = traced;
      }
      return replay.run(arguments);
    } finally {
      replay.release();
    }
  }

  /** A new signature that comes again soon is likely to stay, and is traced without credit. */
  private boolean paysToTrace(Key key, boolean isKnown) {
    boolean recurs = false;
    for (int hash : missed) {
      recurs |= hash == key.hash;
    }
    if (credit >= PRICE || (recurs && !isKnown && obstacle == null)) {
      return true;
    }
    missed[Math.floorMod(misses++, missed.length)] = key.hash;
    credit++;
    return false;
  }

  private Tensor[] trace(Key key, Tensor[] arguments) {
    Trace trace = new Trace();
    Tensor[] given = new Tensor[arguments.length];
    boolean isKept = false;
    try {
      Tensor[] results = run(arguments, given, trace);
      String found = trace.obstacle();
      obstacle = found;
      credit = Math.max(credit - PRICE, 0);
      isKept = found == null && keep(new Replay(key, trace, given));
      return results;
    } finally {
      if (!isKept) {
        trace.storages.constants.forEach(Owner::close);
      }
    }
  }

  /** Calls the function in a scope of its own, on new owners that it leaves in {@code given}. */
  private Tensor[] run(Tensor[] arguments, Tensor[] given, @Nullable Trace trace) {
    try (Scope scope = Scope.open()) {
      for (int i = 0; i < given.length; i++) {
        given[i] = Internals.share("apply", arguments[i]);
      }
      Tensor[] results = trace == null ? call(given) : trace.record(this, given);
      for (int i = 0; i < results.length; i++) {
        results[i] = Internals.share("apply", results[i]);
      }
      // Nothing leaves the scope before everything is made.
      for (Tensor result : results) {
        result.keep();
      }
      return results;
    }
  }

  Tensor[] call(Tensor[] arguments) {
    List<Tensor> returned = function.apply(List.of(arguments));
    Tensor[] results =
        Objects.requireNonNull(returned, "apply: the function gave null").toArray(new Tensor[0]);
    for (Tensor result : results) {
      Internals.owner(Objects.requireNonNull(result, "apply: the function gave null"))
          .checkOpen("apply");
    }
    return results;
  }

  /** Returns false if it has been closed meanwhile. */
  private synchronized boolean keep(Replay replay) {
    Replay[] all = kept;
    if (all == null) {
      return false;
    }
    List<Replay> next = new ArrayList<>();
    List<Replay> dropped = new ArrayList<>();
    Replay oldest = null;
    for (Replay other : all) {
      (other.isDead() ? dropped : next).add(other);
      oldest = oldest == null || other.lastUse - oldest.lastUse < 0 ? other : oldest;
    }
    if (next.size() == MOST_TRACES) {
      next.remove(oldest);
      dropped.add(oldest);
    }
    replay.lastUse = ++traced;
    next.add(replay);
    kept = next.toArray(new Replay[0]);
    for (Replay other : dropped) {
      other.release();
    }
    return true;
  }

  public String explain() {
    Replay[] all = open("explain");
    StringBuilder text =
        new StringBuilder("traces: %d made, %d kept\n".formatted(traced, all.length));
    String found = obstacle;
    if (found != null) {
      text.append("the latest was dropped, since the function ").append(found).append('\n');
    }
    for (Replay replay : all) {
      if (replay.retain()) {
        try {
          text.append(replay.explain());
        } finally {
          replay.release();
        }
      }
    }
    return text.toString();
  }

  public synchronized void close() {
    Replay[] all = kept;
    kept = null;
    if (all != null) {
      Arrays.asList(all).forEach(Replay::release);
    }
  }

  private Replay[] open(String use) {
    Replay[] all = kept;
    if (all == null) {
      throw new ClosedException(use + ": the compiled function is closed");
    }
    return all;
  }
}

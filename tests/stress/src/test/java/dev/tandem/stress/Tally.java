package dev.tandem.stress;

import dev.tandem.DeadlineException;
import dev.tandem.DeviceException;
import dev.tandem.NativeMemoryException;
import dev.tandem.Tensor;
import dev.tandem.stress.Arguments.Given;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** How the calls of a random program ended, and which of them ended as none may. */
final class Tally {
  private static final List<Class<?>> REFUSALS =
      List.of(
          IllegalArgumentException.class,
          IllegalStateException.class,
          UnsupportedOperationException.class,
          ArithmeticException.class,
          NoSuchElementException.class,
          NativeMemoryException.class,
          DeadlineException.class,
          DeviceException.class,
          IOException.class,
          UncheckedIOException.class);

  final LongAdder returns = new LongAdder();
  final LongAdder refusals = new LongAdder();
  final Set<Member> returned = ConcurrentHashMap.newKeySet();

  /** The first fault at each place. */
  private final Map<String, AssertionError> faults = new ConcurrentHashMap<>();

  void returned(Member member) {
    returns.increment();
    if (!returned.contains(member)) {
      returned.add(member);
    }
  }

  void threw(Member member, Given given, Throwable thrown) {
    refusals.increment();
    if (!isRefusal(thrown) && !(given.hasNull() && thrown instanceof NullPointerException)) {
      fault(thrown, member + " on " + show(given.receiver()) + " with " + show(given.values()));
    }
  }

  /** For a call that made an argument or closed something. */
  void threwAside(Throwable thrown) {
    if (!isRefusal(thrown)) {
      fault(thrown, "between calls");
    }
  }

  void fault(Throwable thrown, String where) {
    String place =
        thrown.getClass() + Arrays.stream(thrown.getStackTrace()).limit(4).toList().toString();
    AssertionError fault = new AssertionError(where + ": " + thrown, thrown);
    if (faults.putIfAbsent(place, fault) == null) {
      // At once, since the run may go on for an hour.
      fault.printStackTrace();
    }
  }

  Collection<AssertionError> faults() {
    return faults.values();
  }

  /** An index past the end of a Java array or string is a missing check, not a refusal. */
  private static boolean isRefusal(Throwable thrown) {
    for (Class<?> refusal : REFUSALS) {
      if (refusal.isInstance(thrown)) {
        return true;
      }
    }
    return thrown.getClass() == IndexOutOfBoundsException.class;
  }

  static String show(Object value) {
    if (value instanceof Object[] values) {
      return Arrays.stream(values).map(Tally::show).toList().toString();
    } else if (value instanceof Tensor t) {
      return "%s%s by %s on %s"
          .formatted(t.dtype(), show(t.shape()), show(t.strides()), t.device());
    } else if (value instanceof AutoCloseable) {
      return value.getClass().getSimpleName();
    }
    return Arrays.deepToString(new Object[] {value}).replaceAll("^.|.$", "");
  }
}

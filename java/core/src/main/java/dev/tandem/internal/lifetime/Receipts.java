package dev.tandem.internal.lifetime;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongUnaryOperator;

/** Memory that Java has lent to the backend, and what to do when each loan ends. */
public final class Receipts {
  private static final AtomicLong NEXT = new AtomicLong();
  private static final Map<Long, Runnable> OPEN = new ConcurrentHashMap<>();

  private Receipts() {}

  /** A token that runs {@code onReturn} exactly once, when the backend hands it back. */
  public static long issue(Runnable onReturn) {
    long token = NEXT.incrementAndGet();
    OPEN.put(token, onReturn);
    return token;
  }

  /** Gives a token to {@code borrow}, and returns its result. If it throws, nothing was lent. */
  public static long lend(Runnable onReturn, LongUnaryOperator borrow) {
    long token = issue(onReturn);
    try {
      return borrow.applyAsLong(token);
    } catch (RuntimeException | Error e) {
      OPEN.remove(token);
      throw e;
    }
  }

  public static void redeem(long token) {
    Runnable onReturn = OPEN.remove(token);
    if (onReturn != null) {
      onReturn.run();
    }
  }
}

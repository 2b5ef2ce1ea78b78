package dev.tandem.internal;

import dev.tandem.ClosedException;
import dev.tandem.DTypeException;
import dev.tandem.DeviceException;
import dev.tandem.InternalException;
import dev.tandem.NativeMemoryException;
import dev.tandem.ShapeException;
import dev.tandem.internal.lifetime.Collector;
import dev.tandem.io.FormatException;
import java.io.IOException;
import java.util.Map;

/** Turns the backend's errors into exceptions, and remembers each thread's last. */
public final class Failures {
  public static final int CLOSED = Abi.ErrorKind.CLOSED;
  static final int READ_ONLY = Abi.ErrorKind.READ_ONLY;

  /** The code is that of Rust's {@code ErrorKind}, or 0 for none. */
  public record Failure(int code, String message) {}

  /** Of the JDK's classes, so that a thread that outlives the class loader does not keep it. */
  private static final ThreadLocal<Map.Entry<Integer, String>> LAST = new ThreadLocal<>();

  private Failures() {}

  public static Failure last() {
    Map.Entry<Integer, String> last = LAST.get();
    return last == null ? new Failure(0, "") : new Failure(last.getKey(), last.getValue());
  }

  /** Makes a failure that another thread met on this one's behalf this thread's last. */
  public static void remember(Failure failure) {
    LAST.set(Map.entry(failure.code(), failure.message()));
  }

  public static void clear() {
    LAST.remove();
  }

  /** The refusal of an inner op, under the name of the method that the user called. */
  public static ShapeException renamed(String method, ShapeException inner) {
    return new ShapeException(String.valueOf(inner.getMessage()).replaceFirst("^\\w+", method));
  }

  /** The same for any bad argument, where the inner op's operands are not the user's. */
  public static IllegalArgumentException renamedWithoutOperands(
      String method, IllegalArgumentException inner) {
    String message = String.valueOf(inner.getMessage()).replaceFirst("^[^:]+", method);
    return inner instanceof ShapeException
        ? new ShapeException(message)
        : inner instanceof DTypeException
            ? new DTypeException(message)
            : new IllegalArgumentException(message);
  }

  /** For a check that Java makes on the backend's behalf. */
  public static RuntimeException unchecked(int code, String message) {
    return (RuntimeException) record(code, message);
  }

  static Exception record(int code, String message) {
    Exception exception =
        switch (code) {
          case Abi.ErrorKind.ARGUMENT -> new IllegalArgumentException(message);
          case Abi.ErrorKind.SHAPE -> new ShapeException(message);
          case Abi.ErrorKind.DTYPE -> new DTypeException(message);
          case Abi.ErrorKind.INDEX -> new IndexOutOfBoundsException(message);
          case CLOSED -> new ClosedException(message);
          case Abi.ErrorKind.STATE -> new IllegalStateException(message);
          case READ_ONLY -> new UnsupportedOperationException(message);
          case Abi.ErrorKind.MEMORY ->
              new NativeMemoryException(message + Collector.advice() + Holders.largest());
          case Abi.ErrorKind.DEVICE -> new DeviceException(message);
          case Abi.ErrorKind.ARITHMETIC -> new ArithmeticException(message);
          case Abi.ErrorKind.FORMAT -> new FormatException(message);
          case Abi.ErrorKind.IO -> new IOException(message);
          default -> new InternalException(message);
        };
    LAST.set(Map.entry(code, String.valueOf(exception.getMessage())));
    return exception;
  }
}

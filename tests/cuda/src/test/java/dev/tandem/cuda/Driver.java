package dev.tandem.cuda;

/** The controls of the driver's mock. */
public final class Driver {
  public enum Counter {
    BREACHES,
    WAITS,
    LAUNCHES,
    PRODUCTS,
    COMPILATIONS,
    ALLOCATIONS,
    /** The bytes of the sectors that each block has touched, as {@link #countTrafficFrom} asks. */
    TRAFFIC,
    /** Of a context. */
    PUSHES,
    /** How many contexts the calling thread has pushed. */
    CONTEXT_DEPTH,
    CAPTURES,
    GRAPH_LAUNCHES,
    /** Those that have not been destroyed, executable or not. */
    GRAPHS;

    @SuppressWarnings("EnumOrdinal")
    public long get() {
      return count(ordinal());
    }
  }

  /** The calls of cuBLASLt that choose a kernel, and those that run one. */
  static final int HEURISTICS = 1;

  static final int PRODUCTS = 2;

  static {
    System.load(System.getProperty("cuda.mock") + "/mock.so");
  }

  private Driver() {}

  private static native long count(int counter);

  /** Counts accesses to allocations of at least this size, or none if it is 0. */
  static native void countTrafficFrom(long bytes);

  static native void setFreeBytes(int device, long bytes);

  /** Ends the device's primary context with a sticky error. */
  static native void fail(int device, int code);

  /**
   * Refuses the copy that comes after {@code copies} more, once. A negative count refuses none.
   * Returns what is left of the last count, which is negative once it has struck.
   */
  public static native long refuseCopyAfter(long copies);

  /** Has those calls answer "not supported", or none if it is 0. */
  static native void refuseProducts(int calls);

  static native long createContext(int device);
}

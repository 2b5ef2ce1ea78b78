package dev.tandem.cuda;

/** The controls of the driver's double. */
final class Driver {
  enum Counter {
    BREACHES,
    WAITS,
    LAUNCHES,
    PRODUCTS,
    COMPILATIONS,
    ALLOCATIONS,
    /** How many contexts the calling thread has pushed. */
    CONTEXT_DEPTH;

    @SuppressWarnings("EnumOrdinal")
    long get() {
      return count(ordinal());
    }
  }

  static {
    System.load(System.getProperty("cuda.double") + "/double.so");
  }

  private Driver() {}

  private static native long count(int counter);

  static native void setFreeBytes(int device, long bytes);

  /** Ends the device's primary context with a sticky error. */
  static native void fail(int device, int code);

  static native long createContext(int device);
}

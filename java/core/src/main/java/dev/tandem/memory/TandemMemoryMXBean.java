package dev.tandem.memory;

/**
 * Tandem's memory over JMX, under the name {@code dev.tandem:type=Memory}. It is for proxies to
 * call and not for programs to implement, since it may gain methods.
 */
public interface TandemMemoryMXBean {
  /** {@return {@link MemoryStats#liveBuffers}} */
  long getLiveBuffers();

  /** {@return {@link MemoryStats#liveBytes}} */
  long getLiveBytes();

  /** {@return {@link MemoryStats#pendingBytes}} */
  long getPendingBytes();

  /** {@return {@link MemoryStats#peakBytes}} */
  long getPeakBytes();

  /** {@return the bytes held from the system, cached ones included} */
  long getAllocatedBytes();

  /** {@return {@link Memory#limit}} */
  long getLimit();

  /**
   * Does {@link Memory#setLimit}.
   *
   * @param bytes the new limit
   */
  void setLimit(long bytes);

  /** Does {@link Memory#gc}. */
  void gc();

  /** {@return {@link Memory#report}} */
  String report();
}

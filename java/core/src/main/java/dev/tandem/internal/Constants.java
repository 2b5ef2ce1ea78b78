package dev.tandem.internal;

public final class Constants {
  public static final long LONG_TAG = -2, DOUBLE_TAG = -3;
  public static final int PLAIN_KERNELS = 1, TRAINING = 2, ANY_OUTPUT_SHAPE = 4, F_ORDER = 1, INTERMEDIATE = 2, LONGEST_CACHED_SIGNATURE = 128;
}

package dev.tandem;

/** The order in which a dense tensor's elements lie in memory. */
public enum Order {
  /** Row-major: the last index changes fastest. */
  C,
  /** Column-major: the first index changes fastest. */
  F
}

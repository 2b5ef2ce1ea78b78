package dev.tandem.signal;

/** The frequencies that a filter passes. */
public enum Band {
  /** Those below one cutoff. */
  LOWPASS,
  /** Those above one cutoff. */
  HIGHPASS,
  /** Those between two cutoffs. */
  BANDPASS,
  /** Those outside two cutoffs. */
  BANDSTOP
}

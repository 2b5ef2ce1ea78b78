package dev.tandem.signal;

/** How hertz become mels. */
public enum MelScale {
  /** Linear below 1 kHz and logarithmic above, as in librosa and Whisper. */
  SLANEY,
  /** 2595 log₁₀(1 + f / 700), as in HTK and by default in torchaudio. */
  HTK
}

package dev.tandem.signal;

import dev.tandem.PadMode;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The options of {@link Signal#stft} and {@link Signal#istft}. Immutable. */
public final class StftOptions {
  private static final StftOptions DEFAULTS =
      new StftOptions(0, PadMode.CONSTANT, true, false, false, StftScaling.SPECTRUM);
  private static final StftOptions PYTORCH =
      new StftOptions(0, PadMode.REFLECT, false, true, false, StftScaling.NONE);

  /** 0 for that of the window. */
  final long fftLength;

  final @Nullable PadMode boundary;
  final boolean padsEnd;
  final boolean centersWindow;
  final boolean isTwoSided;
  final StftScaling scaling;

  private StftOptions(
      long fftLength,
      @Nullable PadMode boundary,
      boolean padsEnd,
      boolean centersWindow,
      boolean isTwoSided,
      StftScaling scaling) {
    this.fftLength = fftLength;
    this.boundary = boundary;
    this.padsEnd = padsEnd;
    this.centersWindow = centersWindow;
    this.isTwoSided = isTwoSided;
    this.scaling = scaling;
  }

  /**
   * {@return those of {@code scipy.signal.stft}} The boundary is zeros, the end is padded, and the
   * scaling is {@link StftScaling#SPECTRUM}.
   */
  public static StftOptions defaults() {
    return DEFAULTS;
  }

  /**
   * {@return those of {@code torch.stft}} The boundary is reflected, the end is not padded, nothing
   * is scaled, and a window that is shorter than the FFT lies in its middle and not at its start.
   */
  public static StftOptions pyTorch() {
    return PYTORCH;
  }

  /** {@return these options with an FFT of this length, which is at least the window's} */
  public StftOptions withFftLength(long length) {
    Checks.positive("withFftLength", "the length", length);
    return new StftOptions(length, boundary, padsEnd, centersWindow, isTwoSided, scaling);
  }

  /**
   * {@return these options with another boundary}
   *
   * @param mode what fills half a frame on each side of the signal, so that the first frame is
   *     centred on the first sample. With null the first frame starts there.
   */
  public StftOptions withBoundary(@Nullable PadMode mode) {
    return new StftOptions(fftLength, mode, padsEnd, centersWindow, isTwoSided, scaling);
  }

  /** {@return these options, where zeros complete a last partial frame, or else it is dropped} */
  public StftOptions withPaddedEnd(boolean padded) {
    return new StftOptions(fftLength, boundary, padded, centersWindow, isTwoSided, scaling);
  }

  /** {@return these options with every bin, or only those of a real signal's half spectrum} */
  public StftOptions withTwoSided(boolean twoSided) {
    return new StftOptions(fftLength, boundary, padsEnd, centersWindow, twoSided, scaling);
  }

  /** {@return these options with another scaling} */
  public StftOptions withScaling(StftScaling divisor) {
    Objects.requireNonNull(divisor, "scaling");
    return new StftOptions(fftLength, boundary, padsEnd, centersWindow, isTwoSided, divisor);
  }
}

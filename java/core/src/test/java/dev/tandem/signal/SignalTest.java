package dev.tandem.signal;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Index;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Budget;
import dev.tandem.random.Rng;
import dev.tandem.testing.Counted;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What the comparison with SciPy cannot show: limits, messages, threads and exact identities. */
final class SignalTest extends Counted {
  @Test
  void theScratchSpaceOfALongTransformCountsAgainstABudget() {
    Budget budget = Budget.of("transforms", 24 << 20);
    try (Scope scope = Scope.open(ScopeOptions.defaults().withBudget(budget).withThreads(2))) {
      Tensor x = Tensors.ones(FLOAT32, 8);
      // Each result and padded input takes 8 MB, but a prime needs several times that besides.
      Fft.fft(x, 1_000_000, 0).close();
      assertThatThrownBy(() -> Fft.fft(x, 1_000_003, 0)).isInstanceOf(NativeMemoryException.class);
      assertThatThrownBy(() -> Fft.rfft(x, 1L << 32, 0)).isInstanceOf(NativeMemoryException.class);
      assertThatThrownBy(() -> Signal.resamplePoly(x, 1, (1L << 32) - 1))
          .isInstanceOf(NativeMemoryException.class);
      assertThat(Fft.rfft(x).real().toFloatArray()).containsExactly(8, 0, 0, 0, 0);
    }
  }

  @Test
  void anErrorNamesTheMethodAndTheArgument() {
    try (Scope scope = Scope.open()) {
      Tensor x = Tensors.ones(FLOAT64, 8);
      assertThatThrownBy(() -> Fft.ihfft(x, 1L << 40, 0))
          .hasMessage("ihfft: the length 1099511627776 is over the limit of 2^32");
      assertThatThrownBy(() -> Fft.ifft2(x)).hasMessage("ifft2: axis -2 is outside rank 1");
      assertThatThrownBy(() -> Signal.stft(x, x, 0)).hasMessage("stft: the hop 0 is below 1");
      assertThatThrownBy(() -> Signal.butter(4, 1000)).hasMessageContaining("half the sample rate");
      assertThatThrownBy(() -> Signal.lfilter(x, Tensors.of(new double[] {0, 1}), x))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageContaining("the denominator of section 0 starts with 0");
    }
  }

  @Test
  void threadsShareThePlansWhileTheyAreEvicted() {
    IntStream.rangeClosed(1, 600)
        .parallel()
        .forEach(
            turn -> {
              try (Scope scope = Scope.open()) {
                int n = 1 + turn % 150;
                Tensor x = Rng.seeded(turn).normal(FLOAT64, n);
                assertClose(x, Fft.irfft(Fft.rfft(x), n, 0), 0, 1e-13);
              }
            });
  }

  @Test
  void aNaNStaysInItsLine() {
    try (Scope scope = Scope.open()) {
      Tensor x = Rng.seeded(1).normal(FLOAT32, 35, 6);
      x.get("3, 2").assign(Double.NaN);
      Tensor sos = Signal.butter(4, 0.2).sos();
      for (Tensor y : List.of(Fft.rfft(x, -1, 0).real(), Signal.sosfilt(sos, x, 0))) {
        assertThat(y.isNaN().any(0).toBooleanArray())
            .containsExactly(false, false, true, false, false, false);
      }
    }
  }

  @Test
  void aNaNStaysInItsLaneOfAVector() {
    try (Scope scope = Scope.open()) {
      Tensor x = Rng.seeded(1).normal(FLOAT32, 20, 30);
      x.get("3, 29").assign(Double.NaN);
      for (int axis = 0; axis < 2; axis++) {
        Tensor half = Fft.rfft(x, -1, axis);
        for (Tensor y : List.of(half, Fft.fft(x, -1, axis), Fft.irfft(half, -1, axis))) {
          assertThat(y.isNaN().any(axis).toBooleanArray())
              .isEqualTo(x.isNaN().any(axis).toBooleanArray());
        }
      }
    }
  }

  @Test
  void aFilterWithoutFeedbackForgetsWhatIsNotFinite() {
    try (Scope scope = Scope.open()) {
      Tensor b = Tensors.of(new double[] {2, 4});
      Tensor a = Tensors.of(new double[] {2});
      for (double odd : new double[] {Double.NaN, Double.POSITIVE_INFINITY}) {
        Filtered filtered = Signal.lfilter(b, a, Tensors.of(new double[] {1, odd, 1, 2}), 0, null);
        assertClose(Tensors.of(new double[] {1, 4}), filtered.output().get("::3"), 0, 0);
        assertThat(filtered.output().getDouble(2)).isEqualByComparingTo(odd);
        assertThat(filtered.state().toDoubleArray()).containsExactly(4);
      }
    }
  }

  @Test
  void aSignalInPiecesIsFilteredToTheSameBits() {
    try (Scope scope = Scope.open()) {
      Tensor sos = Signal.butter(9, Band.BANDPASS, 0.01, 0.02).sos();
      Tensor x = Rng.seeded(2).normal(FLOAT64, 5, 3000);
      List<Tensor> pieces = new ArrayList<>();
      Tensor state = null;
      for (Tensor piece : x.split(new long[] {1, 1, 1500}, 1)) {
        Filtered filtered = Signal.sosfilt(sos, piece, 1, state);
        pieces.add(filtered.output());
        state = filtered.state();
      }
      Tensor whole = Signal.sosfilt(sos, x);
      assertClose(whole, Tensors.concat(1, pieces), 0, 0);
      assertClose(whole.get("4"), Signal.sosfilt(sos, x.get("4")), 0, 0);
    }
  }

  @Test
  void aSpectrogramGivesItsSignalBack() {
    try (Scope scope = Scope.open()) {
      Tensor x = Rng.seeded(3).normal(FLOAT64, 2, 1001);
      Tensor window = Signal.hann(FLOAT64, 51, /* symmetric= */ false);
      for (StftOptions preset : List.of(StftOptions.defaults(), StftOptions.pyTorch())) {
        for (StftScaling scaling : StftScaling.values()) {
          StftOptions options = preset.withScaling(scaling).withFftLength(64);
          Tensor bins = Signal.stft(x, window, 13, options);
          assertClose(x, Signal.istft(bins, window, 13, 1001, options), 0, 1e-13);
        }
      }
    }
  }

  /** Whatever the order, a Butterworth filter passes half the power at each cutoff. */
  @Test
  void sectionsOfAHighOrderHaveTheirCutoffs() {
    try (Scope scope = Scope.open()) {
      for (Band band : Band.values()) {
        boolean hasTwo = band == Band.BANDPASS || band == Band.BANDSTOP;
        double[] cutoffs = hasTwo ? new double[] {0.25, 0.75} : new double[] {0.25};
        Tensor sos = Signal.butter(99, band, cutoffs).sos();
        Tensor gains = Fft.rfft(sos.reshape(-1, 2, 3), 8, -1).abs().get("..., 1");
        Tensor gain = gains.get(Index.all(), Index.point(0)).div(gains.get(":, 1")).prod();
        assertClose(Tensors.scalar(0.5), gain.square(), 1e-11, 0);
      }
    }
  }
}

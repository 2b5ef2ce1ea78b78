package dev.tandem.grad;

import static dev.tandem.DType.FLOAT64;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.signal.ConvolveMethod;
import dev.tandem.signal.ConvolveMode;
import dev.tandem.signal.Fft;
import dev.tandem.signal.FftNorm;
import dev.tandem.signal.Filtered;
import dev.tandem.signal.Signal;
import java.util.List;

/** Fourier transforms and filters. */
final class SignalRulesTest extends RuleCases {
  /** Coefficients of a stable filter, whose denominators start with about 2. */
  private static Operand stable(int lead, long... shape) {
    return rng -> {
      Tensor small = rng.uniform(FLOAT64, shape).sub(0.5);
      small.get("..., " + lead).addi(2);
      return small;
    };
  }

  private static Tensor complex(Tensor pairs) {
    return Tensors.complex(pairs.get("0"), pairs.get("1"));
  }

  private static Tensor both(Filtered result) {
    return Tensors.concat(0, result.output().ravel(), result.state().ravel());
  }

  @Override
  void define() {
    for (long n : new long[] {1, 3, 4, 6}) {
      check("fft " + n, normal(2, 4), x -> Fft.fft(x, n, 1).viewAsReal());
      check("ifft " + n, normal(2, 4), x -> Fft.ifft(complex(x), n, 0).viewAsReal());
      check("rfft " + n, normal(4, 2), x -> Fft.rfft(x, n, 0, FftNorm.ORTHO).viewAsReal());
      check("hfft " + n, normal(2, 3), x -> Fft.hfft(complex(x), n, 0));
    }
    check("ihfft2", normal(3, 4), x -> Fft.ihfft2(x, 2, 5).viewAsReal());
    check("irfft2", normal(2, 3, 3), x -> Fft.irfft2(complex(x)));
    for (int each = 1; each <= 4; each++) {
      int type = each;
      check("dct " + type, normal(5), x -> Fft.dct(x, type, -1, 0, FftNorm.ORTHO));
    }
    Operand window = between(1, 2, 4);
    check("stft", normal(2, 7), window, (x, w) -> Signal.stft(x, w, 3).viewAsReal());
    check("istft", normal(2, 3, 3), window, (x, w) -> Signal.istft(complex(x), w, 3));
    for (ConvolveMethod method : List.of(ConvolveMethod.DIRECT, ConvolveMethod.FFT)) {
      check(
          "convolve " + method,
          normal(3, 5),
          normal(2, 3),
          (x, y) -> Signal.convolve(x, y, ConvolveMode.SAME, method));
    }
    check("upfirdn", normal(5), normal(4, 2), (h, x) -> Signal.upfirdn(h, x, 3, 2, 0));
    check("resample", normal(7), x -> Signal.resamplePoly(x, 2, 3));
    recursions();
  }

  private void recursions() {
    for (long length : new long[] {0, 1, 5}) {
      check(
          "lfilter of " + length,
          List.of(normal(2), stable(0, 3), normal(length, 2), normal(2, 1)),
          in -> both(Signal.lfilter(in.get(0), in.get(1), in.get(2), 0, in.get(3))));
    }
    check(
        "only the state",
        List.of(normal(3), stable(0, 2), normal(4)),
        in -> Signal.lfilter(in.get(0), in.get(1), in.get(2), 0, null).state());
    check(
        "sosfilt",
        List.of(stable(3, 2, 6), normal(2, 4), normal(2, 2, 2)),
        in -> both(Signal.sosfilt(in.get(0), in.get(1), 1, in.get(2))));
    check("sosfiltfilt", stable(3, 1, 6), normal(10), Signal::sosfiltfilt);
  }
}

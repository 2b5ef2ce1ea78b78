package dev.tandem.pytorch;

import static dev.tandem.pytorch.Input.floats;

import dev.tandem.Tensor;
import dev.tandem.signal.ConvolveMode;
import dev.tandem.signal.Fft;
import dev.tandem.signal.FftNorm;
import dev.tandem.signal.Signal;
import dev.tandem.signal.StftOptions;
import dev.tandem.signal.StftScaling;

/** Transforms and filters. Complex numbers come and go as pairs. */
final class SignalCases {
  private static final Input REAL = floats(3, 8);
  private static final Input PAIRS = floats(5, 6, 2);
  private static final Input WINDOW = floats(7).then(x -> x.abs().add(1));
  private static final StftOptions PADDED = StftOptions.pyTorch().withFftLength(10);

  private SignalCases() {}

  private static String pairs(String expression) {
    return "torch.view_as_real(" + expression + ".resolve_conj())";
  }

  static void define(Table t) {
    String z = "torch.view_as_complex(a)";
    t.op(pairs("torch.fft.fft(a, 11)"), a -> Fft.fft(a, 11, -1).viewAsReal(), REAL);
    t.op(pairs("torch.fft.rfft(a, 5)"), a -> Fft.rfft(a, 5, -1).viewAsReal(), REAL);
    t.op(pairs("torch.fft.ihfft2(a)"), a -> Fft.ihfft2(a).viewAsReal(), REAL);
    t.op(
        pairs("torch.fft.ifft(" + z + ", 4, 0, 'ortho')"),
        a -> Fft.ifft(a.viewAsComplex(), 4, 0, FftNorm.ORTHO).viewAsReal(),
        PAIRS);
    t.op("torch.fft.irfft(" + z + ")", a -> Fft.irfft(a.viewAsComplex()), PAIRS);
    t.op("torch.fft.hfft(" + z + ", 7)", a -> Fft.hfft(a.viewAsComplex(), 7, -1), PAIRS);
    t.op(
        pairs("torch.stft(a, 10, 3, 7, b, return_complex=True)"),
        (a, b) -> Signal.stft(a, b, 3, PADDED).viewAsReal(),
        floats(2, 23),
        WINDOW);
    t.op(
        pairs("torch.stft(a, 7, 2, 7, b, center=False, normalized=True, return_complex=True)"),
        (a, b) -> Signal.stft(a, b, 2, uncentred()).viewAsReal(),
        floats(20),
        WINDOW);
    t.op(
        "torch.istft(" + z + ", 10, 3, 7, b, length=13)",
        (a, b) -> Signal.istft(a.viewAsComplex(), b, 3, 13, PADDED),
        floats(6, 5, 2),
        WINDOW);
    t.op(
        "F.conv2d(a[None, None], b[None, None])[0, 0]",
        (a, b) -> Signal.correlate(a, b, ConvolveMode.VALID),
        REAL,
        floats(2, 3));
    // With one pole, a recursion is the solution of a bidiagonal system.
    t.op(
        "linalg.solve(b[0].expand(8).diag() + b[1].expand(7).diag(-1), a.T * b[2]).T",
        SignalCases::onePole,
        REAL,
        floats(3).then(x -> x.tanh().add(3)));
  }

  private static StftOptions uncentred() {
    return StftOptions.pyTorch().withBoundary(null).withScaling(StftScaling.ORTHO);
  }

  private static Tensor onePole(Tensor x, Tensor coefficients) {
    return Signal.lfilter(coefficients.get("2:"), coefficients.get(":2"), x);
  }
}

"""Fourier transforms, spectrograms and filters."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from wide.table import Data, Machine, Row, between, complexes, real

_FFT = {"SciPy": 1.5, "PyTorch": 1.0}
_FILTER = {"SciPy": 1.2}
_SIGNAL = "import scipy.signal as sp; "
_MINUTE = 60 * 16_000


def _transform(name: str, x: Data, axis: int = -1) -> Row:
    along = axis != -1
    return Row(
        name + f"Axis{axis}" * along,
        [x],
        f"Fft.{name}(a{f', -1, {axis}' * along})",
        f"torch.fft.{name}(a{f', dim={axis}' * along})",
        scipy=f"scipy.fft.{name}(a{f', axis={axis}' * along})",
        targets=_FFT,
    )


def _transforms(m: Machine) -> Iterator[Row]:
    many = 64 if m.gpu else 1
    lines = [(n,) for n in (400, 1000, 1009, 1024, 1 << 16, 1 << 20, 1_000_003)]
    batches = [(256 * many, n) for n in (64, 400, 1000, 1009, 1024, 4096)]
    for shape in lines + batches:
        yield _transform("fft", complexes(*shape))
        yield _transform("rfft", real(*shape))
    for shape in ((1 << 20,), (256 * many, 1024)):
        yield _transform("fft", complexes(*shape, dtype="complex128"))
        yield _transform("rfft", real(*shape, dtype="float64"))
    yield _transform("irfft", complexes(256 * many, 513))
    yield _transform("fft", complexes(1024, 256 * many), 0)
    for side in (128, 400, 1000, 1009, 1024):
        yield _transform("fft2", complexes(side, side))
        yield _transform("rfft2", real(side, side))


def _spectrograms() -> Iterator[Row]:
    for size, hop in ((400, 160), (2048, 512)):
        inputs = [real(_MINUTE), between(0.5, 1, size)]
        java = f"Signal.stft(a, b, {hop}, StftOptions.pyTorch())"
        torch = f"torch.stft(a, {size}, {hop}, window=b, return_complex=True)"
        yield Row(f"stft{size}", inputs, java, torch, target=1.2)
        yield Row(
            f"logMel{size}",
            [*inputs, between(0, 1, 80, size // 2 + 1)],
            f"c.mmul({java}.abs().square()).maximum(1e-10).log10()",
            f"(c @ {torch}.abs().square()).clamp(min=1e-10).log10()",
            target=1.2,
        )
        yield Row(
            f"istft{size}",
            [complexes(size // 2 + 1, _MINUTE // hop, view="transposed"), inputs[1]],
            f"Signal.istft(a, b, {hop}, -1, StftOptions.pyTorch())",
            f"torch.istft(a, {size}, {hop}, window=b)",
        )


def _given(values: NDArray[Any]) -> Data:
    return Data(lambda _: values, values.shape, values.dtype.name)


def _filters() -> Iterator[Row]:
    import scipy.signal  # A GPU's machine need not have it, and PyTorch has none of these.

    def row(name: str, inputs: list[Data], java: str, peer: str) -> Row:
        return Row(name, inputs, f"Signal.{java}", "", scipy=_SIGNAL + peer, targets=_FILTER)

    b, a = map(_given, scipy.signal.butter(4, 0.2))
    sos = _given(scipy.signal.butter(8, 0.2, output="sos"))
    for x in (real(1000, dtype="float64"), real(_MINUTE, dtype="float64"), real(64, 16_000)):
        yield row("lfilter", [x, b, a], "lfilter(b, c, a)", "sp.lfilter(b, c, a)")
        yield row("sosfilt", [x, sos], "sosfilt(b, a)", "sp.sosfilt(b, a)")
        yield row("sosfiltfilt", [x, sos], "sosfiltfilt(b, a)", "sp.sosfiltfilt(b, a)")
    for x in (real(1000), real(_MINUTE)):
        for up, down in ((160, 441), (1, 3), (2, 1)):
            call = f"(a, {up}, {down})"
            yield row(
                f"resample{up}to{down}", [x], "resamplePoly" + call, "sp.resample_poly" + call
            )
    pairs: list[tuple[tuple[int, ...], tuple[int, ...]]]
    pairs = [((_MINUTE,), (taps,)) for taps in (5, 31, 127, 255, 4097, _MINUTE // 2)]
    pairs += [((1000,), (31,)), ((1024, 1024), (5, 5)), ((1024, 1024), (63, 63))]
    for shape, taps in pairs:
        for dtype in ("float32", "float64"):
            inputs = [real(*shape, dtype=dtype), real(*taps, dtype=dtype)]
            peer = "sp.convolve(a, b) || sp.oaconvolve(a, b)"
            yield row("convolve" + "x".join(map(str, taps)), inputs, "convolve(a, b)", peer)


def rows(m: Machine) -> Iterator[Row]:
    yield from _transforms(m)
    yield from _spectrograms()
    if not m.gpu:
        yield from _filters()

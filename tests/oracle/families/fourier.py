"""Fourier and cosine transforms, and spectrograms, against SciPy."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft
import scipy.signal

from harness import EXACT, LAYOUTS, Array, Family, between, close, java, ulp

NAMES = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
NORMS = ("BACKWARD", "ORTHO", "FORWARD")
LENGTHS = (1, 2, 3, 4, 6, 7, 8, 10, 16, 18, 37, 62, 100, 127, 400, 512, 1000, 1009, 2018)
LONGEST_PLAN = 1 << 17
BOUND = close(12)


def _signal(
    f: Family, name: str, shape: tuple[int, ...], layout: str = "c", bits: int = 32
) -> Array:
    takes_real = name.startswith(("rfft", "ihfft"))
    return f.array(f"float{bits}" if takes_real else f"complex{2 * bits}", shape, layout)


def _along(name: str) -> Callable[..., Any]:
    def reference(x: Array, n: int = -1, axis: int = -1, norm: str = "BACKWARD") -> Any:
        return getattr(scipy.fft, name)(x, None if n == -1 else n, axis, norm.lower())

    return reference


def _over(name: str) -> Callable[..., Any]:
    def reference(x: Array, sizes: Any = None, axes: Any = None, norm: str = "BACKWARD") -> Any:
        axes = (-2, -1) if name.endswith("2") else axes
        return getattr(scipy.fft, name)(x, sizes, axes, norm.lower())

    return reference


def _lines(f: Family, name: str) -> None:
    method, reference = f"Fft.{name}", _along(name)
    for n in LENGTHS:
        size = n // 2 + 1 if name in ("irfft", "hfft") else n
        for bits in (32, 64):
            f.case(method, [_signal(f, name, (3, size), "c", bits), n, -1], reference, BOUND)
    cube = _signal(f, name, (5, 18, 37))
    for axis, norm in enumerate(NORMS):
        for n in (-1, 1, 4, 21, 80):
            f.case(method, [cube, n, axis, norm], reference, BOUND)
        f.case(method, [cube, norm], lambda x, norm: reference(x, norm=norm), BOUND)
    for layout in LAYOUTS[1:]:
        x = _signal(f, name, (3, 20, 18), layout)
        f.case(method, [x], reference, BOUND)
        f.case(method, [x, -1, 1], reference, BOUND)
    # A real line that starts at an odd element is not aligned as complex numbers are.
    f.case(method, [_signal(f, name, (65,))[1:]], reference, BOUND)
    f.case(method, [_signal(f, name, (70, 300), "c", 64), -1, 0], reference, BOUND)
    f.case(method, [_signal(f, name, (0, 8))], reference, BOUND)
    f.case(method, [_signal(f, name, (2, 0)), 6, 1], reference, BOUND)
    f.case(method, [f.array("float32", (2, 12))], reference, BOUND)
    for arguments in ([cube[:, :, :0]], [cube[0, 0, 0]], [cube, -1, 3]):
        f.refuses(method, arguments, "ShapeException")
    for n in (0, -2, 2**32 + 1, 2**62):
        f.refuses(method, [cube, n, 0], "IllegalArgumentException")


def _many_lines(f: Family) -> None:
    """Lines in the lanes of vectors: each radix first and last, and vectors that are not full."""
    lengths = (*range(2, 13), 14, 16, 21, 22, 25, 32, 36, 49, 64, 81, 100, 128, 144, 630, 1024)
    names, counts = itertools.cycle((*NAMES, "fft")), itertools.cycle((35, 32, 18))
    for n, bits, axis in itertools.product(lengths, (32, 64), (0, 1)):
        name, count = next(names), next(counts)
        length = n if name in ("fft", "ifft") else 2 * n
        size = n + 1 if name in ("irfft", "hfft") else length
        x = _signal(f, name, (count, size) if axis else (size, count), "c", bits)
        f.case(f"Fft.{name}", [x, length, axis, "ORTHO"], _along(name), BOUND)
    for shape in ((4096, 4), (4200, 4), (16, 3), (15, 4), (16, 4), (40, 15)):
        f.case("Fft.fft", [_signal(f, "fft", shape), -1, 0], _along("fft"), BOUND)
    for name, layout in zip(itertools.cycle(NAMES[1:4]), LAYOUTS):
        x = _signal(f, name, (2, 20, 21), layout)
        for n, axis in ((20, 1), (20, 2), (40, 1), (40, 2)):
            f.case(f"Fft.{name}", [x, n, axis], _along(name), BOUND)
    for axis in (0, 1):
        x = f.array("float32", (21, 31))[1:, 1:]
        f.case("Fft.ifft", [x, -1, axis], _along("ifft"), BOUND)


def _several_axes(f: Family, name: str) -> None:
    x, reference = _signal(f, name, (4, 3, 9, 6)), _over(f"{name}n")
    f.case(f"Fft.{name}2", [x], _over(f"{name}2"), BOUND)
    f.case(f"Fft.{name}2", [x, 12, 5], lambda x, *sizes: reference(x, sizes), BOUND)
    f.case(
        f"Fft.{name}2", [x, 4, 16, "ORTHO"], lambda x, *a: reference(x, a[:2], None, a[2]), BOUND
    )
    f.case(f"Fft.{name}2", [_signal(f, name, (130, 96), "c", 64)], _over(f"{name}2"), BOUND)
    f.case(f"Fft.{name}n", [x], reference, BOUND)
    f.case(f"Fft.{name}n", [x, [3, 0]], lambda x, axes: reference(x, None, axes), BOUND)
    f.case(f"Fft.{name}n", [x, [5, 7, 4], [2, 0, 1], "FORWARD"], reference, BOUND)
    f.case(f"Fft.{name}n", [x, [2, 11], None, "ORTHO"], reference, BOUND)
    f.case(f"Fft.{name}2", [f.array("float32", (7, 10))], _over(f"{name}2"), BOUND)
    f.refuses(f"Fft.{name}n", [x, [1, -3]], "ShapeException")
    f.refuses(f"Fft.{name}n", [x, [4], [0, 1], "ORTHO"], "IllegalArgumentException")
    f.refuses(f"Fft.{name}2", [x[0, 0, 0]], "ShapeException")


def _long_lines(f: Family) -> None:
    """Both sides of the longest plan: then a line has two factors, or is a prime."""
    for name, n, bits in (
        ("fft", LONGEST_PLAN, 32),
        ("fft", 367 * 359, 32),
        ("ifft", 131101, 64),
        ("rfft", 2 * 366 * 360, 32),
        ("irfft", 2 * 365 * 361, 64),
        ("hfft", 2 * 366 * 360, 32),
    ):
        size = n // 2 + 1 if name in ("irfft", "hfft") else n
        f.case(f"Fft.{name}", [_signal(f, name, (size,), "c", bits), n, 0], _along(name), BOUND)


def _structured(f: Family) -> None:
    impulse = np.zeros((2, 400), "float32")
    impulse[1, 3] = 1
    for x in (
        impulse,
        np.full(1009, 3, "float32"),
        f.array("float32", (1000,), "c", between(1e6, 1e6 + 9)),
    ):
        for name in ("fft", "rfft"):
            f.case(f"Fft.{name}", [x], _along(name), BOUND)
    for dtype in ("int16", "bool", "float16"):
        f.case("Fft.rfft", [f.array(dtype, (2, 15))], _along("rfft"), BOUND)
    for name in ("rfft", "ihfft"):
        f.refuses(f"Fft.{name}", [f.array("complex64", (4,))], "DTypeException")


def _cosines(f: Family) -> None:
    for name in ("dct", "idct"):
        function = getattr(scipy.fft, name)

        def reference(x: Array, kind: int, n: int, axis: int, norm: str) -> Any:
            return function(x, kind, None if n == -1 else n, axis, norm.lower())

        x, method = f.array("float32", (9, 4)), f"Fft.{name}"
        f.case(method, [x], function, BOUND)
        f.case(method, [x, "ORTHO"], lambda x, _: function(x, norm="ortho"), BOUND)
        for kind in (1, 2, 3, 4):
            for n, norm in zip((1, 2, 3, -1, 12, 8), NORMS[::-1] + NORMS, strict=True):
                if (kind, n) != (1, 1):
                    f.case(method, [x, kind, n, 0, norm], reference, BOUND)
        f.case(method, [f.array("complex64", (9, 4)), 2, -1, 0, "ORTHO"], reference, BOUND)
        f.case(method, [f.array("float64", (1009,)), 2, -1, 0, "ORTHO"], reference, BOUND)
        for kind, n in ((0, 4), (5, 4), (1, 1), (2, 0)):
            f.refuses(method, [x, kind, n, 0, "ORTHO"], "IllegalArgumentException")


def _bins(f: Family) -> None:
    for ours, theirs in (("fftFreq", np.fft.fftfreq), ("rfftFreq", np.fft.rfftfreq)):
        for n in (1, 2, 7, 400):
            f.case(f"Fft.{ours}", [n, 0.3], theirs, ulp(1))
        f.refuses(f"Fft.{ours}", [0, 1.0], "IllegalArgumentException")
        f.refuses(f"Fft.{ours}", [4, 0.0], "IllegalArgumentException")
    x = f.array("float32", (4, 1, 7))
    for ours, shift in (("fftShift", np.fft.fftshift), ("ifftShift", np.fft.ifftshift)):
        f.case(f"Fft.{ours}", [x], shift, EXACT)
        f.case(f"Fft.{ours}", [x, [-1]], shift, EXACT)


def _options(preset: str = "defaults", **changes: Any) -> Any:
    options = java(f"StftOptions.{preset}")
    for name, value in changes.items():
        options = java(name, options, value)
    return options


def _stft(x: Array, window: Array, hop: int, **how: Any) -> Any:
    size = len(window)
    return scipy.signal.stft(x, window=window, nperseg=size, noverlap=size - hop, **how)[2]


def _istft(bins: Array, window: Array, hop: int, **how: Any) -> Any:
    size = len(window)
    return scipy.signal.istft(bins, window=window, nperseg=size, noverlap=size - hop, **how)[1]


def _spectrograms(f: Family) -> None:
    x = f.array("float32", (2, 500))
    for size, hop in ((64, 16), (50, 21), (33, 33), (7, 1)):
        window = scipy.signal.windows.hamming(size, sym=False).astype("float32")
        f.case("Signal.stft", [x, window, hop], _stft, BOUND)
        bins = f.array("complex64", (2, size // 2 + 1, 9))
        f.case("Signal.istft", [bins, window, hop], _istft, BOUND)
    window = scipy.signal.windows.hann(40, sym=False).astype("float32")
    variants: tuple[tuple[dict[str, Any], dict[str, Any]], ...] = (
        ({"withFftLength": 65}, {"nfft": 65}),
        ({"withBoundary": "REFLECT"}, {"boundary": "even"}),
        ({"withBoundary": None, "withPaddedEnd": False}, {"boundary": None, "padded": False}),
        ({"withScaling": "DENSITY"}, {"scaling": "psd"}),
        ({"withTwoSided": True}, {"return_onesided": False}),
    )
    for ours, how in variants:
        arguments = [x, window, 12, _options(**ours)]
        f.case("Signal.stft", arguments, lambda *a: _stft(*a[:3], **how), BOUND)
    z = f.array("complex64", (90,))
    f.case("Signal.stft", [z, window, 12], lambda *a: _stft(*a, return_onesided=False), BOUND)
    f.case(
        "Signal.istft",
        [
            f.array("complex64", (48, 7)),
            window,
            12,
            50,
            _options(withTwoSided=True, withFftLength=48),
        ],
        lambda *a: _istft(*a[:3], nfft=48, input_onesided=False)[:50],
        BOUND,
    )
    for arguments in ([x[:, :0], window, 12], [x, x, 12], [x[0, 0], window, 1]):
        f.refuses("Signal.stft", arguments, "ShapeException")
    for arguments in ([x, window, 0], [x, window, 4, _options(withFftLength=39)]):
        f.refuses("Signal.stft", arguments, "IllegalArgumentException")
    f.refuses("Signal.istft", [z.reshape(10, 9), window, 12], "ShapeException")


def _mel_filters(
    dtype: Any, rate: float, n: int, count: int, low: float, high: float, scale: str, area: bool
) -> Array:
    """From the definitions: Slaney's scale has 15 mels up to 1 kHz, and 27 more up to 6.4 kHz."""
    ends = np.array([low, high])
    if scale == "HTK":
        corners = np.geomspace(low + 700, high + 700, count + 2) - 700
    else:
        above = 15 + 27 * np.log(np.maximum(ends, 1000) / 1000) / np.log(6.4)
        first, last = np.where(ends < 1000, ends * 0.015, above)
        mels = np.linspace(first, last, count + 2)
        corners = np.where(mels < 15, mels / 0.015, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz, rows = np.fft.rfftfreq(n, 1 / rate), []
    for left, peak, right in zip(corners, corners[1:], corners[2:], strict=False):
        top = 2 / (right - left) if area else 1
        rows.append(np.interp(hertz, [left, peak, right], [0, top, 0]))
    return np.array(rows, dtype)


def _mels(f: Family) -> None:
    single = np.dtype("float32")
    f.case(
        "Signal.melFilters",
        [single, 16000.0, 400, 80],
        lambda dtype, rate, n, count: _mel_filters(dtype, rate, n, count, 0, 8000, "SLANEY", True),
        close(1),
    )
    for scale in ("SLANEY", "HTK"):
        arguments = [single, 44100.0, 511, 20, 1200.0, 9000.0, scale, False]
        f.case("Signal.melFilters", arguments, _mel_filters, close(1))
    for low, high in ((-1.0, 100.0), (200.0, 100.0), (0.0, 9000.0), (float("nan"), 100.0)):
        arguments = [single, 16000.0, 400, 80, low, high, "HTK", True]
        f.refuses("Signal.melFilters", arguments, "IllegalArgumentException")


def define(f: Family) -> None:
    for name in NAMES:
        _lines(f, name)
        _several_axes(f, name)
    _many_lines(f)
    _long_lines(f)
    _structured(f)
    _cosines(f)
    _bins(f)
    _spectrograms(f)
    _mels(f)

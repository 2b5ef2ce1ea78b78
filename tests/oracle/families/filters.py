"""Convolutions, recursive filters, resampling and the design of filters, against SciPy."""

import functools
from typing import Any

import numpy as np
import scipy.signal as sp

from harness import EXACT, LAYOUTS, Array, Family, between, close, java, tolerance

MODES = ("FULL", "SAME", "VALID")
DOUBLE = np.dtype("float64")
RECURSIVE = close(2000)
"""A recursion magnifies each rounding, SciPy's too, by the gain of its poles."""


def _norms(x: Array, y: Array, *_: object) -> float:
    """No sum of products exceeds it."""
    return float(
        np.linalg.norm(np.nan_to_num(x, posinf=0)) * np.linalg.norm(np.nan_to_num(y, posinf=0))
    )


def _pair(f: Family, x: Array, y: Array, methods: tuple[str, ...] = ("DIRECT", "FFT")) -> None:
    check = close(4, _norms) if np.result_type(x, y).kind in "fc" else EXACT
    for mode in MODES:
        for method in methods:
            f.case(
                "Signal.convolve",
                [x, y, mode, method],
                lambda x, y, *_: sp.convolve(x, y, mode.lower(), "direct"),
                check,
            )
        f.case(
            "Signal.correlate",
            [x, y, mode],
            lambda x, y, _: sp.correlate(x, y, mode.lower(), "direct"),
            check,
        )


def _convolutions(f: Family) -> None:
    # Around a tile, a task, the switch to dot products, a GPU's tile, and the switch to blocks.
    sizes = [(1, 1), (5, 1), (2, 9), (31, 2), (64, 3), (200, 66), (70, 200), (700, 690)]
    for n, m in [*sizes, (2040, 9), (2100, 9), (9000, 300)]:
        _pair(f, f.array("float32", (n,)), f.array("float32", (m,)))
    _pair(f, f.array("float64", (5000,), "c", between(1e9, 1e9 + 1)), f.array("float64", (40,)))
    for layout in ("reversed", "stepped"):
        _pair(f, f.array("float32", (150,), layout), f.array("float32", (6,), layout))
    for first, second in (
        ((20, 37), (3, 4)),
        ((4, 3), (9, 40)),
        ((3, 2500), (1, 5)),
        ((90, 2), (7, 1)),
        ((5, 1), (1, 6)),
        ((3, 9), (6, 2)),
        ((4, 5, 6), (2, 3, 2)),
    ):
        _pair(f, f.array("float32", first), f.array("float32", second))
    for one, other in (("complex64",) * 2, ("float32", "complex64"), ("complex64", "float32")):
        _pair(f, f.array(one, (40,)), f.array(other, (6,)))
    _pair(f, f.array("int16", (90,)), f.array("int16", (8,)))
    _pair(f, f.array("int64", (90,), "c", between(2**40, 2**41)), f.array("int64", (8,)))
    _pair(f, f.array("bool", (12,)), f.array("bool", (2,)), ("AUTO",))
    _pair(f, f.array("float16", (40,)), f.array("float32", (3,)), ("AUTO",))
    x, taps = f.array("float32", (300,), "c", between(1, 2)), np.array([1, np.inf, 2], "float32")
    _pair(f, x, taps, ("DIRECT",))
    _pair(f, np.where(np.arange(300) == 130, np.float32("nan"), x), x[:5], ("DIRECT",))
    f.case("Signal.convolve", [x[0], x[1]], sp.convolve, close(1))
    f.case("Signal.correlate", [x, x[:7]], sp.correlate, close(4, _norms))
    for unfit in (x[:0], x[None]):
        f.refuses("Signal.convolve", [x, unfit], "ShapeException")


def _with_state(function: Any) -> Any:
    def reference(*arguments: Any) -> Any:
        return dict(zip(("output", "state"), function(*arguments), strict=True))

    return reference


def _polynomials(f: Family) -> None:
    x = f.array("float64", (5, 70))
    # Each order has a loop of its own up to 8, and a GPU changes its kernel after 16.
    for order in (*range(1, 10), 16, 17, 40):
        b, a = f.array("float64", (order + 1,)), f.array("float64", (order + 1,))
        a = np.concatenate([[2], a[1:] / np.abs(a[1:]).sum()])
        state = f.array("float64", (5, order))
        f.case("Signal.lfilter", [b, a, x, 1, state], _with_state(sp.lfilter), close(16))
        f.case("Signal.lfilter", [b[:2], a, x[0]], sp.lfilter, close(16))
        for piece in (x, x[:, :3]):
            f.case(
                "Signal.lfilter", [b, a[:1], piece, 1, state], _with_state(sp.lfilter), close(16)
            )
    b, a = sp.butter(4, 0.2)
    f.case("Signal.lfilter", [b[:1], a[:1], x], sp.lfilter, close(1))
    f.case("Signal.lfilter", [b, a[:2] / 4, x[:0]], sp.lfilter, RECURSIVE)
    f.case("Signal.lfilter", [b, a, x, 0, x[:4, :1]], _with_state(sp.lfilter), RECURSIVE)
    f.case("Signal.lfilter", [b, a, f.array("int16", (50,))], sp.lfilter, RECURSIVE)
    z, state = f.array("complex128", (2, 30)), f.array("complex128", (2, 4))
    f.case("Signal.lfilter", [b, a, z, 1, state], _with_state(sp.lfilter), RECURSIVE)
    f.case("Signal.lfilterZi", [b, a], sp.lfilter_zi, RECURSIVE)
    f.case("Signal.filtfilt", [b, a, x], sp.filtfilt, RECURSIVE)
    f.case("Signal.filtfilt", [sp.firwin(11, 0.3), np.ones(1), x.T, 0], sp.filtfilt, RECURSIVE)
    # A GPU cuts a long line into pieces, unless its states do not join up.
    long = f.array("float64", (3000,))
    f.case("Signal.lfilter", [b, a, long], sp.lfilter, RECURSIVE)
    f.case("Signal.lfilter", [np.ones(1), np.array([1.0, -1]), long], sp.lfilter, close(64))
    late = np.where(np.arange(3000) == 2990, 1.0, 0)
    f.case("Signal.lfilter", [np.ones(1), np.array([1.0, -1024]), late], sp.lfilter, EXACT)
    f.case("Signal.lfilter", [b, a, np.where(late[::-1], np.nan, long)], sp.lfilter, RECURSIVE)
    for arguments in ([b[:0], a, x], [b, x, x], [b, a, x, 2], [b, a, x, 1, x[:, :3]]):
        f.refuses("Signal.lfilter", arguments, "ShapeException")
    f.refuses("Signal.lfilter", [z[0], a, x], "DTypeException")
    f.refuses("Signal.lfilter", [x[0], np.zeros(1), x], "IllegalArgumentException")
    f.refuses("Signal.lfilterZi", [b, np.array([1.0, -1])], "IllegalArgumentException")
    f.refuses("Signal.filtfilt", [b, a, x[:, :15]], "ShapeException")


def _sections(f: Family) -> None:
    x = f.array("float64", (3, 9, 60))
    for order in (1, 4, 5, 8, 11):
        sos = sp.butter(order, 0.3, output="sos")
        f.case("Signal.sosfilt", [sos, x[0, 0]], sp.sosfilt, RECURSIVE)
        state = f.array("float64", (len(sos), 3, 2, 60))
        f.case("Signal.sosfilt", [sos, x, 1, state], _with_state(sp.sosfilt), RECURSIVE)
        f.case("Signal.sosfiltZi", [sos], sp.sosfilt_zi, RECURSIVE)
        f.case("Signal.sosfiltfilt", [sos, x], sp.sosfiltfilt, RECURSIVE)
    sos = sp.butter(3, (0.1, 0.4), "bandpass", output="sos")
    for layout in LAYOUTS:
        for axis in (0, -1):
            single = f.array("float32", (6, 3, 19), layout)
            f.case("Signal.sosfilt", [sos.astype("float32"), single, axis], sp.sosfilt, close(1))
    for shape in ((2, 5000), (13, 1100)):
        f.case("Signal.sosfilt", [sos, f.array("float32", shape)], sp.sosfilt, RECURSIVE)
    offset = f.array("float64", (2000,), "c", between(1e8, 1e8 + 1))
    f.case(
        "Signal.sosfiltfilt", [sp.butter(4, 0.1, output="sos"), offset], sp.sosfiltfilt, RECURSIVE
    )
    state = f.array("float64", (3, 2))
    f.case(
        "Signal.sosfilt",
        [sos, offset[:0], 0, state],
        lambda _, x, __, state: {"output": x, "state": state},
    )
    for arguments in ([sos[:, :5], x], [sos[:0], x], [sos[0], x], [sos, x, 1, state]):
        f.refuses("Signal.sosfilt", arguments, "ShapeException")


def _resampling(f: Family) -> None:
    x, bound = f.array("float32", (2, 331)), close(8)
    for up, down in ((1, 2), (3, 1), (4, 6), (160, 441), (5, 5), (1, 400)):
        f.case("Signal.resamplePoly", [x, up, down], lambda *a: sp.resample_poly(*a, -1), bound)
    for other in (f.array("float64", (50, 3)), f.array("complex64", (50, 3)), x[:1, :3]):
        f.case("Signal.resamplePoly", [other, 3, 2, 0], sp.resample_poly, close(16))
    for count in (1, 2, 12, 31):
        taps = f.array("float32", (count,))
        f.case("Signal.resamplePoly", [x, 3, 2, 1, taps], sp.resample_poly, bound)
        for up, down in ((1, 1), (5, 3), (2, 7)):
            f.case("Signal.upfirdn", [taps, x, up, down, -1], sp.upfirdn, bound)
    for up, down in ((0, 1), (2, -1), (2**40, 3)):
        f.refuses("Signal.resamplePoly", [x, up, down], "IllegalArgumentException")


def _butter(order: int, band: str, cutoffs: list[float]) -> Any:
    """SciPy's own polynomials err by up to 100 epsilons, so its sections are multiplied out."""
    sos = sp.butter(order, cutoffs if cutoffs[1:] else cutoffs[0], band.lower(), output="sos")
    b, a = (
        functools.reduce(np.convolve, rows)[: order * len(cutoffs) + 1].astype(DOUBLE)
        for rows in np.split(sos.astype(np.longdouble), 2, 1)
    )
    return {"b": b, "a": a, "sos": sos}


def _designs(f: Family) -> None:
    bands = [(band, [cutoff]) for band in ("LOWPASS", "HIGHPASS") for cutoff in (0.002, 0.3, 0.9)]
    for edges in ([0.1, 0.15], [0.02, 0.8], [0.6, 0.95]):
        bands += [("BANDPASS", edges), ("BANDSTOP", edges)]
    for band, cutoffs in bands:
        for order in (1, 2, 3, 6, 9):
            f.case("Signal.butter", [order, band, cutoffs], _butter, close(64))
        f.case(
            "Signal.firwin",
            [java("Signal.hamming", DOUBLE, 31), band, cutoffs],
            lambda *_: sp.firwin(31, cutoffs, pass_zero=band.lower()),
            close(32),
        )
    # The gain is far below the other coefficients.
    f.case("Signal.butter", [8, 0.01], lambda *_: _butter(8, "LOWPASS", [0.01]), tolerance(1e-13))
    for arguments in ([0, 0.5], [101, 0.5], [2, 0.0], [2, 1.0], [2, "BANDPASS", [0.4, 0.2]]):
        f.refuses("Signal.butter", arguments, "IllegalArgumentException")
    f.refuses("Signal.firwin", [np.ones(4), "HIGHPASS", [0.5]], "IllegalArgumentException")
    for n in (0, 1, 2, 9, 400):
        for name in ("hann", "hamming", "blackman"):
            window = getattr(sp.windows, name)
            f.case(f"Signal.{name}", [DOUBLE, n], lambda _, n: window(n), close(4, lambda *_: 1))
            f.case(
                f"Signal.{name}",
                [DOUBLE, n, False],
                lambda _, *a: window(*a),
                close(4, lambda *_: 1),
            )
        for beta in (0.0, 5.0, 40.0):
            given = [DOUBLE, n, beta, n % 2 == 1]
            f.case("Signal.kaiser", given, lambda _, *a: sp.windows.kaiser(*a), close(64))
    f.refuses("Signal.hann", [DOUBLE, -1], "IllegalArgumentException")
    f.refuses("Signal.hann", [np.dtype("int32"), 4], "DTypeException")


def define(f: Family) -> None:
    _convolutions(f)
    _polynomials(f)
    _sections(f)
    _resampling(f)
    _designs(f)

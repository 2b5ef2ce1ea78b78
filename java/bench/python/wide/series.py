"""Moving statistics against pandas, and NumPy's functions of samples."""

from collections.abc import Iterator

import numpy as np

from wide.table import Data, Machine, Row, between, real

_TARGET = {"pandas": 3.0}


def _rolling(name: str, window: int, x: Data, axis: int = 0) -> Row:
    frame = "pandas.Series(a)" if len(x.shape) == 1 else f"pandas.DataFrame(a{'.T' * axis})"
    java = f"a.rolling({window}, {axis}).{name}()"
    pandas = f"s = {frame}; s.rolling({window}).{name}().to_numpy(){'.T' * axis}"
    return Row(f"{name}{window}along{axis}", [x], java, "", pandas=pandas, targets=_TARGET)


def rows(m: Machine) -> Iterator[Row]:
    line = real(1_000_000, dtype="float64")
    for name in ("mean", "std", "max", "median"):
        yield from (_rolling(name, window, line) for window in (5, 100, 10_000))
        yield _rolling(name, 100, real(1_000_000))
        yield _rolling(name, 20, real(10_000, dtype="float64"))
        yield from (_rolling(name, 20, real(1000, 1000, dtype="float64"), axis) for axis in (0, 1))
    for name in ("mean", "std"):
        pandas = f"s = pandas.Series(a); s.ewm(alpha=0.1).{name}().to_numpy()"
        yield Row(f"ewm{name.title()}", [line], f"a.ewm(0.1, 0).{name}()", "", pandas=pandas)

    places = Data(lambda rng: np.sort(rng.standard_normal(1000)), (1000,), "float64")
    values, weights = real(1000, dtype="float64"), between(0, 1, 1_000_000, dtype="float64")
    ascending = Data(lambda rng: np.linspace(-3, 3, 1_000_000), (1_000_000,), "float64")
    for name, x in (("interp", line), ("interpAscending", ascending)):
        yield Row(name, [x, places, values], "a.interp(b, c)", "", "np.interp(a, b, c)")
    yield Row("gradient", [line], "a.gradient(0)", "torch.gradient(a)[0]", "np.gradient(a)")
    yield Row("trapezoid", [line], "a.trapezoid(0)", "torch.trapezoid(a)", "np.trapezoid(a)")
    yield Row("average", [line, weights], "a.average(b)", "", "np.average(a, weights=b)")
    java = "Polynomials.polyval(b, a)"
    yield Row("polyval", [line, real(6, dtype="float64")], java, "", "np.polyval(b, a)")
    yield Row("polyfit", [line, weights], "Polynomials.polyfit(a, b, 3)", "", "np.polyfit(a, b, 3)")
    numpy = "np.histogram2d(a, b, 64)"
    yield Row("histogram2d", [line, weights], "a.histogram2d(b, 64, 64)", "", numpy)
    labels = between(0, 100, 1_000_000, dtype="int64")
    yield Row("lexSort", [line, labels], "Tensors.lexSort(0, a, b)", "", "np.lexsort((a, b))")
    # NumPy leaves the order on either side open, so the results are not compared.
    for x in (real(1_000_000), real(1000, 1000)):
        for name in ("partition", "argPartition"):
            kth = x.shape[-1] // 3
            java, numpy = f"a.{name}({kth}, -1)", f"np.{name.lower()}(a, {kth})"
            yield Row(name, [x], java, "", numpy, random=True)

"""The relatives of the error and gamma functions."""

from collections.abc import Iterator

from wide.table import Machine, Row, between


def rows(m: Machine) -> Iterator[Row]:
    side = m.large if m.gpu else 256
    for dtype in ("float32", "float64"):
        positive, unit = (between(0.01, most, side, side, dtype=dtype) for most in (20, 0.999))
        for name, x, torch, scipy in (
            ("erfc", unit, "a.erfc()", "erfc"),
            ("erfInv", unit, "a.erfinv()", "erfinv"),
            ("gamma", positive, "", "gamma"),
            ("logGamma", positive, "a.lgamma()", "gammaln"),
            ("digamma", positive, "a.digamma()", "digamma"),
        ):
            yield Row(name, [x], f"a.{name}()", torch, scipy=f"scipy.special.{scipy}(a)")
        scipy = "scipy.special.betaln(a, b)"
        yield Row("logBeta", [positive, positive], "a.logBeta(b)", "", scipy=scipy)

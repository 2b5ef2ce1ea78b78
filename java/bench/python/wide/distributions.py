"""The named distributions. The parameters are `a`, or a number with the length of `a`."""

from collections.abc import Iterator

import numpy as np

from wide.table import Data, Machine, Row

_GENERATOR = "rng = np.random.default_rng(0); rng."


def _rows(name: str, value: float, count: int, java: str, torch: str, numpy: str) -> Iterator[Row]:
    """`java` and `numpy` take the parameter and the shape."""
    a = Data(lambda rng: rng.uniform(value, 1.5 * value, count), (count,), "float64")
    by_tensor = (java.format("a", ""), torch, _GENERATOR + numpy.format("a", "None"))
    yield Row(f"{name}-tensor", [a], "RNG." + by_tensor[0], *by_tensor[1:], random=True)
    by_number = ("RNG." + java.format(value, ", a.length()"), torch)
    yield Row(name, [a], *by_number, _GENERATOR + numpy.format(value, "a.size"), random=True)


def rows(m: Machine) -> Iterator[Row]:
    count = 1 << (24 if m.gpu else 18)
    exponential = ("exponential({}, FLOAT64{})", "torch.empty_like(a).exponential_()")
    yield from _rows("exponential", 2.0, count, *exponential, "exponential({}, {})")
    gamma = ("chiSquare({}, FLOAT64{})", "torch._standard_gamma(a / 2)", "chisquare({}, {})")
    beta = "torch.distributions.Beta(a, a, validate_args=False).sample()"
    for size, value in (("small", 0.5), ("large", 5.0)):
        yield from _rows(f"chiSquare-{size}", value, count, *gamma)
        both = ("beta({0}, {0}, FLOAT64{1})", beta, "beta({0}, {0}, {1})")
        yield from _rows(f"beta-{size}", value, count, *both)
    for size, value in (("small", 4.0), ("large", 200.0)):
        poisson = ("poisson({}{})", "torch.poisson(a).long()", "poisson({}, {})")
        yield from _rows(f"poisson-{size}", value, count, *poisson)
    for size, trials in (("small", 12), ("large", 1000)):
        a = Data(lambda _: np.full(count, 0.3), (count,), "float64")
        torch = f"n = torch.full_like(a, {trials}); torch.binomial(n, a).long()"
        numpy = f"{_GENERATOR}binomial({trials}, 0.3, a.size)"
        java = f"RNG.binomial({trials}, 0.3, a.length())"
        yield Row(f"binomial-{size}", [a], java, torch, numpy, random=True)

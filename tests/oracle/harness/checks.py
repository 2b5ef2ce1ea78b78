"""How near a float result must be. Integers, booleans, NaN and infinities always match exactly."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import ml_dtypes
import numpy as np

from harness.data import Array


@dataclass(frozen=True)
class Check:
    ulps: int = 0
    signed_zero: bool = True
    rtol: float = 0.0
    atol: float = 0.0
    epsilons: float = 0.0
    scale: Callable[..., Any] | None = None

    @property
    def bounded(self) -> bool:
        return bool(self.rtol or self.atol or self.epsilons)

    @property
    def exact(self) -> bool:
        return not (self.ulps or self.bounded)

    def given(self, options: dict[str, Any]) -> "Check":
        """The same check, with a `scale` that takes the first argument and these keywords."""
        scale = self.scale
        return replace(self, scale=lambda x, *_: scale(x, **options)) if scale else self

    def bounds(self, expected: Array, arguments: list[Any]) -> tuple[float, Array]:
        """The relative error allowed, and the absolute one for all elements or for each."""
        if not self.epsilons:
            return self.rtol, np.array(self.atol)
        info = ml_dtypes.finfo(expected.dtype)
        eps = min(float(info.eps), float(np.finfo(np.float32).eps))
        if self.scale:
            size = np.broadcast_to(np.asarray(self.scale(*arguments), np.float64), expected.shape)
        else:
            sizes = np.abs(expected.astype(np.complex128))
            size = sizes.max(initial=0, where=np.isfinite(sizes))
        floor = float(info.smallest_subnormal)
        return float(info.eps), np.asarray(self.epsilons * eps * size + floor)


EXACT = Check()
"""The same bits, except that any NaN matches any other."""

EQUAL = Check(signed_zero=False)
"""As EXACT, but 0.0 matches -0.0: for results whose zero NumPy itself leaves to chance."""


def ulp(count: int) -> Check:
    """At most `count` floats away from the correctly rounded result, in each part if complex."""
    return Check(ulps=count)


def tolerance(rtol: float, atol: float = 0.0) -> Check:
    """Within `atol + rtol * |expected|`, whatever the dtype."""
    return Check(signed_zero=False, rtol=rtol, atol=atol)


def close(epsilons: float, scale: Callable[..., Any] | None = None) -> Check:
    """Within `epsilons * eps * scale`, plus the rounding of the result.

    eps is float64's for a float64 result and otherwise float32's, in which half types accumulate.
    `scale` takes the reference's arguments and gives each element's scale, such as the sum of the
    magnitudes that were added. Without it the scale is the largest finite expected magnitude.
    Both parts of a complex element have this same bound.
    """
    return Check(signed_zero=False, epsilons=epsilons, scale=scale)

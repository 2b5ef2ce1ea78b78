"""Each op as a user of Tandem writes it, and as the peer's best idiom, on operands `a` to `e`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from model import Input, coin, normal, uniform

SCIPY = "import scipy.special as sp; "
FUNCTIONAL = "F = torch.nn.functional; "
GENERATOR = "rng = np.random.default_rng(0); "


@dataclass(frozen=True)
class Op:
    name: str
    inputs: list[Input]
    java: str
    numpy: str = ""
    torch: str = ""
    """Given where NumPy lacks the op. `numpy` may then compose it of others."""
    broadcasts: bool = False
    """Whether the last operand may be one row."""
    promotes: bool = False
    """Whether the last operand may be of a wider dtype."""
    in_place: bool = False
    """Whether the result is an operand, and so is not freed."""
    random: bool = False
    compared: int = 0
    """Which of several results is compared with the peer's."""


def _names(text: str) -> Iterator[tuple[str, str]]:
    """Each word is Tandem's name, followed by `:` and NumPy's where that differs."""
    for word in text.split():
        ours, _, theirs = word.partition(":")
        yield ours, theirs or ours


def _elementwise(side: int) -> Iterator[Op]:
    real, mask = normal(side, side), coin(side, side)
    positive, unit = uniform(0.1, 10, side, side), uniform(-0.99, 0.99, side, side)
    integer = uniform(0, 31, side, side, dtype="int32")
    ufuncs: list[tuple[list[Input], str]] = [
        ([real], "neg:negative positive abs sign square reciprocal floor ceil trunc round:rint"),
        ([real], "exp expm1 sin cos tan atan sinh cosh tanh asinh"),
        ([real], "isNaN:isnan isInfinite:isinf isFinite:isfinite signBit:signbit"),
        ([positive], "sqrt log log1p log2 log10"),
        ([unit], "asin acos atanh"),
        ([uniform(1, 10, side, side)], "acosh"),
        ([real, real], "add:+ sub:- mul:* div:/ maximum minimum fmax fmin atan2 hypot"),
        ([real, real], "logAddExp:logaddexp copySign:copysign nextAfter:nextafter"),
        ([real, real], "eq:== neq:!= lt:< lte:<= gt:> gte:>="),
        ([real, positive], "floorDiv:// remainder:%"),
        ([positive, real], "pow:**"),
        ([mask], "logicalNot:logical_not"),
        ([mask, mask], "logicalAnd:& logicalOr:| logicalXor:^"),
        ([integer], "bitwiseNot:invert"),
        ([integer, integer], "bitwiseAnd:& bitwiseOr:| bitwiseXor:^ leftShift:<< rightShift:>>"),
    ]
    for inputs, names in ufuncs:
        binary = len(inputs) == 2
        for ours, theirs in _names(names):
            call = f"np.{theirs}({'a, b' if binary else 'a'})"
            numpy = call if theirs.isidentifier() else f"a {theirs} b"
            op = Op(ours, inputs, f"a.{ours}({'b' * binary})", numpy, broadcasts=binary)
            yield replace(op, promotes=binary and inputs[0] is not mask)
    for op in (
        Op("clip", [real, unit, positive], "a.clip(b, c)", "a.clip(b, c)"),
        Op("where", [mask, real, real], "Tensors.where(a, b, c)", "np.where(a, b, c)"),
    ):
        yield replace(op, broadcasts=True, promotes=True)
    yield Op("dup", [real], "a.dup()", "a.copy()")
    yield Op("relu", [real], "a.relu()", "np.maximum(a, 0)")
    gelu_tanh = "0.5 * a * (1 + np.tanh(a * (0.7978846 + 0.03567741 * a * a)))"
    for name, numpy, torch in (
        ("erf", SCIPY + "sp.erf(a)", "a.erf()"),
        ("sigmoid", SCIPY + "sp.expit(a)", "a.sigmoid()"),
        ("silu", "a / (1 + np.exp(-a))", FUNCTIONAL + "F.silu(a)"),
        ("gelu", SCIPY + "a * sp.ndtr(a)", FUNCTIONAL + "F.gelu(a)"),
        ("geluTanh", gelu_tanh, FUNCTIONAL + "F.gelu(a, approximate='tanh')"),
    ):
        yield Op(name, [real], f"a.{name}()", numpy, torch)
    yield Op("cbrt", [real], "a.cbrt()", "np.cbrt(a)")
    for inputs, names in (
        ([positive], "erfc gamma logGamma:gammaln digamma"),
        ([uniform(0.01, 0.99, side, side)], "erfInv:erfinv erfcInv:erfcinv"),
        ([positive, positive], "beta logBeta:betaln"),
    ):
        binary = len(inputs) == 2
        for ours, theirs in _names(names):
            scipy = f"{SCIPY}sp.{theirs}({'a, b' if binary else 'a'})"
            yield Op(ours, inputs, f"a.{ours}({'b' * binary})", scipy)


def _along_axis(side: int) -> Iterator[Op]:
    """Each runs along the last axis; the transposed layout makes that the strided one."""
    real, positive = normal(side, side), uniform(0.1, 10, side, side)
    near_one = uniform(0.99, 1.01, side, side)
    # A ufunc's method, or else an array's, skips the Python that wraps NumPy's function.
    for draw, call, names in (
        (positive, "np.{}.reduce(a, -1)", "sum:add min:minimum max:maximum"),
        (positive, "np.{}.reduce(a, -1)", "nanMin:fmin nanMax:fmax"),
        (near_one, "np.{}.reduce(a, -1)", "prod:multiply"),
        (coin(side, side), "np.{}.reduce(a, -1)", "any:logical_or all:logical_and"),
        (positive, "np.{}.accumulate(a, -1)", "cumsum:add"),
        (near_one, "np.{}.accumulate(a, -1)", "cumprod:multiply"),
        (positive, "a.{}(-1)", "mean argMin:argmin argMax:argmax variance:var std"),
        (positive, "np.{}(a, axis=-1)", "median countNonzero:count_nonzero sort"),
        (positive, "np.{}(a, -1)", "nanSum:nansum nanMean:nanmean nanMedian:nanmedian"),
        (positive, "np.{}(a, -1)", "nanArgMin:nanargmin nanArgMax:nanargmax"),
        (positive, "np.{}(a, -1)", "nanVariance:nanvar nanStd:nanstd nanCumsum:nancumsum"),
        (near_one, "np.{}(a, -1)", "nanProd:nanprod nanCumprod:nancumprod"),
    ):
        for ours, theirs in _names(names):
            yield Op(ours, [draw], f"a.{ours}(-1)", call.format(theirs))
    for name, numpy, torch in (
        ("diff", "a[:, 1:] - a[:, :-1]", ""),
        ("norm1", "np.add.reduce(np.abs(a), -1)", ""),
        ("norm2", "np.sqrt(np.vecdot(a, a)) || np.sqrt(np.einsum('ij,ij->i', a, a))", ""),
        ("normMax", "np.maximum.reduce(np.abs(a), -1)", ""),
        ("argSort", "a.argsort(-1, stable=True)", ""),
        ("logSumExp", "idioms.log_sum_exp(a)", "a.logsumexp(-1)"),
        ("softmax", "idioms.softmax(a)", "a.softmax(-1)"),
        ("logSoftmax", "a - idioms.log_sum_exp(a)[:, None]", "a.log_softmax(-1)"),
    ):
        yield Op(name, [real], f"a.{name}(-1)", numpy, torch)
    k = min(10, side // 2)
    yield Op("topK", [real], f"a.topK({k}, -1)", f"idioms.top(a, {k})", f"a.topk({k})")
    yield Op("quantile", [real], "a.quantile(0.25, -1)", "np.quantile(a, 0.25, -1)")


def _arranging(side: int) -> Iterator[Op]:
    real, mask = normal(side, side), coin(side, side)
    rows = uniform(0, side, side, dtype="int64")
    positions = uniform(0, side, side, side, dtype="int64")
    for op in (
        Op("concat", [real, real], "Tensors.concat(1, a, b)", "np.concatenate((a, b), 1)"),
        Op("stack", [real, real], "Tensors.stack(0, a, b)", "np.array((a, b)) || np.stack((a, b))"),
    ):
        yield replace(op, promotes=True)
    yield from (
        Op("unique", [real], "a.unique()", "np.unique(a)"),
        Op("tril", [real], "a.tril()", "np.tril(a)"),
        Op("tile", [real], "a.tile(1, 2)", "np.tile(a, (1, 2))"),
        Op("repeat", [real], "a.repeat(2, 1)", "a.repeat(2, 1)"),
        Op("roll", [real], "a.roll(7, 1)", "np.roll(a, 7, 1)"),
        Op(
            "pad",
            [real],
            "a.pad(new long[][] {{3, 3}}, PadMode.REFLECT)",
            "np.pad(a, 3, 'reflect')",
        ),
        Op("take", [real, rows], "a.take(b, 1)", "a.take(b, 1) || a[:, b]"),
        Op(
            "takeAlongAxis",
            [real, positions],
            "a.takeAlongAxis(b, 1)",
            "np.take_along_axis(a, b, 1)",
        ),
        Op("argWhere", [mask], "a.argWhere()", "np.argwhere(a)"),
        Op("getByMask", [real, mask], "a.get(Index.of(b))", "a[b]"),
        Op("embedding", [rows, real], "Nn.embedding(a, b)", "b.take(a, 0) || b[a]"),
    )
    half: Input = lambda _: np.array(0.5, np.float32)  # noqa: E731
    for name, inputs, java, numpy in (
        ("putByMask", [real, mask], "a.put(Index.of(b), 0.5)", "np.putmask(a, b, 0.5)"),
        ("putRows", [real, rows, real], "a.put(Index.of(b), c)", "a.__setitem__(b, c)"),
        ("addAt", [real, rows, real], "a.addAt(Index.of(b), c)", "np.add.at(a, b, c)"),
        (
            "scatter",
            [real, positions, half],
            "a.scatteri(b, c, 1)",
            "np.put_along_axis(a, b, c, 1)",
        ),
    ):
        yield Op(name, inputs, java, f"{numpy} or a", in_place=True)


def _images(side: int) -> Iterator[Op]:
    half, mean = side // 2, "idioms.fold_quads(a, np.add) / 4"
    for name, java, numpy, torch in (
        ("maxPool2d", "2", "idioms.fold_quads(a, np.maximum)", "torch.max_pool2d(a, 2)"),
        ("avgPool2d", "2", mean, "F.avg_pool2d(a, 2)"),
        (
            "resize",
            f"{half}, {half}, ResizeMode.BILINEAR",
            mean,
            f"F.interpolate(a, ({half}, {half}), mode='bilinear')",
        ),
    ):
        image = normal(1, 1, side, side)
        yield Op(name, [image], f"Nn.{name}(a, {java})", numpy, FUNCTIONAL + torch)


def _creations(side: int) -> Iterator[Op]:
    n = side * side
    for name, java, numpy in (
        ("full", f"FLOAT32, 0.5, {n}", f"{n}, 0.5, np.float32"),
        ("arange", f"FLOAT32, {n}", f"{n}, dtype=np.float32"),
        ("linspace", f"FLOAT64, 0, 1, {n}", f"0, 1, {n}"),
        ("eye", f"FLOAT32, {side}", f"{side}, dtype=np.float32"),
    ):
        yield Op(name, [], f"Tensors.{name}({java})", f"np.{name}({numpy})")
    for name, java, numpy in (
        ("uniform", f"FLOAT32, {n}", f"random({n}, np.float32)"),
        ("normal", f"FLOAT32, {n}", f"standard_normal({n}, np.float32)"),
        ("integers", f"0, 1000, INT64, {n}", f"integers(0, 1000, {n})"),
        ("bernoulli", f"0.3, {n}", f"random({n}, np.float32) < 0.3"),
        ("permutation", f"{n}", f"permutation({n})"),
        ("gamma", f"2.5, 1, FLOAT64, {n}", f"gamma(2.5, 1, {n})"),
    ):
        yield Op(name, [], f"RNG.{name}({java})", f"{GENERATOR}rng.{numpy}", random=True)


def of_any_size(side: int) -> list[Op]:
    """The ops that both the sweep and the small suite run, on [side, side] float32."""
    families = (_elementwise, _along_axis, _arranging, _images, _creations)
    return [op for family in families for op in family(side)]

"""The ops at 1M float32 elements, against NumPy."""

from collections.abc import Iterator

from model import TANDEM, Case, Input, coin, normal, uniform

SHAPE = (1024, 1024)
ANY = normal(*SHAPE)
POSITIVE = uniform(0.1, 10, *SHAPE)
UNIT = uniform(-0.99, 0.99, *SHAPE)
INTEGER = uniform(0, 31, *SHAPE, dtype="int32")
MASK = coin(*SHAPE)
ROWS = uniform(0, 1024, 1024, dtype="int64")
POSITIONS = uniform(0, 1024, *SHAPE, dtype="int64")
SCIPY = "import scipy.special as sp; "

# The inputs, and Tandem's names for them, each followed by `:` and NumPy's where that differs.
UFUNCS: list[tuple[list[Input], str]] = [
    ([ANY], "neg:negative positive abs sign square reciprocal floor ceil trunc round:rint"),
    ([ANY], "exp expm1 sin cos tan atan sinh cosh tanh asinh"),
    ([ANY], "isNaN:isnan isInfinite:isinf isFinite:isfinite signBit:signbit"),
    ([POSITIVE], "sqrt log log1p log2 log10"),
    ([UNIT], "asin acos atanh"),
    ([uniform(1, 10, *SHAPE)], "acosh"),
    ([ANY, ANY], "add sub:subtract mul:multiply div:divide maximum minimum atan2 hypot"),
    ([ANY, ANY], "fmax fmin"),
    ([ANY, ANY], "logAddExp:logaddexp copySign:copysign nextAfter:nextafter"),
    ([ANY, ANY], "eq:equal neq:not_equal lt:less lte:less_equal gt:greater gte:greater_equal"),
    ([ANY, POSITIVE], "floorDiv:floor_divide remainder"),
    ([POSITIVE, ANY], "pow"),
    ([ANY, UNIT, POSITIVE], "clip"),
    ([MASK], "logicalNot:logical_not"),
    ([MASK, MASK], "logicalAnd:logical_and logicalOr:logical_or logicalXor:logical_xor"),
    ([INTEGER], "bitwiseNot:invert"),
    ([INTEGER, INTEGER], "bitwiseAnd:bitwise_and bitwiseOr:bitwise_or bitwiseXor:bitwise_xor"),
    ([INTEGER, INTEGER], "leftShift:left_shift rightShift:right_shift"),
]

# Each runs along the last axis; the transposed layout makes that the strided one.
ALONG_AXIS: list[tuple[Input, str]] = [
    (POSITIVE, "sum mean min max argMin:argmin argMax:argmax variance:var std median cumsum"),
    (POSITIVE, "nanSum:nansum nanMean:nanmean nanMin:nanmin nanMax:nanmax nanMedian:nanmedian"),
    (POSITIVE, "nanArgMin:nanargmin nanArgMax:nanargmax nanVariance:nanvar nanStd:nanstd"),
    (uniform(0.99, 1.01, *SHAPE), "prod nanProd:nanprod cumprod nanCumprod:nancumprod"),
    (POSITIVE, "nanCumsum:nancumsum countNonzero:count_nonzero diff sort"),
    (MASK, "any all"),
]

OTHERS: list[tuple[str, list[Input], str]] = [
    ("Tensors.where", [MASK, ANY, ANY], "np.where(a, b, c)"),
    ("Tensor.dup", [ANY], "a.copy()"),
    ("Tensor.erf", [ANY], SCIPY + "sp.erf(a)"),
    ("Tensor.sigmoid", [ANY], SCIPY + "sp.expit(a)"),
    ("Tensor.relu", [ANY], "np.maximum(a, 0)"),
    ("Tensor.silu", [ANY], "a / (1 + np.exp(-a))"),
    ("Tensor.gelu", [ANY], SCIPY + "a * sp.ndtr(a)"),
    ("Tensor.geluTanh", [ANY], "0.5 * a * (1 + np.tanh(a * (0.7978846 + 0.03567741 * a * a)))"),
    ("Tensor.norm1 -1", [ANY], "np.abs(a).sum(-1)"),
    ("Tensor.norm2 -1", [ANY], "np.sqrt(np.einsum('ij,ij->i', a, a))"),
    ("Tensor.normMax -1", [ANY], "np.abs(a).max(-1)"),
    ("Tensor.logSumExp -1", [ANY], "idioms.log_sum_exp(a)"),
    ("Tensor.softmax -1", [ANY], "idioms.softmax(a)"),
    ("Tensor.logSoftmax -1", [ANY], "a - idioms.log_sum_exp(a)[:, None]"),
    ("Tensor.quantile 0.25 -1", [ANY], "np.quantile(a, 0.25, -1)"),
    ("Tensor.argSort -1", [ANY], "np.argsort(a, -1, stable=True)"),
    ("Tensor.topK 10 -1", [ANY], "idioms.top(a, 10)"),
    ("Tensor.unique", [ANY], "np.unique(a)"),
    ("Tensor.tril", [ANY], "np.tril(a)"),
    ("ShapingCases.concat", [ANY, ANY], "np.concatenate([a, b], 1)"),
    ("ShapingCases.stack", [ANY, ANY], "np.stack([a, b])"),
    ("ShapingCases.tile", [ANY], "np.tile(a, (1, 2))"),
    ("ShapingCases.repeat", [ANY], "a.repeat(2, 1)"),
    ("ShapingCases.roll", [ANY], "np.roll(a, 7, 1)"),
    ("ShapingCases.pad", [ANY], "np.pad(a, 3, 'reflect')"),
    ("Tensor.take 1", [ANY, ROWS], "a.take(b, 1)"),
    ("Tensor.takeAlongAxis 1", [ANY, POSITIONS], "np.take_along_axis(a, b, 1)"),
    ("Tensor.argWhere", [MASK], "np.argwhere(a)"),
    ("ShapingCases.getByMask", [ANY, MASK], "a[b]"),
    ("ShapingCases.putByMask", [ANY, MASK], "np.putmask(a, b, 0.5) or a"),
    ("ShapingCases.putRows", [ANY, ROWS, ANY], "a.__setitem__(b, c) or a"),
    ("ShapingCases.addAt", [ANY, ROWS, ANY], "np.add.at(a, b, c) or a"),
    ("ShapingCases.scatter", [ANY, POSITIONS], "np.put_along_axis(a, b, 0.5, 1) or a"),
    ("Nn.embedding", [ROWS, ANY], "b[a]"),
    ("Nn.maxPool2d 2", [ANY], "idioms.fold_quads(a, np.maximum)"),
    ("Nn.avgPool2d 2", [ANY], "idioms.fold_quads(a, np.add) / 4"),
    ("ShapingCases.resize", [ANY], "idioms.fold_quads(a, np.add) / 4"),
]

# These have no input, and so one layout. Their names are methods of ShapingCases.
CREATIONS = {
    "full": "np.full(2**20, 0.5, np.float32)",
    "arange": "np.arange(2**20, dtype=np.float32)",
    "linspace": "np.linspace(0, 1, 2**20)",
    "eye": "np.eye(1024, dtype=np.float32)",
}
DRAWS = {
    "uniform": "rng.random(2**20, np.float32)",
    "normal": "rng.standard_normal(2**20, np.float32)",
    "integers": "rng.integers(0, 1000, 2**20)",
    "bernoulli": "rng.random(2**20, np.float32) < 0.3",
    "permutation": "rng.permutation(2**20)",
}


def _names(text: str) -> Iterator[tuple[str, str]]:
    for word in text.split():
        ours, _, theirs = word.partition(":")
        yield f"Tensor.{ours}", f"np.{theirs or ours}"


def _ops() -> Iterator[tuple[str, list[Input], str]]:
    for inputs, names in UFUNCS:
        operands = ", ".join("abc"[: len(inputs)])
        yield from ((ours, inputs, f"{theirs}({operands})") for ours, theirs in _names(names))
    for draw, names in ALONG_AXIS:
        yield from (
            (f"{ours} -1", [draw], f"{theirs}(a, axis=-1)") for ours, theirs in _names(names)
        )
    yield from OTHERS


def cases() -> list[Case]:
    found = []
    for java, inputs, python in _ops():
        op = java.split()[0].partition(".")[2]
        for layout in ("contiguous", "transposed"):
            code = {TANDEM: java, "NumPy": python}
            found.append(Case(f"{op}-{layout}", op, inputs, code, layout=layout))
    for op, python in (CREATIONS | DRAWS).items():
        code = {TANDEM: f"ShapingCases.{op}", "NumPy": f"rng = np.random.default_rng(0); {python}"}
        found.append(Case(f"{op}-contiguous", op, [], code, random=op in DRAWS))
    return found

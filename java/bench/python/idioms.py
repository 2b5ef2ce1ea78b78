"""The peers' best idioms that take more than one expression."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def softmax(x: Array) -> Array:
    result = x - x.max(-1, keepdims=True)
    np.exp(result, out=result)
    result /= result.sum(-1, keepdims=True)
    return result


def log_sum_exp(x: Array) -> Array:
    largest = x.max(-1)
    shifted = x - largest[..., None]
    return np.log(np.exp(shifted, out=shifted).sum(-1)) + largest


def layer_norm(x: Array, weight: Array, bias: Array) -> Array:
    result = x - x.mean(-1, keepdims=True)
    result /= np.sqrt(np.vecdot(result, result)[..., None] / x.shape[-1] + 1e-5)
    result *= weight
    result += bias
    return result


def top(scores: Array, k: int) -> tuple[Array, Array]:
    indices = np.argpartition(scores, -k)[..., -k:]
    values = np.take_along_axis(scores, indices, -1)
    order = np.argsort(-values)
    return np.take_along_axis(values, order, -1), np.take_along_axis(indices, order, -1)


def fold_quads(x: Array, fold: np.ufunc) -> Array:
    """Folds each 2×2 square of pixels into one."""
    rows = fold(x[..., ::2, :], x[..., 1::2, :])
    return fold(rows[..., ::2], rows[..., 1::2])


def chain(x: Any, weight: Any, bias: Any) -> Any:
    """PyTorch's form of the hundred ops of ChainCases.java."""
    for _ in range(10):
        gated = (x @ weight + bias).tanh() * x
        x = ((gated - gated.mean(1, keepdim=True)).abs() + 1).sqrt() * 0.5
    return x

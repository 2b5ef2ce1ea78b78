"""A worker process for one Python library. workers.py describes the commands."""

import importlib
import sys
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import encoders
import idioms
import steps

VIEWS: dict[str, Callable[[Any], Any]] = {
    "contiguous": lambda array: array,
    "transposed": lambda array: array if array.ndim < 2 else array.mT,
    "sliced": lambda array: array[..., 1:-1],
    "stepped": lambda array: array[::2],
}


class Peer:
    def __init__(self, module: str) -> None:
        self.library: Any = importlib.import_module(module)
        self.names: dict[str, Any] = {}
        self.expression = ""

    def version(self) -> str:
        return str(self.library.__version__)

    def load(self, code: str, *operands: str) -> str:
        """`code` is statements that prepare, then after the last `;` the expression to time.

        Where the best idiom depends on the operands, `||` separates several, and the fastest runs.
        """
        pairs = [operand.split(":", 1) for operand in operands]
        arrays = [np.load(file) for _, file in pairs]
        if self.library.__name__ == "torch":
            self.library.set_grad_enabled(False)
            # Cloned, so that PyTorch has its own alignment.
            arrays = [self.library.from_numpy(array).clone() for array in arrays]
        arrays = [VIEWS[view](array) for (view, _), array in zip(pairs, arrays, strict=True)]
        self.names = {"np": np, "idioms": idioms, "encoders": encoders, "steps": steps}
        self.names[self.library.__name__] = self.library
        self.names.update(zip("abcde", arrays, strict=False))
        setup, _, expression = code.rpartition(";")
        exec(setup, self.names)
        choices = [choice.strip() for choice in expression.split("||")]
        self.expression = min(choices, key=self._least_time) if choices[1:] else choices[0]
        return ""

    def _least_time(self, expression: str) -> float:
        timer = timeit.Timer(expression, globals=self.names)
        calls = max(1, int(1e-4 / min(timer.repeat(2, 1))))
        return min(timer.repeat(5, calls)) / calls

    def threads(self, count: str) -> str:
        name = self.library.__name__
        if name in ("torch", "numexpr"):
            self.library.set_num_threads(int(count))
        elif name == "onnxruntime":
            encoders.Onnx.threads = int(count)
        else:
            importlib.import_module("threadpoolctl").threadpool_limits(int(count))
        return ""

    def save(self, file: str, part: str) -> str:
        result = eval(self.expression, self.names)
        values = result[int(part)] if isinstance(result, tuple) else result
        np.save(file, values.numpy() if hasattr(values, "numpy") else values)
        return ""

    def measure(self, milliseconds: str, _callers: str) -> str:
        timer = timeit.Timer(self.expression, globals=self.names)
        budget = int(milliseconds) / 1e3
        calls, seconds = 1, timer.timeit(1)
        while seconds < budget:
            batch = max(1, min(10 * calls, int((budget - seconds) * calls / seconds)))
            seconds += timer.timeit(batch)
            calls += batch
        return str(seconds / calls * 1e9)


if __name__ == "__main__":
    np.seterr(all="ignore")
    peer = Peer(sys.argv[1])
    for line in sys.stdin:
        command, *arguments = line.rstrip("\n").split("\t")
        print("=" + getattr(peer, command)(*arguments), flush=True)

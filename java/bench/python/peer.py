"""A worker process for one Python library. workers.py describes the commands."""

import contextlib
import importlib
import math
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import encoders
import idioms
import resnets
import steps

VIEWS: dict[str, Callable[[Any], Any]] = {
    "contiguous": lambda array: array,
    "transposed": lambda array: array if array.ndim < 2 else array.mT,
    "sliced": lambda array: array[..., 1:-1],
    "stepped": lambda array: array[::2],
    "channelsLast": lambda array: array.swapaxes(1, 3).swapaxes(2, 3),
}


class Peer:
    def __init__(self, module: str) -> None:
        self.library: Any = importlib.import_module(module)
        self.names: dict[str, Any] = {}
        self.expression = ""
        self.device = "cpu"
        self.workers = contextlib.ExitStack()

    def gpu(self) -> str:
        """float32 means float32, as it does in Tandem, and cuDNN may search for its best."""
        self.device = "cuda"
        backends = self.library.backends
        backends.cudnn.allow_tf32 = backends.cuda.matmul.allow_tf32 = False
        backends.cudnn.benchmark = True
        return self.library.cuda.get_device_name()

    def _input(self, steps: str, file: str) -> Any:
        array, torch = np.load(file), self.library.__name__ == "torch"
        if torch:
            # Copied, so that PyTorch has its own alignment.
            array = self.library.from_numpy(array).to(self.device, copy=True)
        for step in steps.split():
            name, _, value = step.partition("=")
            if name == "cast":
                array = array.to(getattr(self.library, value)) if torch else array.astype(value)
            elif name == "repeat":
                shape, flat = [int(size) for size in value.split("x")], array.ravel()
                times = (math.ceil(math.prod(shape) / len(flat)),)
                tiled = flat.tile(times) if torch else np.tile(flat, times)
                array = tiled[: math.prod(shape)].reshape(shape)
            else:
                array = VIEWS[name](array)
        return array

    def _seconds(self, timer: timeit.Timer, calls: int) -> float:
        if self.device == "cpu":
            return timer.timeit(calls)
        self.library.cuda.synchronize()
        start = time.perf_counter()
        timer.timeit(calls)
        self.library.cuda.synchronize()
        return time.perf_counter() - start

    def version(self) -> str:
        return str(self.library.__version__)

    def load(self, code: str, *operands: str) -> str:
        """`code` is statements that prepare, then after the last `;` the expression to time.

        Where the best idiom depends on the operands, `||` separates several, and the fastest runs.
        """
        arrays = [self._input(*operand.split(":", 1)) for operand in operands]
        if self.library.__name__ == "torch":
            self.library.set_grad_enabled(False)
        self.names = {
            "np": np,
            "idioms": idioms,
            "encoders": encoders,
            "resnets": resnets,
            "steps": steps,
        }
        self.names[self.library.__name__] = self.library
        self.names.update(zip("abcde", arrays, strict=False))
        setup, _, expression = code.rpartition(";")
        exec(setup, self.names)
        choices = [choice.strip() for choice in expression.split("||")]
        self.expression = min(choices, key=self._least_time) if choices[1:] else choices[0]
        return ""

    def _least_time(self, expression: str) -> float:
        timer = timeit.Timer(expression, globals=self.names)
        calls = max(1, int(1e-4 / min(self._seconds(timer, 1) for _ in range(2))))
        return min(self._seconds(timer, calls) for _ in range(5)) / calls

    def threads(self, count: str) -> str:
        name = self.library.__name__
        if name in ("torch", "numexpr"):
            self.library.set_num_threads(int(count))
        elif name == "onnxruntime":
            encoders.Session.threads = int(count)
        else:
            importlib.import_module("threadpoolctl").threadpool_limits(int(count))
        if name == "scipy":
            # It holds for the FFTs inside `scipy.signal` too, until it is left.
            self.workers.close()
            self.workers.enter_context(self.library.fft.set_workers(int(count)))
        return ""

    def save(self, file: str, part: str, sample: str) -> str:
        result = eval(self.expression, self.names)
        values = result[int(part)] if isinstance(result, tuple) else result
        if self.library.__name__ == "PIL":
            values = np.moveaxis(np.atleast_3d(values), -1, 0)
        flat: Any = values.ravel() if hasattr(values, "ravel") else np.ravel(values)
        taken = flat[:: (len(flat) // int(sample) + 1) | 1]
        if hasattr(taken, "numpy"):
            taken = (taken.resolve_conj() if taken.is_complex() else taken.double()).cpu().numpy()
        np.save(file, taken)
        return ""

    def measure(self, milliseconds: str, _callers: str) -> str:
        timer = timeit.Timer(self.expression, globals=self.names)
        budget = int(milliseconds) / 1e3
        calls, seconds = 1, self._seconds(timer, 1)
        while seconds < budget:
            batch = max(1, min(10 * calls, int((budget - seconds) * calls / seconds)))
            seconds += self._seconds(timer, batch)
            calls += batch
        return str(seconds / calls * 1e9)


if __name__ == "__main__":
    np.seterr(all="ignore")
    peer = Peer(sys.argv[1])
    for line in sys.stdin:
        command, *arguments = line.rstrip("\n").split("\t")
        print("=" + getattr(peer, command)(*arguments), flush=True)

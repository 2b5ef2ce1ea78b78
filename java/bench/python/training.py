"""The rows of benchTraining: the loss, its gradients and a step of AdamW, in float32."""

from collections.abc import Callable
from pathlib import Path

from model import EAGER, TANDEM, TORCH_COMPILE, Case, Finding, Input, normal, uniform
from probes import MEGABYTE, STILL_JVM, output, probe
from workers import Tools


def _case(name: str, title: str, data: Input, batch: int, target: float, peer: str = "") -> Case:
    """Each contender sets its weights from the third input."""
    inputs: list[Input] = [
        data,
        lambda rng: rng.integers(0, 10, batch),
        uniform(-0.1, 0.1, 1 << 16),
    ]
    code = {
        TANDEM: f"TrainingCases.{name}",
        "PyTorch": peer or f"step = steps.{name}(a, b, c); step()",
    }
    return Case(name, title, inputs, code, {"PyTorch": target})


def cases() -> list[Case]:
    mlp = _case("mlp", "an MLP of 64-128-10, batch 64", normal(64, 64), 64, 4)
    compiled = mlp.code | {
        TANDEM: "TrainingCases.compiledMlp",
        EAGER: mlp.code[TANDEM],
        TORCH_COMPILE: "step = steps.mlp(a, b, c, compiled=True); step()",
    }
    return [
        mlp,
        Case("mlp-compiled", f"{mlp.title}, compiled", mlp.inputs, compiled, {"PyTorch": 8}),
        _case(
            "cnn",
            "a CNN of 16 and 32 filters, batch 64 of 28 × 28",
            normal(64, 1, 28, 28),
            64,
            1.5,
            "first, last = steps.cnn(a, b, c), steps.cnn(a, b, c, True); first() || last()",
        ),
        _case("lstm", "an LSTM of 64 to 128, batch 32 of 50 steps", normal(32, 50, 64), 32, 1.5),
        _case(
            "minilm",
            "all of MiniLM, batch 16 of 128 tokens",
            lambda rng: rng.integers(1000, 30_000, (16, 128)),
            16,
            1.2,
        ),
    ]


def minilm_memory(tools: Tools) -> Finding:
    ours = probe(tools, "training-peak", flags=STILL_JVM) / MEGABYTE
    theirs = int(output([tools.torch_python, str(Path(__file__).with_name("steps.py"))])) / MEGABYTE
    title = "peak resident memory in three steps of MiniLM, beyond that before it is loaded"
    return Finding(title, f"{ours:.0f} MB", f"at most PyTorch's {theirs:.0f} MB", ours <= theirs)


PROBES: dict[str, Callable[[Tools], Finding]] = {"minilm-memory": minilm_memory}

"""PyTorch's side of benchTraining. TrainingCases.java has the same models."""

import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import encoders

FIRST_RATE = 1e-4
"""Of two steps before the one that is compared, so that it checks gradients and updates too."""

TIMED_RATE = 1e-8
"""The weights then stay as they are, however many steps a contender runs."""


class Step:
    """The loss, its gradients, and a step of the fused AdamW."""

    def __init__(
        self, forward: Callable[[], Any], parameters: list[Any], labels: Any, compiled: bool = False
    ) -> None:
        """`compiled` is for the loss and its backward pass. The optimizer is one kernel."""
        torch = importlib.import_module("torch")
        torch.set_grad_enabled(True)
        self._loss = lambda: torch.nn.functional.cross_entropy(forward(), labels)
        if compiled:
            # PyTorch looks for its headers in the virtual environment, not in the one below it.
            os.environ["CPLUS_INCLUDE_PATH"] = str(Path(sys.base_prefix, "include"))
            os.environ["LIBRARY_PATH"] = str(Path(sys.base_prefix, "lib"))
            self._loss = torch.compile(self._loss)
        self._adam = torch.optim.AdamW(parameters, FIRST_RATE, fused=True)
        self()
        self()
        self._adam.param_groups[0]["lr"] = TIMED_RATE

    def __call__(self) -> Any:
        loss = self._loss()
        loss.backward()
        self._adam.step()
        self._adam.zero_grad()
        return loss.detach()


def _filled(values: Any, *modules: Any) -> list[Any]:
    """The modules' parameters, each set to the first of the values."""
    parameters = [parameter for module in modules for parameter in module.parameters()]
    for parameter in parameters:
        parameter.data.copy_(values[: parameter.numel()].view_as(parameter))
    return parameters


def mlp(rows: Any, labels: Any, values: Any, compiled: bool = False) -> Step:
    nn = importlib.import_module("torch.nn")
    model = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 10))
    return Step(lambda: model(rows), _filled(values, model), labels, compiled)


def cnn(images: Any, labels: Any, values: Any, channels_last: bool = False) -> Step:
    torch = importlib.import_module("torch")
    nn = torch.nn
    model = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 10)),
    )
    if channels_last:
        model = model.to(memory_format=torch.channels_last)
        images = images.to(memory_format=torch.channels_last)
    return Step(lambda: model(images), _filled(values, model), labels)


def lstm(sequences: Any, labels: Any, values: Any) -> Step:
    nn = importlib.import_module("torch.nn")
    layer, head = nn.LSTM(64, 128, batch_first=True), nn.Linear(128, 10)
    return Step(lambda: head(layer(sequences)[0][:, -1]), _filled(values, layer, head), labels)


def minilm(ids: Any, labels: Any, values: Any) -> Step:
    """Every weight is trained. There is no dropout, as there is none in Tandem's encoder."""
    torch = importlib.import_module("torch")
    load = importlib.import_module("transformers").AutoModel.from_pretrained
    model, head = load(encoders.NAME, add_pooling_layer=False).eval(), torch.nn.Linear(384, 10)
    mask = torch.ones_like(ids, dtype=torch.bool)

    def forward() -> Any:
        states = model(input_ids=ids, attention_mask=mask).last_hidden_state
        return head(torch.nn.functional.normalize((mask[:, None].float() @ states)[:, 0]))

    return Step(forward, [*model.parameters(), *_filled(values, head)], labels)


def _status_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def peak_bytes() -> int:
    """The most resident memory in three steps of MiniLM, beyond that of the imported libraries."""
    torch = importlib.import_module("torch")
    importlib.import_module("transformers.models.bert.modeling_bert")
    importlib.import_module("torch._dynamo")  # An optimizer imports it.
    before = _status_bytes("VmRSS")
    ids, labels = torch.ones(16, 128, dtype=torch.int64), torch.ones(16, dtype=torch.int64)
    minilm(ids, labels, torch.randn(3840))()
    return _status_bytes("VmHWM") - before


if __name__ == "__main__":
    print(peak_bytes())

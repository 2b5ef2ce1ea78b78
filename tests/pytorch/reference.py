"""Answers the tests' requests with PyTorch: a line of JSON in, and a line of JSON out.

A request names a function here, its code, and a safetensors file of tensors. The function's results
replace that file. The answer is null, or what went wrong.
"""

import json
import sys
import traceback
from typing import Any

import torch
from safetensors.torch import load_file, save_file

Tensors = dict[str, Any]


def on_pairs(function: Any, *pairs: Any) -> Any:
    """Calls a function of complex numbers, which come and go as pairs of floats."""
    result = function(*map(torch.view_as_complex, pairs))
    return torch.view_as_real(result.resolve_conj()) if result.is_complex() else result


NAMES = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional, "optim": torch.optim}
NAMES |= {"linalg": torch.linalg, "schedules": torch.optim.lr_scheduler, "on_pairs": on_pairs}


def gradients(given: Tensors, expression: str) -> Tensors:
    """The result, a random cotangent, and the gradient of each floating-point input."""
    floats = {name: x.requires_grad_() for name, x in given.items() if x.is_floating_point()}
    result = eval(expression, NAMES | given)
    cotangent = torch.randn(result.shape, dtype=result.dtype, generator=torch.manual_seed(1))
    if result.requires_grad:
        result.backward(cotangent)
    found = {name: torch.zeros_like(x) if x.grad is None else x.grad for name, x in floats.items()}
    return found | {"result": result, "cotangent": cotangent}


def train(given: Tensors, module: str, forward: str, optimizer: str, schedule: str) -> Tensors:
    """Takes a step for each of the inputs, from the given state, towards a result of 0.5."""
    inputs = given.pop("inputs")
    first = eval(module, NAMES).state_dict()
    dtype = next(x.dtype for x in given.values() if x.is_floating_point())
    model = eval(module, NAMES).to(dtype)
    model.load_state_dict(given)
    stepper = eval(optimizer, NAMES | {"p": model.parameters()})
    rates = eval(schedule, NAMES | {"o": stepper})
    losses = []
    for x in inputs:
        losses.append((eval(forward, NAMES | {"m": model, "x": x}) - 0.5).square().mean())
        stepper.zero_grad()
        losses[-1].backward()
        stepper.step()
        if rates:
            rates.step()
    inferred = eval(forward, NAMES | {"m": model.eval(), "x": inputs[0]})
    places = {f"place {name}": torch.tensor(place) for place, name in enumerate(first)}
    return model.state_dict() | places | {"losses": torch.stack(losses), "inferred": inferred}


def serve() -> None:
    torch.set_num_threads(1)
    for line in sys.stdin:
        function, file, *code = json.loads(line)
        try:
            given = {name: x.clone() for name, x in load_file(file).items()}
            results = globals()[function](given, *code)
            save_file({name: x.detach().contiguous().clone() for name, x in results.items()}, file)
            print("null", flush=True)
        except Exception:
            print(json.dumps(traceback.format_exc(limit=-1)), flush=True)


if __name__ == "__main__":
    serve()

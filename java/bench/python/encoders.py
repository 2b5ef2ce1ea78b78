"""The sentence encoder's peers, each from token ids to vectors of length 1."""

import importlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from idioms import Array

NAME = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_NAME = "Xenova/all-MiniLM-L6-v2"


def download(model: str, file: str) -> str:
    return str(importlib.import_module("huggingface_hub").hf_hub_download(model, file))


class Eager:
    """PyTorch's bare layers, as Encoder.java calls Tandem's, without the modules around them."""

    def __init__(self) -> None:
        self._torch: Any = importlib.import_module("torch")
        self._functional = self._torch.nn.functional
        self._config = json.loads(Path(download(NAME, "config.json")).read_text())
        load = importlib.import_module("safetensors.torch").load_file
        # Cloned, so that PyTorch has its own alignment.
        self._weights = {k: v.clone() for k, v in load(download(NAME, "model.safetensors")).items()}

    def __call__(self, ids: Any, mask: Any) -> Any:
        with self._torch.inference_mode():
            words, types, positions = (
                self._weights[f"embeddings.{table}_embeddings.weight"]
                for table in ("word", "token_type", "position")
            )
            x = self._functional.embedding(ids, words).add_(types[0])
            x = self._norm("embeddings.", x.add_(positions[: ids.shape[1]]))
            for layer in range(self._config["num_hidden_layers"]):
                x = self._layer(f"encoder.layer.{layer}.", x, mask[:, None, None])
            return self._functional.normalize((mask[:, None].float() @ x)[:, 0])

    def _layer(self, name: str, x: Any, mask: Any) -> Any:
        split = (*x.shape[:2], self._config["num_attention_heads"], -1)
        heads = (
            self._linear(f"{name}attention.self.{part}", x).view(split).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        mixed = self._functional.scaled_dot_product_attention(*heads, mask)
        mixed = self._linear(f"{name}attention.output.dense", mixed.transpose(1, 2).flatten(2))
        x = self._norm(f"{name}attention.output.", mixed.add_(x))
        hidden = self._functional.gelu(self._linear(f"{name}intermediate.dense", x))
        return self._norm(f"{name}output.", self._linear(f"{name}output.dense", hidden).add_(x))

    def _linear(self, name: str, x: Any) -> Any:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self._functional.linear(x, weight, bias)

    def _norm(self, name: str, x: Any) -> Any:
        gain, bias = (self._weights[f"{name}LayerNorm.{part}"] for part in ("weight", "bias"))
        return self._functional.layer_norm(
            x, gain.shape, gain, bias, self._config["layer_norm_eps"]
        )


class Session:
    """An ONNX graph's first result, with every optimisation on."""

    threads = 1

    def __init__(self, model: str | bytes) -> None:
        self._model = model
        self._sessions: dict[int, Any] = {}

    def __call__(self, feed: dict[str, Array]) -> Array:
        if self.threads not in self._sessions:
            runtime = importlib.import_module("onnxruntime")
            options = runtime.SessionOptions()
            options.intra_op_num_threads = self.threads
            self._sessions = {self.threads: runtime.InferenceSession(self._model, options)}
        return self._sessions[self.threads].run(None, feed)[0]


class Onnx:
    """The same weights as an ONNX graph."""

    def __init__(self) -> None:
        self._session = Session(download(ONNX_NAME, "onnx/model.onnx"))

    def __call__(self, ids: Array, mask: Array) -> Array:
        states = self._session(
            {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": 0 * ids}
        )
        sums = (mask[:, None].astype(np.float32) @ states)[:, 0]
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

"""The sentence encoder's peers, each from token ids to vectors of length 1."""

import importlib
from typing import Any

import numpy as np

from idioms import Array

NAME = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_NAME = "Xenova/all-MiniLM-L6-v2"


class Eager:
    """Hugging Face's model in PyTorch, in inference mode."""

    def __init__(self) -> None:
        self._torch: Any = importlib.import_module("torch")
        self._model = importlib.import_module("transformers").AutoModel.from_pretrained(NAME).eval()

    def __call__(self, ids: Any, mask: Any) -> Any:
        with self._torch.inference_mode():
            states = self._model(input_ids=ids, attention_mask=mask).last_hidden_state
            return self._torch.nn.functional.normalize((mask[:, None].float() @ states)[:, 0])


class Onnx:
    """The same weights as an ONNX graph, with every optimisation on."""

    threads = 1

    def __init__(self) -> None:
        hub = importlib.import_module("huggingface_hub")
        self._file = hub.hf_hub_download(ONNX_NAME, "onnx/model.onnx")
        self._sessions: dict[int, Any] = {}

    def __call__(self, ids: Array, mask: Array) -> Array:
        if self.threads not in self._sessions:
            runtime = importlib.import_module("onnxruntime")
            options = runtime.SessionOptions()
            options.intra_op_num_threads = self.threads
            self._sessions = {self.threads: runtime.InferenceSession(self._file, options)}
        feed = {
            "input_ids": ids,
            "attention_mask": mask.astype(np.int64),
            "token_type_ids": 0 * ids,
        }
        states = self._sessions[self.threads].run(None, feed)[0]
        sums = np.einsum("bt,btf->bf", mask.astype(np.float32), states)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

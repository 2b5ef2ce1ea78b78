"""Small seeded language models, as folders and as GGUF files, with NumPy's logits and answers."""

import json
import string
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file
from scipy.special import expit, softmax

Array = NDArray[Any]

LAYERS, HEADS, KEY_HEADS, HEAD, WIDTH, HIDDEN, BASE = 2, 6, 2, 16, 64, 256, 500.0
MARKS = ["<|im_start|>", "<|im_end|>"]
TOKENS = [*MARKS, *string.ascii_lowercase, " ", "\n", "?", "."]
TEMPLATE = "{{ '<|im_start|>system\nbe brief<|im_end|>\n' }}{{ '<|im_start|>' + role }}"
PROMPT = "<|im_start|>system\nbe brief<|im_end|>\n<|im_start|>user\nwhy?<|im_end|>\n"
PROMPT += "<|im_start|>assistant\n"
PLAIN = BASE ** -(np.arange(0, HEAD, 2) / HEAD)


@dataclass(frozen=True)
class Model:
    kind: str
    weights: dict[str, Array]
    """By the names in `transformers`, less `model.`. Each value is one of bfloat16."""
    frequencies: Array

    def logits(self, ids: list[int] | Array) -> Array:
        """In float64, with no cache."""
        turns = np.exp(1j * np.outer(range(len(ids)), self.frequencies))

        def linear(name: str, x: Array) -> Array:
            return x @ self.weights[name + ".weight"].T + self.weights.get(name + ".bias", 0)

        def norm(name: str, x: Array) -> Array:
            scale = self.weights.get(name + ".weight")
            return (
                x if scale is None else x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * scale
            )

        def heads(name: str, x: Array) -> Array:
            split = linear(name + "_proj", x).reshape(len(x), -1, HEAD).swapaxes(0, 1)
            return norm(name + "_norm", split).repeat(HEADS // len(split), 0)

        def turned(x: Array) -> Array:
            pairs = (x[..., : HEAD // 2] + 1j * x[..., HEAD // 2 :]) * turns
            return np.concatenate([pairs.real, pairs.imag], -1)

        x = self.weights["embed_tokens.weight"][ids].astype(np.float64)
        for layer in (f"layers.{i}." for i in range(LAYERS)):
            normed = norm(layer + "input_layernorm", x)
            q, k, v = (heads(f"{layer}self_attn.{part}", normed) for part in "qkv")
            scores = np.where(np.tri(len(x)), turned(q) @ turned(k).mT / HEAD**0.5, -np.inf)
            x = x + linear(layer + "self_attn.o_proj", np.hstack(list(softmax(scores, -1) @ v)))
            normed = norm(layer + "post_attention_layernorm", x)
            gate, up = (linear(f"{layer}mlp.{part}_proj", normed) for part in ("gate", "up"))
            x = x + linear(layer + "mlp.down_proj", gate * expit(gate) * up)
        return linear("lm_head" if self.kind == "llama" else "embed_tokens", norm("norm", x))


def draw(rng: np.random.Generator, kind: str, frequencies: Array) -> Model:
    shapes = {"embed_tokens.weight": [len(TOKENS), WIDTH], "norm.weight": [WIDTH]}
    if kind == "llama":
        shapes["lm_head.weight"] = [len(TOKENS), WIDTH]
    for layer in (f"layers.{i}." for i in range(LAYERS)):
        for part, count in (("q", HEADS), ("k", KEY_HEADS), ("v", KEY_HEADS)):
            shapes[f"{layer}self_attn.{part}_proj.weight"] = [count * HEAD, WIDTH]
            if kind == "qwen2":
                shapes[f"{layer}self_attn.{part}_proj.bias"] = [count * HEAD]
            if kind == "qwen3" and part != "v":
                shapes[f"{layer}self_attn.{part}_norm.weight"] = [HEAD]
        shapes[f"{layer}self_attn.o_proj.weight"] = [WIDTH, HEADS * HEAD]
        shapes[f"{layer}mlp.gate_proj.weight"] = shapes[f"{layer}mlp.up_proj.weight"] = [
            HIDDEN,
            WIDTH,
        ]
        shapes[f"{layer}mlp.down_proj.weight"] = [WIDTH, HIDDEN]
        for name in ("input", "post_attention"):
            shapes[f"{layer}{name}_layernorm.weight"] = [WIDTH]
    weights = {
        name: rng.normal("norm" in name, shape[-1] ** -0.5, shape).astype(ml_dtypes.bfloat16)
        for name, shape in shapes.items()
    }
    return Model(kind, {name: x.astype(np.float32) for name, x in weights.items()}, frequencies)


def hub_name(name: str) -> str:
    return name if name.startswith("lm_head") else "model." + name


def write_folder(model: Model, folder: Path, scaling: dict[str, Any]) -> None:
    config = {
        "model_type": model.kind,
        "hidden_act": "silu",
        "num_hidden_layers": LAYERS,
        "head_dim": HEAD,
        "max_position_embeddings": 400,
        "rms_norm_eps": 1e-5,
        "rope_theta": BASE,
        "rope_scaling": scaling,
    }
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    tokenizer = {
        "version": "1.0",
        "added_tokens": [
            {"id": i, "content": mark, "special": True, **flags} for i, mark in enumerate(MARKS)
        ],
        "decoder": {"type": "Fuse"},
        "model": {"type": "BPE", "vocab": {t: i for i, t in enumerate(TOKENS)}, "merges": []},
    }
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": TEMPLATE}))
    weights = {hub_name(name): x.astype(ml_dtypes.bfloat16) for name, x in model.weights.items()}
    save_file(weights, folder / "model.safetensors")


def write_gguf(model: Model, path: Path, packing: gguf.GGMLQuantizationType | None = None) -> None:
    writer = gguf.GGUFWriter(path, model.kind)
    writer.add_block_count(LAYERS)
    writer.add_context_length(400)
    writer.add_embedding_length(WIDTH)
    writer.add_head_count(HEADS)
    writer.add_key_length(HEAD)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_freq_base(BASE)
    writer.add_chat_template(TEMPLATE)
    if model.kind == "llama":
        writer.add_tensor("rope_freqs.weight", (PLAIN / model.frequencies).astype(np.float32))
    else:
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(2.0)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[model.kind.upper()], LAYERS)
    for name, x in model.weights.items():
        if model.kind == "llama" and name.endswith(("q_proj.weight", "k_proj.weight")):
            x = x.reshape(-1, 2, HEAD // 2, WIDTH).swapaxes(1, 2).reshape(x.shape)
        stored = str(names.get_name(hub_name(name), try_suffixes=(".weight", ".bias")))
        if packing is not None and x.ndim == 2:
            writer.add_tensor(stored, gguf.quantize(x, packing), raw_dtype=packing)
        else:
            writer.add_tensor(stored, x)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def greedy_answer(model: Model, most: int) -> str:
    text = PROMPT.replace(MARKS[0], "0").replace(MARKS[1], "1")
    ids = [int(each) if each.isdigit() else TOKENS.index(each) for each in text]
    while len(ids) < len(text) + most and (best := int(model.logits(ids)[-1].argmax())) != 1:
        ids.append(best)
    return "".join(TOKENS[i] for i in ids[len(text) :] if i >= len(MARKS))


def write_llamas(out: Path, rng: np.random.Generator) -> None:
    ids = rng.integers(len(TOKENS), size=530)
    arrays: dict[str, Any] = {"ids": ids}
    kept = np.interp(100 * PLAIN / (2 * np.pi), [1, 4], [0, 1])
    llama3 = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
    for kind in ("llama", "qwen2", "qwen3"):
        if kind == "llama":
            model = draw(rng, kind, PLAIN * (kept + (1 - kept) / 8))
            write_folder(model, out / kind, llama3 | {"original_max_position_embeddings": 100})
            write_gguf(model, out / "packed.gguf", gguf.GGMLQuantizationType.Q8_0)
            (out / "answer.txt").write_text(greedy_answer(model, 12))
        else:
            model = draw(rng, kind, PLAIN / 2)
            write_folder(model, out / kind, {"type": "linear", "factor": 2})
        write_gguf(model, out / f"{kind}.gguf")
        arrays[kind] = model.logits(ids).astype(np.float32)
    np.savez(out / "llamas.npz", **arrays)

"""Writes small seeded models, and what NumPy computes with them, for the examples' tests."""

import json
import string
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from safetensors.numpy import save_file
from scipy import signal
from scipy.io import wavfile
from scipy.special import erf, softmax
from seeded_llamas import write_llamas

Array = NDArray[Any]

LAYERS, HEADS, WIDTH, HIDDEN, POSITIONS = 2, 4, 24, 40, 48
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *string.ascii_lowercase]
TOKENS += ["##" + letter for letter in string.ascii_lowercase]
DIGITS = Path(__file__).parents[1] / "src/main/resources/dev/tandem/examples/digits.npz"
MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def draw_weights(rng: np.random.Generator) -> dict[str, Array]:
    tables = {"word": len(TOKENS), "position": POSITIONS, "token_type": 2}
    shapes: dict[str, tuple[int, ...]] = {"embeddings.LayerNorm": (WIDTH,)}
    for layer in (f"encoder.layer.{i}." for i in range(LAYERS)):
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            shapes[f"{layer}attention.{part}"] = (WIDTH, WIDTH)
        shapes[f"{layer}intermediate.dense"] = (HIDDEN, WIDTH)
        shapes[f"{layer}output.dense"] = (WIDTH, HIDDEN)
        shapes[f"{layer}attention.output.LayerNorm"] = shapes[f"{layer}output.LayerNorm"] = (WIDTH,)
    weights = {
        f"embeddings.{name}_embeddings.weight": rng.normal(size=(rows, WIDTH))
        for name, rows in tables.items()
    }
    for name, shape in shapes.items():
        weights[name + ".weight"] = rng.normal(len(shape) == 1, 0.3, shape)
        weights[name + ".bias"] = rng.normal(0, 0.1, shape[0])
    return {name: values.astype(np.float32) for name, values in weights.items()}


def embed(weights: dict[str, Array], ids: Array) -> Array:
    """One sentence with no padding, in float64."""

    def linear(name: str, x: Array) -> Array:
        return x @ weights[name + ".weight"].T + weights[name + ".bias"]

    def norm(name: str, x: Array) -> Array:
        standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
        return standard * weights[name + ".weight"] + weights[name + ".bias"]

    word, position, kind = (
        weights[f"embeddings.{name}_embeddings.weight"].astype(np.float64)
        for name in ("word", "position", "token_type")
    )
    x = norm("embeddings.LayerNorm", word[ids] + position[: len(ids)] + kind[0])
    for layer in (f"encoder.layer.{i}." for i in range(LAYERS)):
        q, k, v = (
            np.stack(np.split(linear(f"{layer}attention.self.{name}", x), HEADS, 1))
            for name in ("query", "key", "value")
        )
        mixed = np.hstack(list(softmax(q @ k.mT / np.sqrt(WIDTH / HEADS), -1) @ v))
        x = x + linear(f"{layer}attention.output.dense", mixed)
        x = norm(f"{layer}attention.output.LayerNorm", x)
        hidden = linear(f"{layer}intermediate.dense", x)
        x = x + linear(f"{layer}output.dense", hidden * (1 + erf(hidden / np.sqrt(2))) / 2)
        x = norm(f"{layer}output.LayerNorm", x)
    return x.mean(0) / np.linalg.norm(x.mean(0))


def settings() -> dict[str, Any]:
    return {
        "config.json": {
            "model_type": "bert",
            "hidden_act": "gelu",
            "num_hidden_layers": LAYERS,
            "num_attention_heads": HEADS,
            "hidden_size": WIDTH,
            "intermediate_size": HIDDEN,
            "max_position_embeddings": POSITIONS,
            "vocab_size": len(TOKENS),
            "type_vocab_size": 2,
            "layer_norm_eps": 1e-12,
        },
        "sentence_bert_config.json": {"max_seq_length": 40},
        "1_Pooling/config.json": {"pooling_mode_mean_tokens": True},
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": {"type": "Lowercase"},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
            "model": {
                "type": "WordPiece",
                "unk_token": "[UNK]",
                "continuing_subword_prefix": "##",
                "max_input_chars_per_word": 100,
                "vocab": {token: i for i, token in enumerate(TOKENS)},
            },
        },
    }


def write_encoder(out: Path, rng: np.random.Generator) -> None:
    (out / "model/1_Pooling").mkdir(parents=True, exist_ok=True)
    for name, content in settings().items():
        (out / "model" / name).write_text(json.dumps(content))
    weights = draw_weights(rng)
    save_file(weights, out / "model/model.safetensors")
    lengths = np.array([POSITIONS, 1, 17, 2, 33])
    ids = rng.integers(len(TOKENS), size=(len(lengths), POSITIONS))
    vectors = [embed(weights, row[:length]) for row, length in zip(ids, lengths, strict=True)]
    mask = np.arange(POSITIONS) < lengths[:, None]
    np.savez(out / "encoder.npz", ids=ids, mask=mask, vectors=np.array(vectors, np.float32))


def write_classifier(out: Path, rng: np.random.Generator) -> None:
    """A linear model on the mean of each colour in each quarter of the image."""
    weights = rng.normal(size=(12, 7)).astype(np.float32)
    graph = helper.make_graph(
        [
            helper.make_node(
                "AveragePool", ["x"], ["q"], kernel_shape=[112] * 2, strides=[112] * 2
            ),
            helper.make_node("Flatten", ["q"], ["f"]),
            helper.make_node("MatMul", ["f", "w"], ["y"]),
        ],
        "quarters",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 3, 224, 224])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["n", 7])],
        [numpy_helper.from_array(weights, "w")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    (out / "classifier.onnx").write_bytes(model.SerializeToString())
    quarters = rng.integers(256, size=(2, 2, 3), dtype=np.uint8)
    wide = np.pad(quarters.repeat(112, 0).repeat(112, 1), ((0, 0), (30, 30), (0, 0)))
    grey = np.full((700, 500), 77, np.uint8)
    colours = np.stack([quarters, np.full_like(quarters, 77)])
    standard = (colours / 255 - MEAN) / DEVIATION
    scores = (standard.transpose(0, 3, 1, 2).reshape(2, 12) @ weights).astype(np.float32)
    noise = np.random.default_rng(0).integers(256, size=(300, 401, 3), dtype=np.uint8)
    square = Image.fromarray(noise[:, 50:350]).resize((224, 224), Image.Resampling.BICUBIC)
    prepared = (np.asarray(square) / 255 - MEAN) / DEVIATION
    np.savez(
        out / "images.npz",
        wide=wide,
        grey=grey,
        scores=scores,
        chances=softmax(scores, -1),
        noise=noise,
        prepared=prepared.transpose(2, 0, 1).astype(np.float32),
    )


def write_analysis(out: Path) -> None:
    """By the eigenvectors of the covariance, where the example takes an SVD."""
    digits = np.load(DIGITS)
    x, labels = digits["images"].reshape(-1, 64).astype(np.float64), digits["labels"]
    variances, directions = np.linalg.eigh(np.cov(x[:1000].T))
    lines = []
    for count in (2, 8, 32):
        design = np.c_[x @ directions[:, -count:], np.ones(len(x))]
        fit = np.linalg.lstsq(design[:1000], np.eye(10)[labels[:1000]])[0]
        right = np.sum((design[1000:] @ fit).argmax(1) == labels[1000:])
        share = variances[-count:].sum() / variances.sum()
        lines.append(f"{share:.2%} of the variance; least squares gets {right} of 797")
    (out / "analysis.txt").write_text("\n".join(lines))


def write_sounds(out: Path) -> None:
    """A sweep in each of SciPy's formats, and its log-mel spectrogram in decibels."""
    time = np.arange(22_050) / 44_100
    sweep = 0.5 * signal.chirp(time, 200, 0.5, 7000)
    stereo = np.stack([1.5 * sweep, 0.5 * sweep], 1)
    for dtype in ("float32", "float64"):
        wavfile.write(out / f"{dtype}.wav", 44_100, stereo.astype(dtype))
    for dtype, full, middle in (("uint8", 2**7, 2**7), ("int16", 2**15, 0), ("int32", 2**31, 0)):
        wavfile.write(out / f"{dtype}.wav", 44_100, np.rint(stereo * full + middle).astype(dtype))
    frames = signal.ShortTimeFFT(signal.windows.hann(400, sym=False), 160, 16_000)
    power = frames.spectrogram(signal.resample_poly(sweep, 160, 441), p0=0, p1=51, padding="even")
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), 82)
    corners = np.where(mels < 15, mels / 0.015, 1000 * 6.4 ** ((mels - 15) / 27))
    triangles = np.lib.stride_tricks.sliding_window_view(corners, 3)
    filters = [np.interp(frames.f, hertz, [0, 2 / (hertz[2] - hertz[0]), 0]) for hertz in triangles]
    np.savez(out / "sweep.npz", samples=sweep, decibels=10 * np.log10(filters @ power))


if __name__ == "__main__":
    folder, generator = Path(sys.argv[1]), np.random.default_rng(1)
    write_encoder(folder, generator)
    write_classifier(folder, generator)
    write_analysis(folder)
    write_sounds(folder)
    write_llamas(folder, generator)

"""The peers of timm's ResNets, each from images to logits. ResNet.java has the same networks."""

import importlib
from typing import Any, Protocol

import numpy as np

from encoders import Session, download
from idioms import Array

EPSILON = 1e-5


class Layers(Protocol):
    """What a peer builds the network from."""

    def conv(self, x: Any, weight: Any, bias: Any, stride: int) -> Any: ...
    def relu(self, x: Any) -> Any: ...
    def add(self, x: Any, y: Any) -> Any: ...
    def pool(self, x: Any) -> Any: ...
    def head(self, x: Any, weight: Any, bias: Any) -> Any: ...


def _weights(depth: int) -> dict[str, tuple[Array, Array]]:
    """Each layer's weight and bias, with the batch norm after a convolution folded into them."""
    file = download(f"timm/resnet{depth}.a1_in1k", "model.safetensors")
    stored = importlib.import_module("safetensors.numpy").load_file(file)
    layers = {"fc": (stored["fc.weight"], stored["fc.bias"])}
    for key, weight in stored.items():
        if weight.ndim == 4:
            name = key.removesuffix(".weight")
            norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
            gain = stored[f"{norm}.weight"] / np.sqrt(stored[f"{norm}.running_var"] + EPSILON)
            bias = stored[f"{norm}.bias"] - stored[f"{norm}.running_mean"] * gain
            layers[name] = (weight * gain[:, None, None, None], bias)
    return layers


def _blocks(weights: dict[str, Any]) -> list[tuple[list[Any], Any]]:
    """The arguments of each block's convolutions, and of its shortcut if that is one."""
    blocks = []
    for name in sorted({key[:8] for key in weights if key.startswith("layer")}):
        stride = 2 if name.endswith(".0") and name != "layer1.0" else 1
        count = 3 if f"{name}.conv3" in weights else 2
        convs = [
            (*weights[f"{name}.conv{i}"], stride if i == count - 1 else 1)
            for i in range(1, count + 1)
        ]
        shortcut = weights.get(f"{name}.downsample.0")
        blocks.append((convs, shortcut and (*shortcut, stride)))
    return blocks


class _Network:
    def __init__(self, weights: dict[str, Any]) -> None:
        self._stem, self._head, self._blocks = weights["conv1"], weights["fc"], _blocks(weights)

    def __call__(self, layers: Layers, x: Any) -> Any:
        x = layers.pool(layers.relu(layers.conv(x, self._stem[0], self._stem[1], 2)))
        for (first, *others), shortcut in self._blocks:
            y = layers.conv(x, *first)
            for conv in others:
                y = layers.conv(layers.relu(y), *conv)
            x = layers.relu(layers.add(y, layers.conv(x, *shortcut) if shortcut else x))
        return layers.head(x, *self._head)


class Eager:
    """PyTorch's bare layers, in place where they can be, in one of its memory formats."""

    def __init__(self, depth: int, channels_last: bool) -> None:
        self._torch: Any = importlib.import_module("torch")
        self._functional = self._torch.nn.functional
        self._format = self._torch.channels_last if channels_last else self._torch.contiguous_format

        def tensor(array: Array) -> Any:
            copy = self._torch.tensor(array)
            return copy.contiguous(memory_format=self._format) if copy.ndim == 4 else copy

        self._network = _Network({k: tuple(map(tensor, v)) for k, v in _weights(depth).items()})

    def __call__(self, images: Any) -> Any:
        with self._torch.inference_mode():
            return self._network(self, images.contiguous(memory_format=self._format))

    def conv(self, x: Any, weight: Any, bias: Any, stride: int) -> Any:
        return self._functional.conv2d(x, weight, bias, stride, weight.shape[3] // 2)

    def relu(self, x: Any) -> Any:
        return x.relu_()

    def add(self, x: Any, y: Any) -> Any:
        return x.add_(y)

    def pool(self, x: Any) -> Any:
        return self._functional.max_pool2d(x, 3, 2, 1)

    def head(self, x: Any, weight: Any, bias: Any) -> Any:
        return self._functional.linear(x.mean((2, 3)), weight, bias)


class Onnx:
    """The same layers as an ONNX graph for images of one shape, with every optimisation on."""

    def __init__(self, depth: int, shape: tuple[int, ...]) -> None:
        self._onnx: Any = importlib.import_module("onnx")
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        logits = _Network(_weights(depth))(self, "images")
        helper, single = self._onnx.helper, self._onnx.TensorProto.FLOAT
        images = helper.make_tensor_value_info("images", single, shape)
        result = helper.make_tensor_value_info(logits, single, None)
        graph = helper.make_graph(self._nodes, "resnet", [images], [result], self._constants)
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
        self._session = Session(model.SerializeToString())

    def __call__(self, images: Array) -> Array:
        return self._session({"images": images})

    def _node(self, op: str, inputs: list[str], *constants: Array, **attributes: Any) -> str:
        name = f"{op}{len(self._nodes)}"
        names = [f"{name}.{index}" for index in range(len(constants))]
        self._constants += map(self._onnx.numpy_helper.from_array, constants, names)
        self._nodes.append(self._onnx.helper.make_node(op, inputs + names, [name], **attributes))
        return name

    def conv(self, x: str, weight: Array, bias: Array, stride: int) -> str:
        pads = [weight.shape[3] // 2] * 4
        return self._node("Conv", [x], weight, bias, strides=[stride] * 2, pads=pads)

    def relu(self, x: str) -> str:
        return self._node("Relu", [x])

    def add(self, x: str, y: str) -> str:
        return self._node("Add", [x, y])

    def pool(self, x: str) -> str:
        return self._node("MaxPool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    def head(self, x: str, weight: Array, bias: Array) -> str:
        means = self._node("Flatten", [self._node("GlobalAveragePool", [x])])
        return self._node("Gemm", [means], weight, bias, transB=1)

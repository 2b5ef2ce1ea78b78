"""Trades GGUF files with Tandem's tests through the gguf package, and writes 8-bit floats.

`write FOLDER` saves files, with the values that they stand for in safetensors beside them.
`check FOLDER` compares what Tandem then saved with those.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np
from gguf import GGMLQuantizationType as Kind
from gguf import GGUFValueType as Value
from numpy.typing import NDArray
from safetensors.numpy import save_file

PLAIN = ["float64", "float32", "float16", "int8", "int16", "int32", "int64"]
PACKED = [Kind.Q8_0, Kind.Q4_0, Kind.Q5_0, Kind.Q4_K, Kind.Q5_K, Kind.Q6_K]
FLOAT8 = {
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "F8_E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
}


def add_metadata(writer: gguf.GGUFWriter) -> None:
    for bits in (8, 16, 32, 64):
        writer.add_key_value(f"uint{bits}", 2**bits - 1, Value[f"UINT{bits}"])
        writer.add_key_value(f"int{bits}", -(2 ** (bits - 1)), Value[f"INT{bits}"])
    writer.add_float32("float32", 0.1)
    writer.add_float64("float64", 0.1)
    writer.add_bool("bool", True)
    writer.add_string("clé", "値\n")
    writer.add_array("tokens", ["a", "", "é", *map(str, range(5000))])
    writer.add_array("scores", [0.5, -2.0])
    writer.add_array("nested", [[1, 2], [3]])


def write_gguf(folder: Path) -> None:
    rng, writer = np.random.default_rng(1), gguf.GGUFWriter(folder / "theirs.gguf", "test")
    writer.add_custom_alignment(64)
    add_metadata(writer)
    values: dict[str, NDArray[Any]] = {}
    for dtype, shape in zip(
        PLAIN, [(3,), (2, 3, 4, 5), (7, 3), (5,), (1, 1), (2, 9), (4,)], strict=True
    ):
        values[dtype] = rng.normal(0, 30, shape).astype(dtype)
        writer.add_tensor(dtype, values[dtype])
    values["bfloat16"] = rng.normal(size=(3, 5)).astype(ml_dtypes.bfloat16)
    writer.add_tensor("bfloat16", values["bfloat16"].view(np.uint8), raw_dtype=Kind.BF16)
    for kind in [*PACKED, Kind.IQ4_XS]:
        # No byte is above 0x7b, so every float16 scale is finite.
        blocks = rng.integers(0x7C, size=(2, 3, 2 * gguf.GGML_QUANT_SIZES[kind][1]), dtype=np.uint8)
        writer.add_tensor(kind.name, blocks, raw_dtype=kind)
        if kind in PACKED:
            values[kind.name] = gguf.dequantize(blocks, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    save_file(values, folder / "values.safetensors")


def write_float8(folder: Path) -> None:
    """Every byte, and enough of them for several threads."""
    data = np.resize(np.arange(257).astype(np.uint8), (3, 100_003))
    header = {
        name: {"dtype": name, "shape": data.shape, "data_offsets": [at, at + data.size]}
        for name, at in zip(FLOAT8, range(0, 5 * data.size, data.size), strict=True)
    }
    text = json.dumps(header).encode()
    content = len(text).to_bytes(8, "little") + text + data.tobytes() * len(FLOAT8)
    (folder / "float8.safetensors").write_bytes(content)
    wide = {name: data.view(dtype).astype(np.float64) for name, dtype in FLOAT8.items()}
    save_file(wide, folder / "wide.safetensors")


def check(folder: Path) -> None:
    theirs = gguf.GGUFReader(folder / "theirs.gguf")
    expected = {tensor.name: tensor for tensor in theirs.tensors if tensor.name != "IQ4_XS"}
    for file in ("copied.gguf", "built.gguf"):
        ours = gguf.GGUFReader(folder / file)
        assert ours.fields.keys() == theirs.fields.keys(), file
        for key, field in theirs.fields.items():
            if key != "GGUF.tensor_count":
                found = ours.fields[key]
                assert found.types == field.types, (file, key)
                assert b"".join(map(bytes, found.parts)) == b"".join(map(bytes, field.parts)), key
        assert {tensor.name for tensor in ours.tensors} == expected.keys(), file
        for tensor in ours.tensors:
            wanted = expected[tensor.name]
            assert tensor.tensor_type == wanted.tensor_type, tensor.name
            assert tensor.shape.tolist() == wanted.shape.tolist(), tensor.name
            assert tensor.data.tobytes() == wanted.data.tobytes(), tensor.name
            assert tensor.data_offset % 64 == 0, tensor.name


if __name__ == "__main__":
    command, place = sys.argv[1:]
    if command == "write":
        write_gguf(Path(place))
        write_float8(Path(place))
    else:
        check(Path(place))

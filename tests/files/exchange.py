"""Trades files with Tandem's tests, through NumPy and the safetensors package.

`write FOLDER` saves arrays, and lists each in manifest.tsv, in the columns of the corpus's.
`check FOLDER` reads what Tandem then saved under FOLDER/back, and fails on any difference.
"""

import hashlib
import io
import json
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import ml_dtypes
import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]
SHAPES = [(), (0,), (3, 0, 2), (7,), (3, 5), (2, 3, 4), (1,) * 31 + (2,)]
VARIANTS: list[tuple[Literal["<", ">"], int]] = [("<", 1), (">", 1), ("<", 2), ("<", 3)]
METADATA = {"format": "np", "clé": 'a "quoted" 値'}
REFUSED: dict[str, Any] = {
    "string": np.array(["ab", "c"]),
    "structured": np.zeros(2, [("é", "<i4"), ("b", [("c", "<f8", (2,))])]),
    "pickled-object": np.array([{}, None]),
    "datetime": np.array(["2024-01-31"], "datetime64[D]"),
}


def random_bits(dtype: Any, shape: tuple[int, ...]) -> Array:
    """Every bit pattern is as likely, so NaNs and subnormals occur."""
    count = int(np.prod(shape)) * np.dtype(dtype).itemsize
    high = 2 if dtype == "bool" else 256
    return (
        np.random.default_rng(count).integers(0, high, count, np.uint8).view(dtype).reshape(shape)
    )


def samples() -> Arrays:
    arrays = {
        f"{dtype}-{index}{order}": random_bits(dtype, shape).copy(order)
        for dtype in DTYPES
        for index, shape in enumerate(SHAPES)
        for order in ("C", "F")
    }
    return arrays | {"large": random_bits("float32", (1500, 1001))}


def weights() -> Arrays:
    brain = {"bfloat16": random_bits(ml_dtypes.bfloat16, (3, 5))}
    return {
        name: array.copy("C") for name, array in samples().items() if array.dtype != "c16"
    } | brain


def digest(array: Array) -> str:
    return hashlib.sha256(array.tobytes("C")).hexdigest()


def row(file: str, member: str, array: Array) -> list[str]:
    return [file, member, "read", array.dtype.name, ",".join(map(str, array.shape)), digest(array)]


def write_npy(folder: Path) -> Iterator[list[str]]:
    for name, array in samples().items():
        for byte_order, version in VARIANTS[: 2 if name == "large" else None]:
            file = f"{name}-v{version}{'-big' * (byte_order == '>')}.npy"
            stored = array.astype(array.dtype.newbyteorder(byte_order))
            with (folder / file).open("wb") as out:
                np.lib.format.write_array(out, stored, (version, 0))
            yield row(file, "-", array)


def write_archives(folder: Path) -> Iterator[list[str]]:
    members: dict[str, Any] = samples() | {"dossier/größe 値": np.arange(3), "../up": np.arange(2)}
    np.savez(folder / "stored.npz", **members, **REFUSED)
    np.savez_compressed(folder / "deflated.npz", **members, **REFUSED)
    for file in ("stored.npz", "deflated.npz"):
        yield from (row(file, name, array) for name, array in members.items())
        yield from ([file, name, f"refuse:{name}", "-", "-", "-"] for name in REFUSED)

    tensors = weights()
    safetensors.numpy.save_file(tensors, folder / "one.safetensors", METADATA)
    shard_of = {name: f"part{index % 3}.safetensors" for index, name in enumerate(tensors)}
    for shard in set(shard_of.values()):
        part = {name: array for name, array in tensors.items() if shard_of[name] == shard}
        safetensors.numpy.save_file(part, folder / shard)
    index = {"metadata": {"total_size": 0}, "weight_map": shard_of}
    (folder / "parts.safetensors.index.json").write_text(json.dumps(index, indent=2))
    for file in ("one.safetensors", "parts.safetensors.index.json"):
        yield from (row(file, name, array) for name, array in tensors.items())


def write_text(folder: Path) -> Iterator[list[str]]:
    table = random_bits("float64", (300, 4))
    table[np.isnan(table)] = np.nan
    np.savetxt(folder / "spaces.csv", table, header="made by\nnumpy.savetxt")
    np.savetxt(folder / "commas.csv.gz", table, "%.17e", ",", header="a,b,c,d", comments="")
    np.savetxt(folder / "tabs.csv", table, delimiter="\t", newline="\r\n", encoding="utf-16")
    yield from (row(file, "-", table) for file in ("spaces.csv", "commas.csv.gz", "tabs.csv"))


def write(folder: Path) -> None:
    rows = [
        ["file", "member", "expect", "dtype", "shape", "sha256"],
        *write_npy(folder),
        *write_archives(folder),
        *write_text(folder),
    ]
    text = "".join("\t".join(cells) + "\n" for cells in rows)
    (folder / "manifest.tsv").write_text(text, encoding="utf-8")


def assert_same(found: Arrays, expected: Arrays, where: str) -> None:
    assert found.keys() == expected.keys(), where
    for name, array in expected.items():
        assert row(where, name, found[name]) == row(where, name, array), (where, name)


def load_safetensors(path: Path) -> Arrays:
    with safetensors.safe_open(path, "np") as file:
        assert file.metadata() == METADATA, path
        return {name: file.get_tensor(name) for name in file.offset_keys()}


def check(folder: Path) -> None:
    arrays = samples()
    for name, array in arrays.items():
        saved = io.BytesIO()
        np.save(saved, array)
        assert (folder / f"{name}.npy").read_bytes() == saved.getvalue(), name
        if array.ndim == 2 and not np.iscomplexobj(array):
            as_text = np.uint8 if array.dtype == bool else array.dtype
            table = np.loadtxt(folder / f"{name}.csv", as_text, delimiter=",")
            assert np.array_equal(table, array, equal_nan=True), name
    assert_same({"a": np.load(folder / "appended.npy")}, {"a": arrays["large"]}, "appended")

    for file in ("stored.npz", "deflated.npz", "stored-stream.npz", "deflated-stream.npz"):
        with zipfile.ZipFile(folder / file) as archive:
            assert archive.testzip() is None, file
        with np.load(folder / file) as loaded:
            assert loaded.files == [*arrays, "dossier/größe 値"], file
            assert_same(dict(loaded), arrays | {"dossier/größe 値": np.arange(3)}, file)

    assert_same(load_safetensors(folder / "one.safetensors"), weights(), "one file")
    index = json.loads((folder / "model.safetensors.index.json").read_text(encoding="utf-8"))
    shard_of = index["weight_map"]
    shards = {shard: load_safetensors(folder / shard) for shard in set(shard_of.values())}
    assert len(shards) > 1
    assert index["metadata"]["total_size"] == sum(array.nbytes for array in weights().values())
    assert_same(
        {name: shards[shard][name] for name, shard in shard_of.items()}, weights(), "shards"
    )


if __name__ == "__main__":
    command, place = sys.argv[1:]
    if command == "write":
        write(Path(place))
    else:
        check(Path(place) / "back")

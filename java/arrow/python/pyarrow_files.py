"""pyarrow's side of PyArrowTest: `write FOLDER` makes its files, and `read FOLDER` checks ours."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]
ROWS = 150
DTYPES = ["bool", "float16", "float32", "float64"]
DTYPES += [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
FILL = 1
RNG = np.random.default_rng(0)


def draw(dtype: str, *row: int) -> Array:
    shape = (ROWS, *row)
    if dtype == "bool":
        return RNG.random(shape) < 0.5
    if "float" in dtype:
        return RNG.standard_normal(shape).astype(dtype)
    limits = np.iinfo(dtype)
    return RNG.integers(limits.min, limits.max, shape, np.dtype(dtype), endpoint=True)


def lists(values: Array) -> Any:
    """Fixed-size lists for each axis after the first."""
    array = pa.array(values.ravel())
    for size in reversed(values.shape[1:]):
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array


def tensors(stored: Array, permutation: list[int] | None = None) -> tuple[Any, Array]:
    """The column, and by the specification what it means."""
    element = pa.from_numpy_dtype(stored.dtype)
    kind = pa.fixed_shape_tensor(element, stored.shape[1:], permutation=permutation)
    column = pa.ExtensionArray.from_storage(kind, lists(stored.reshape(ROWS, -1)))
    axes = permutation or range(stored.ndim - 1)
    return column, stored.transpose(0, *(axis + 1 for axis in axes))


def whole_columns() -> dict[str, tuple[Any, Array]]:
    columns = {}
    for dtype in DTYPES:
        for name, row in (("plain", ()), ("list", (5,)), ("nested", (2, 1, 3))):
            values = draw(dtype, *row)
            columns[f"{name}_{dtype}"] = lists(values), values
        columns[f"tensor_{dtype}"] = tensors(draw(dtype, 2, 3))
    for order in ([0, 2, 1], [2, 0, 1], [1, 2, 0]):
        columns["permuted_{}{}{}".format(*order)] = tensors(draw("float32", 2, 3, 4), order)
    values = draw("float32", 3, 4)
    columns["from_numpy"] = pa.FixedShapeTensorArray.from_numpy_ndarray(values), values
    for name, kind in (("variable", pa.list_), ("large", pa.large_list)):
        columns[name] = pa.array(values.tolist(), kind(kind(pa.float32()))), values
    return columns


def columns_with_nulls() -> dict[str, tuple[Any, Array]]:
    """A tenth of the values are null at each level."""

    def holed(values: Array) -> Any:
        if RNG.random() < 0.1:
            values[...] = FILL
            return None
        return values.item() if values.ndim == 0 else [holed(part) for part in rows(values)]

    def rows(values: Array) -> list[Array]:
        return [values[i, ...] for i in range(len(values))]

    kinds = {
        "plain": ("float64", (), pa.float64()),
        "flags": ("bool", (3,), pa.list_(pa.bool_(), 3)),
        "unsigned": ("uint64", (), pa.uint64()),
        "nested": ("int16", (2, 3), pa.list_(pa.list_(pa.int16(), 3), 2)),
        "variable": ("float32", (2, 3), pa.list_(pa.list_(pa.float32()))),
        "large": ("uint8", (2, 3), pa.large_list(pa.list_(pa.uint8(), 3))),
        "fixed_of_variable": ("int32", (2, 3), pa.list_(pa.list_(pa.int32()), 2)),
    }
    columns = {}
    for name, (dtype, row, kind) in kinds.items():
        values = draw(dtype, *row)
        columns[name] = pa.array([holed(part) for part in rows(values)], kind), values
    values = draw("float32", 6)
    storage = pa.array([holed(part) for part in rows(values)], pa.list_(pa.float32(), 6))
    kind = pa.fixed_shape_tensor(pa.float32(), (2, 3), permutation=[1, 0])
    meant = values.reshape(ROWS, 2, 3).transpose(0, 2, 1)
    columns["tensor"] = pa.ExtensionArray.from_storage(kind, storage), meant
    return columns


def write(folder: Path) -> None:
    for name, columns in (("whole", whole_columns()), ("nulls", columns_with_nulls())):
        table = pa.table({key: column for key, (column, _) in columns.items()})
        with pa.ipc.new_file(folder / f"{name}.arrow", table.schema) as file:
            # Slices that start inside a byte of bits.
            file.write_table(table, max_chunksize=67)
        arrays: dict[str, Any] = {key: values for key, (_, values) in columns.items()}
        np.savez(folder / f"{name}.npz", **arrays)


def read(folder: Path) -> None:
    expected, theirs = np.load(folder / "whole.npz"), pa.ipc.open_file(folder / "whole.arrow")
    same_fields, own_fields = (
        pa.ipc.open_file(folder / f"{name}.arrow").read_all() for name in ("same", "own")
    )
    same_fields.validate(full=True)
    own_fields.validate(full=True)
    assert same_fields.equals(theirs.read_all())
    assert own_fields.column_names == expected.files
    for name, values in expected.items():
        column = own_fields[name].combine_chunks()
        wanted = lists(values) if values.ndim < 3 else tensors(np.ascontiguousarray(values))[0]
        assert column.equals(wanted), name
        if values.ndim >= 3 and values.dtype != bool:
            np.testing.assert_array_equal(column.to_numpy_ndarray(), values, strict=True)


if __name__ == "__main__":
    {"write": write, "read": read}[sys.argv[1]](Path(sys.argv[2]))

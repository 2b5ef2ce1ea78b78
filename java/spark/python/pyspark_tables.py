"""PySpark's side of PySparkTest. It writes tables, waits for a line, and then checks ours."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.linalg import DenseVector, VectorUDT
from pyspark.mllib.linalg import Vectors as OldVectors
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, FloatType, LongType, StructType

ROWS, WIDTH = 5000, 12
"""More rows than one batch of Spark's Parquet reader."""


def matrices() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    doubles = rng.standard_normal((ROWS, WIDTH))
    # VectorAssembler makes the odd rows sparse.
    doubles[1::2] *= rng.random((ROWS // 2, WIDTH)) < 0.15
    doubles[0, :4] = np.nan, np.inf, -np.inf, 1e-310
    whole = rng.integers(-128, 128, (ROWS, WIDTH))
    return {
        "floats": doubles.astype("float32"),
        "doubles": doubles + 0.0,
        **{name: whole.astype(name) for name in ("int8", "int16", "int32", "int64")},
    }


def write(spark: Any, folder: Path, known: dict[str, Any]) -> None:
    """A column's name starts with that of its matrix, and `id` has its row."""
    floats, doubles = known["floats"], known["doubles"]

    def embed(ids: pd.Series) -> pd.Series:
        return pd.Series(list(floats[ids]))

    rows = zip(range(ROWS), doubles.tolist(), known["int64"].tolist(), strict=True)
    frame = spark.createDataFrame(
        [(*row, OldVectors.dense(row[1])) for row in rows],
        ["id", "doubles_inferred", "int64_inferred", "doubles_mllib"],
    )
    parts = {f"part{i}": sql.col("doubles_inferred")[i] for i in range(WIDTH)}
    assembler = VectorAssembler(
        inputCols=list(parts), outputCol="doubles_assembled", handleInvalid="keep"
    )
    frame = assembler.transform(frame.withColumns(parts)).drop(*parts)
    frame = frame.withColumns(
        {
            "floats_udf": sql.pandas_udf(embed, "array<float>")("id"),
            "floats_of_vector": vector_to_array("doubles_assembled", "float32"),
            "doubles_dense": array_to_vector("doubles_inferred"),
            "int8_cast": sql.col("int64_inferred").cast("array<tinyint>"),
            "int16_cast": sql.col("int64_inferred").cast("array<smallint>"),
            "int32_cast": sql.col("int64_inferred").cast("array<int>"),
            "result": sql.struct(sql.col("doubles_inferred").alias("doubles")),
            "shard": sql.col("id") % 3,
        }
    ).cache()
    assert {
        isinstance(row[0], DenseVector) for row in frame.select("doubles_assembled").take(9)
    } == {
        True,
        False,
    }
    frame.coalesce(1).write.parquet(str(folder / "plain"))
    frame.write.partitionBy("shard").parquet(str(folder / "partitioned"), compression="zstd")
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", "true")
    frame.write.parquet(str(folder / "legacy"))
    spark.conf.unset("spark.sql.parquet.writeLegacyFormat")

    strict = StructType().add("id", LongType(), False)
    strict.add("floats_required", ArrayType(FloatType(), False), False)
    required = spark.createDataFrame(list(enumerate(floats.tolist())), strict)
    required.write.parquet(str(folder / "required"))

    holes = [(0, [1.0, 2.0], [1.0, 2.0], DenseVector([1])), (1, [1.0, None], None, None)]
    spark.createDataFrame(holes, ["id", "element", "row", "vector"]).coalesce(1).write.parquet(
        str(folder / "nulls")
    )

    # Without Spark's schema in the file, as after pandas, Athena or DuckDB, a vector is a struct.
    table = pq.read_table(folder / "plain").replace_schema_metadata()
    fixed = pa.FixedSizeListArray.from_arrays(floats[table["id"].to_numpy()].ravel(), WIDTH)
    pq.write_table(table.append_column("floats_fixed", fixed), folder / "rewritten")


def check(spark: Any, folder: Path, known: dict[str, Any]) -> None:
    for name, values in known.items():
        frame = spark.read.parquet(str(folder / f"ours_{name}"))
        element = {"floats": "float", "int64": "bigint"}.get(name, "double")
        assert frame.schema.simpleString() == f"struct<id:bigint,v:array<{element}>>", name
        np.testing.assert_array_equal([row.v for row in frame.sort("id").collect()], values)
        in_pandas = pd.read_parquet(folder / f"ours_{name}").sort_values("id")
        np.testing.assert_array_equal(np.stack(in_pandas["v"].tolist()), values)
    frame = spark.read.parquet(str(folder / "ours_vectors"))
    assert frame.schema["v"].dataType == VectorUDT()
    found = [row.v.toArray() for row in frame.sort("id").collect()]
    np.testing.assert_array_equal(found, known["doubles"])
    blob = spark.read.parquet(str(folder / "ours_tensors")).first().value
    tensor = np.frombuffer(blob.data, blob.dtype).reshape(blob.shape)
    np.testing.assert_array_equal(tensor, known["floats"], strict=True)


def main() -> None:
    folder, known = Path(sys.argv[1]), matrices()
    np.savez(folder / "known.npz", **known)
    os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.driver.host", "127.0.0.1")
    builder = builder.config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
    spark = builder.config("spark.sql.shuffle.partitions", "2").getOrCreate()
    write(spark, folder, known)
    print("written", flush=True)
    if sys.stdin.readline():
        check(spark, folder, known)
    spark.stop()


if __name__ == "__main__":
    main()

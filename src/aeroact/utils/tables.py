"""Lists of dataclasses as parquet files."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from aeroact.utils.files import write_atomically

T = TypeVar("T")


def write_table(path: Path, rows: Sequence[Any]) -> None:
    """Write the dataclass instances in `rows` to `path` atomically."""
    with write_atomically(path) as temporary_path:
        write_parquet(pl.DataFrame([vars(row) for row in rows], infer_schema_length=None), temporary_path)


def write_parquet(table: pl.DataFrame, path: Path) -> None:
    """Write `table` to `path` through a buffer, so that a full disk raises `OSError`."""
    table.write_parquet(buffer := io.BytesIO())
    path.write_bytes(buffer.getbuffer())


def read_table(row_type: type[T], path: Path) -> list[T]:
    """Return the rows of the parquet file at `path` as instances of `row_type`."""
    return [row_type(**row) for row in pl.read_parquet(path, glob=False).iter_rows(named=True)]

"""Arrow's columns as NumPy arrays, and back."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Indexes = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def encode(values: pa.Array | pa.ChunkedArray | NDArray) -> tuple[Indexes, pa.Array]:
    """A code for each value, from 0 in order of appearance, and the distinct values."""
    column = pa.array(values) if isinstance(values, np.ndarray) else values
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary


def first_rows(codes: Indexes) -> Indexes:
    """For codes from `encode`, the row in which each first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def ranks_of(numbers: Indexes) -> tuple[Indexes, Indexes]:
    """A code for each number, from 0 in ascending order, and the distinct numbers."""
    size = int(numbers.max(initial=0)) + 1
    if size > 8 * len(numbers):  # otherwise a flag for each possible one is far quicker than a sort
        return np.unique(numbers, return_inverse=True)[::-1]
    is_there = np.zeros(size, bool)
    is_there[numbers] = True
    distinct, codes = np.flatnonzero(is_there), np.empty(size, np.int64)
    codes[distinct] = np.arange(len(distinct))
    return codes[numbers], distinct


def sums_by(groups: NDArray, values: NDArray, size: int = 0) -> Floats:
    return np.bincount(groups, values, size).astype(np.float64, copy=False)


def numbers_of(column: pa.Array | pa.ChunkedArray) -> Floats:
    """Nulls become NaN."""
    return column.cast(pa.float64()).to_numpy(zero_copy_only=False)


def flags_of(column: pa.Array | pa.ChunkedArray) -> Flags:
    """Nulls become False."""
    return column.fill_null(False).to_numpy(zero_copy_only=False)


def is_fraction(column: pa.Array | pa.ChunkedArray) -> Flags:
    """From 0 to 1, and not missing."""
    values = numbers_of(column)
    return (values >= 0) & (values <= 1)


def nullable(values: Floats) -> pa.Array:
    """NaN becomes null."""
    return pa.array(values, from_pandas=True)


def with_columns(table: pa.Table, **columns: pa.Array | pa.ChunkedArray | NDArray) -> pa.Table:
    """Each replaces the column of its name, or else comes last. NaN becomes null."""
    for name, values in columns.items():
        column = nullable(values) if isinstance(values, np.ndarray) else values
        index = table.schema.get_field_index(name)
        table = (
            table.append_column(name, column)
            if index < 0
            else table.set_column(index, name, column)
        )
    return table

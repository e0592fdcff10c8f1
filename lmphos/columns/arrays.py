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

"""Grouping and one-to-many joins on plain arrays, and Arrow's columns as such arrays."""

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


def group(*codes: NDArray) -> tuple[Indexes, Indexes]:
    """A number for each row's combination of these codes, and the first row of each."""
    numbers = codes[0].astype(np.int64)
    for more in codes[1:]:
        numbers = encode(numbers * (int(more.max(initial=0)) + 1) + more)[0]
    if len(codes) == 1:
        numbers = encode(numbers)[0]
    is_new = np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0
    return numbers, np.flatnonzero(is_new)


def paired(first: Indexes, second: Indexes) -> Indexes:
    """A small number for each pair. Quicker than `group`, but numbers may be skipped."""
    keys = first * (second.max(initial=0) + 1) + second
    return keys if keys.max(initial=0) < 4 * len(keys) else np.unique(keys, return_inverse=True)[1]


def expand(starts: NDArray, counts: NDArray) -> tuple[Indexes, Indexes]:
    """Each range's number and each of its indexes, for ranges given by start and length."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(counts) + counts)[owners]


def join(keys: NDArray, sorted_keys: NDArray) -> tuple[Indexes, Indexes]:
    """The pairs of indexes at which the two arrays are equal."""
    starts = np.searchsorted(sorted_keys, keys)
    return expand(starts, np.searchsorted(sorted_keys, keys, "right") - starts)


def any_by(groups: NDArray, flags: Flags, size: int) -> Flags:
    found = np.zeros(size, bool)
    found[groups[flags]] = True
    return found


def max_by(groups: NDArray, values: NDArray, size: int) -> Floats:
    """NaN for a group with no number."""
    best = np.full(size, np.nan)
    np.fmax.at(best, groups, values.astype(np.float64, copy=False))
    return best


def min_by(groups: NDArray, values: NDArray, size: int) -> Floats:
    return -max_by(groups, -values, size)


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


def owners_in(lists: pa.Array | pa.ChunkedArray) -> Indexes:
    """The row of each item of the flattened lists."""
    return np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0).to_numpy())


def offsets_of(owners: np.ndarray, size: int) -> np.ndarray:
    """Arrow's offsets for items that are in the order of their owners."""
    return np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=size))]).astype(np.int32)


def list_array(owners: np.ndarray, items: pa.Array, size: int) -> pa.Array:
    return pa.ListArray.from_arrays(offsets_of(owners, size), items)

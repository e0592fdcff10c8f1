"""Lists of different lengths as one flat array of items, in which each item has an owner."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lmphos.columns.arrays import Flags, Floats, Indexes


def owners_in(lists: pa.Array | pa.ChunkedArray) -> Indexes:
    """The row of each item of the flattened lists."""
    return np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0).to_numpy())


def offsets_of(owners: NDArray, size: int) -> NDArray[np.int32]:
    """Arrow's offsets for items that are in the order of their owners."""
    return np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=size))]).astype(np.int32)


def list_array(owners: NDArray, items: pa.Array, size: int) -> pa.Array:
    return pa.ListArray.from_arrays(offsets_of(owners, size), items)


def ranges(starts: NDArray, lengths: NDArray) -> tuple[Indexes, Indexes]:
    """The owners and the items of `range(start, start + length)` for each pair."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners]


def any_item(owners: NDArray, flags: Flags, size: int) -> Flags:
    has_one = np.zeros(size, bool)
    has_one[owners.compress(flags)] = True
    return has_one


def greatest_item(owners: NDArray, values: NDArray, size: int) -> Floats:
    """NaN for a list with no number."""
    greatest = np.full(size, np.nan)
    np.fmax.at(greatest, owners, values.astype(np.float64, copy=False))
    return greatest

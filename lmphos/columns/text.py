"""Arrow string columns as plain bytes and offsets, and back."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lmphos.columns.arrays import Indexes

Bytes = NDArray[np.uint8]


def bytes_of(strings: pa.Array) -> tuple[Bytes, Indexes]:
    """All the text, and where each string starts in it, with the end last. Null is empty."""
    strings = strings.fill_null("") if strings.null_count else strings
    _, offset_buffer, data = strings.buffers()
    if not len(strings) or data is None:
        return np.zeros(0, np.uint8), np.zeros(len(strings) + 1, np.int64)
    offsets = np.frombuffer(offset_buffer, np.int32, len(strings) + 1, 4 * strings.offset)
    text = np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]]
    return text, offsets.astype(np.int64) - offsets[0]


def strings_of(text: Bytes, offsets: NDArray) -> pa.Array:
    bounds = pa.py_buffer(offsets.astype(np.int32, copy=False))
    return pa.StringArray.from_buffers(len(offsets) - 1, bounds, pa.py_buffer(text))


def text_column(rows: Bytes) -> pa.Array:
    """A string for each row of ASCII codes."""
    count, width = rows.shape
    return strings_of(rows.ravel(), np.arange(count + 1) * width)


def joined(*parts: pa.Array | pa.ChunkedArray | str) -> pa.Array | pa.ChunkedArray:
    """Null where any part is."""
    return pc.binary_join_element_wise(*parts, "")


def pieces(text: Bytes, starts: NDArray, ends: NDArray) -> pa.Array:
    """text[start:end] for spans that are in order and do not overlap."""
    bounds = np.zeros(2 * len(starts) + 1, np.int32)
    bounds[1::2], bounds[2::2] = starts, ends
    return strings_of(text, bounds).take(np.arange(1, len(bounds), 2))


def holds(strings: pa.Array, part: str) -> bool:
    """Whether any may hold `part`: a quick test before a slow step."""
    return part.encode() in bytes_of(strings)[0].tobytes()


def nth_items(lists: pa.Array, index: int) -> pa.Array:
    """From each list, as Python indexes. Null where the list is too short."""
    offsets = lists.offsets.to_numpy()
    places = offsets[:-1] + index if index >= 0 else offsets[1:] + index
    return lists.values.take(
        pa.array(places, mask=(places < offsets[:-1]) | (places >= offsets[1:]))
    )

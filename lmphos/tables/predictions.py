"""The Predictions table: one row for each S, T and Y, keyed by (`protein`, `position`)."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

WINDOW_FLANK = 7

PREDICTIONS = pa.schema(
    [
        ("protein", pa.string()),
        ("accession", pa.string()),
        ("gene", pa.string()),
        ("position", pa.int32()),
        ("residue", pa.string()),
        ("window", pa.string()),
        ("probability", pa.float32()),
        ("predicted", pa.bool_()),
    ]
)


def text_column(rows: NDArray[np.uint8]) -> pa.Array:
    """A string for each row of ASCII codes."""
    count, width = rows.shape
    ends = np.arange(count + 1, dtype=np.int32) * np.int32(width)
    return pa.StringArray.from_buffers(count, pa.py_buffer(ends), pa.py_buffer(rows.tobytes()))

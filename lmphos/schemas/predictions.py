"""The Predictions table: one row for each S, T and Y, keyed by (`protein`, `position`)."""

import pyarrow as pa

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

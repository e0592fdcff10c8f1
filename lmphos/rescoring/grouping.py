"""The rows of each search or run."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Indexes


def rows_by(codes: Indexes, n_groups: int = 0) -> list[Indexes]:
    """For each code from 0, the rows that have it."""
    ends = np.cumsum(np.bincount(codes, minlength=n_groups))
    return np.split(np.argsort(codes, kind="stable"), ends)[:-1]


def in_fixed_order(psms: pa.Table, rows: Indexes) -> tuple[Indexes, pa.Table]:
    """These rising rows and their table, sorted by content: no file's order then matters."""
    # Arrow's own `take` first joins all of a table's chunks.
    span = psms.slice(rows[0], rows[-1] - rows[0] + 1)
    keys = [(name, "ascending") for name in ("score", "q_value", "spectrum", "peptidoform", "run")]
    own = span.select([name for name, _ in keys]).take(rows - rows[0])
    rows = rows[pc.sort_indices(own, keys).to_numpy()]
    return rows, span.take(rows - rows.min())

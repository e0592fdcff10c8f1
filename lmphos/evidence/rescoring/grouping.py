"""The rows of each file or run."""

import numpy as np
import pyarrow as pa

from lmphos.tables.arrays import Indexes


def rows_by(codes: Indexes, n_groups: int = 0) -> list[Indexes]:
    """For each code from 0, the rows that have it."""
    ends = np.cumsum(np.bincount(codes, minlength=n_groups))
    return np.split(np.argsort(codes, kind="stable"), ends)[:-1]


def take_rows(table: pa.Table, rows: Indexes) -> pa.Table:
    """For rising `rows`. Arrow's own `take` first joins all of a table's chunks."""
    span = table.slice(rows[0], rows[-1] - rows[0] + 1)
    return span if len(span) == len(rows) else span.take(rows - rows[0])

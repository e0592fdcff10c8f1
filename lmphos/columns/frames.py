"""Between Arrow, in which tables are read and stored, and Polars, which joins and groups them."""

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from lmphos.columns.arrays import Indexes, encode


def table_of(frame: pl.DataFrame, schema: pa.Schema) -> pa.Table:
    return frame.select(schema.names).to_arrow().cast(schema)


def collect(query: pl.LazyFrame) -> pl.DataFrame:
    """In small pieces, which halves the time, and keeps only the order that is asked for."""
    return query.collect(engine="streaming")


def categories(names: pa.Array | pa.ChunkedArray) -> pl.Series:
    """For a column of few distinct names, none of them null."""
    codes, distinct = encode(names)
    return pl.Series(distinct).cast(pl.Enum(distinct.to_pylist()))[codes]


def is_among(rows: pl.DataFrame, others: pl.DataFrame, on: list[str]) -> pl.Series:
    """For each row, whether one of the others has its values in these columns."""
    distinct = others.select(on).unique().with_columns(is_among=True)
    return rows.join(distinct, on, "left", maintain_order="left")["is_among"].is_not_null()


def best_rows(rows: pl.DataFrame, by: list[str], merits: list[str]) -> pl.DataFrame:
    """Each group's rows with the greatest of the first merit, then of the next. Ties all stay."""
    for name in merits:
        rows = rows.filter(pl.col(name) == pl.col(name).max().over(by))
    return rows


def group(*columns: NDArray | pl.Series) -> tuple[Indexes, Indexes]:
    """A number for each row's combination of values, in order of appearance, and the first rows."""
    # A column with one value throughout, as is common, would only slow the grouping.
    varied = [c for c in columns if not (isinstance(c, np.ndarray) and (c == c[:1]).all())]
    keys = pl.DataFrame({str(n): column for n, column in enumerate(varied or columns[:1])})
    firsts = keys.with_row_index().select(pl.col("index").first().over(keys.columns))["index"]
    is_first = firsts.to_numpy() == np.arange(len(keys), dtype=np.uint32)
    return (np.cumsum(is_first) - 1)[firsts.to_numpy()], np.flatnonzero(is_first)

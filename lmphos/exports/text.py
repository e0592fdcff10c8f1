"""Tab-separated lines with no quoting, as mzTab and Percolator read them."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.text import joined
from lmphos.files.atomic import atomic
from lmphos.files.stored import PathLike

Column: TypeAlias = pa.Array | pa.ChunkedArray

_ROWS_AT_ONCE = 65_536


def cells(column: Column | np.ndarray, missing: str | None = None) -> Column:
    """As text. A tab or line break in a user's text would start a new cell, so it is a space."""
    values = pa.array(column, from_pandas=True) if isinstance(column, np.ndarray) else column
    if pa.types.is_boolean(values.type):
        values = values.cast(pa.int8())
    text = values.cast(pa.string())
    if pa.types.is_string(values.type):
        text = pc.replace_substring_regex(text, r"[\t\r\n]", " ")
        text = pc.if_else(pc.equal(text, ""), None, text)
    return text if missing is None else text.fill_null(missing)


def write_lines(
    destination: PathLike, header: Iterable[Sequence[str]], columns: Sequence[Column]
) -> None:
    table = pa.table(list(columns), names=[str(number) for number in range(len(columns))])
    with atomic(destination) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.writelines("\t".join(line) + "\n" for line in header)
        for batch in table.to_batches(_ROWS_AT_ONCE):
            lines = pc.binary_join_element_wise(*batch.columns, "\t")
            file.writelines(joined(lines, "\n").to_pylist())

"""The columns of a long table of quantities, which may have millions of rows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lmphos.columns.arrays import Floats, Indexes, numbers_of
from lmphos.errors import InputError
from lmphos.files.opening import is_parquet
from lmphos.files.provenance import check_version
from lmphos.files.sheet import Rows, Sheet
from lmphos.files.stored import TableSource, paths_among
from lmphos.schemas.quantities import QUANTITIES

_TEXTS = [field.name for field in QUANTITIES if field.type == pa.string()]


class Columns:
    """Parquet's text stays in its dictionaries, and a column is read only if it is asked for."""

    def __init__(self, source: TableSource, sheet: Sheet) -> None:
        self.name, self._sheet = sheet.name, sheet
        path: Path | None = next(filter(is_parquet, paths_among(source)), None)
        self._file, self._table = None, None
        if path:
            texts = [name for name in _TEXTS if name in sheet.header]
            self._file = pq.ParquetFile(path, read_dictionary=texts)
            self.schema = self._file.schema_arrow
        else:
            self._table = source if isinstance(source, pa.Table) else sheet.whole()
            self.schema = self._table.schema
        check_version(self.schema, self.name)
        self._read: dict[str, pa.ChunkedArray] = {}

    def load(self, names: Sequence[str]) -> None:
        """Several at once, which Arrow shares among the cores."""
        places = {
            n: at for n in names if n not in self._read and (at := self._sheet.find(n)) is not None
        }
        titles = [self._sheet.header[place] for place in places.values()]
        table = self._file.read(titles) if self._file else self._table
        assert table is not None
        self._read |= {name: table[title] for name, title in zip(places, titles, strict=True)}

    def column(self, name: str) -> pa.ChunkedArray:
        self.load([name])
        if name not in self._read:
            return pa.chunked_array([pa.nulls(len(self._read["sample"]), pa.string())])
        return self._read[name]

    def rows(self, names: Sequence[str], at: Indexes) -> Rows:
        """These rows, in ascending order."""
        self.load(names)
        columns = {name: _taken(self._read[name], at) for name in names if name in self._read}
        return Rows(self.name, at + 1, columns, {})

    def numbers(self, name: str) -> Floats:
        column = self.column(name)
        if column.type == pa.float64():
            values = numbers_of(column)
        else:
            values = self.rows([name], np.arange(len(column))).numbers(name)
        if not np.isinf(values).any():
            return values
        if (is_bad := np.isposinf(values)).any():
            raise InputError(f"{self.name}, row {is_bad.argmax() + 1}: {name} is infinite")
        return np.where(np.isinf(values), np.nan, values)  # the logarithm of a zero

    def has_any(self, name: str) -> bool:
        """By the first row: a table holds one kind of value throughout."""
        if self._file is None or name not in self._sheet.header:
            return not np.isnan(self.rows([name], np.zeros(1, np.int64)).numbers(name)[0])
        return next(self._file.iter_batches(1, columns=[name]))[name].null_count == 0


def _taken(column: pa.ChunkedArray, at: Indexes) -> pa.Array:
    """Chunk by chunk, or Arrow would first join them all."""
    parts, start = [], 0
    for chunk in column.chunks:
        own = at[slice(*np.searchsorted(at, [start, start + len(chunk)]))] - start
        part = chunk.take(own)
        parts.append(part.dictionary_decode() if pa.types.is_dictionary(part.type) else part)
        start += len(chunk)
    return pa.concat_arrays(parts)

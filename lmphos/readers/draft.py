"""What a format's reader gathers from one file, before any row is accepted."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.readers.peptides import Peptides
from lmphos.readers.scores import Ranking
from lmphos.tables.arrays import Flags, Floats, encode, flags_of, numbers_of
from lmphos.tables.psms import PSMS
from lmphos.tables.results import SITE_ROWS
from lmphos.tables.sheet import Rows, Sheet

Column: TypeAlias = "pa.Array | np.ndarray | None"

# Beside the PSM table's own columns, a reader may give these.
_PARTS = pa.schema(
    [
        *PSMS,
        ("rank", pa.int32()),  # among the hits of a spectrum, from 1
        ("engine", pa.string()),  # where a file mixes several
        ("match_id", pa.string()),  # the same in rows that repeat one match
        ("is_doubted", pa.bool_()),  # below the tool's own threshold
    ]
)
# A spreadsheet's last row would pass for a peptide.
_NO_ENTRY = pa.array([None, "Total", "TOTAL", "total", "Sum", "Grand Total"])
_RAW_SUFFIX = re.compile(
    r"(?i)(_(un)?calibrated)?\.(raw|d|wiff2?|mzml|mzxml|mgf|ms2|dia|htrms|pkl|apl)(\.(gz|zip|dia))?$"
)


@dataclass
class Draft:
    is_filtered: bool = False
    is_dia: bool = False
    is_site_table: bool = False
    repeat_reason: str | None = None  # where several rows may give one match
    q_value_name: str = "the engine's q-value"
    localization_advice: str = ""  # for a file that turns out to have none
    ranking: Ranking | None = None  # where the format fixes it
    ranks_by_decoys: bool = False  # the scores' names say nothing
    parts: list[pa.Table] = field(default_factory=list)
    scores: list[Mapping[str, Floats]] = field(default_factory=list)  # for each part
    skipped: Counter[str] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)

    def skip(self, rows: Rows, mask: Flags, reason: str) -> Rows:
        self.skipped[reason] += int(mask.sum())
        return rows.keep(~mask)

    def having(self, rows: Rows, role: str, reason: str = "no_peptide") -> Rows:
        return self.skip(rows, flags_of(pc.is_in(rows.text(role), _NO_ENTRY)), reason)

    def add(
        self,
        rows: Rows,
        peptides: Peptides,
        scores: Mapping[str, Floats] | None = None,
        **columns: Column,
    ) -> None:
        """`scores` are by the engine's names; `columns` by ours."""
        if not len(rows):
            return
        columns |= peptides.columns(self.notes)
        if (rates := columns.get("false_localization_rate")) is not None:
            has_rate = ~np.isnan(rates) & (numbers_of(columns["n_phosphates"]) > 0)
            kinds = columns["localization_kind"]
            is_stronger = flags_of(pc.is_in(kinds, pa.array(["probability", "ascore"])))
            columns["localization_kind"] = pc.if_else(has_rate & ~is_stronger, "flr", kinds)
            # OpenMS writes -1 where it computed none.
            columns["false_localization_rate"] = np.where(has_rate & (rates >= 0), rates, np.nan)
        self.parts.append(_table(_PARTS, rows, columns))
        self.scores.append(scores or {})

    def add_sites(self, rows: Rows, **columns: Column) -> None:
        self.parts.append(_table(SITE_ROWS, rows, columns))

    def table(self) -> pa.Table:
        schema = SITE_ROWS if self.is_site_table else _PARTS
        return pa.concat_tables(self.parts or [schema.empty_table()])

    def score_columns(self) -> dict[str, Floats]:
        """Over all parts. It empties `scores`, to free their memory."""
        sizes = [len(part) for part in self.parts]
        batches, self.scores = [dict(batch) for batch in self.scores], []
        names = list(dict.fromkeys(name for batch in batches for name in batch))
        return {
            name: np.concatenate(
                [
                    batch.pop(name) if name in batch else np.full(size, np.nan)
                    for batch, size in zip(batches, sizes, strict=True)
                ]
            )
            for name in names
        }


def _table(schema: pa.Schema, rows: Rows, columns: Mapping[str, Column]) -> pa.Table:
    given = {"source_row": rows.row_numbers, **columns}
    arrays = []
    for column in schema:
        values = given.pop(column.name, None)
        if values is None:
            values = pa.nulls(len(rows), column.type)
        elif isinstance(values, np.ndarray):
            values = pa.array(values, column.type, from_pandas=True)
        arrays.append(values)
    assert not given, given.keys()
    return pa.table(arrays, schema=schema)


@dataclass(frozen=True)
class Format:
    """A format that is a table."""

    recognizes: Callable[[set[str]], bool]  # given the header's `column_key`s
    read: Callable[[Sheet], Draft]
    list_column: str | None = None  # the key of a last column that runs on over further cells


def each_distinct(text: pa.Array, convert: Callable[[str], str | None]) -> pa.Array:
    codes, distinct = encode(text)
    converted = [value and convert(value) for value in distinct.to_pylist()]
    return pa.array(converted, pa.string()).take(codes)


@lru_cache(maxsize=4096)
def run_name(path: str) -> str:
    """A raw file's name, without its folders and extension."""
    return _RAW_SUFFIX.sub("", re.split(r"[/\\]", path.rstrip("/\\"))[-1])


def run_names(paths: pa.Array) -> pa.Array:
    return each_distinct(paths, run_name)

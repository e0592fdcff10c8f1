"""What a format's reader gathers from a file, before any row is accepted."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Floats, Indexes, encode, flags_of, numbers_of, with_columns
from lmphos.columns.frames import group
from lmphos.files.read_ahead import read_ahead
from lmphos.files.sheet import Rows, Sheet
from lmphos.peptides.modified import Peptides
from lmphos.readers.peptide_columns import PeptideColumns
from lmphos.readers.runs import WrittenRun
from lmphos.readers.scores import Ranking
from lmphos.schemas.psms import PSMS
from lmphos.schemas.site_rows import SITE_ROWS
from lmphos.searches.results import ValueColumn

Column: TypeAlias = "pa.Array | np.ndarray | None"
_Parsed = TypeVar("_Parsed")

# The PSM table's own columns, in which `is_decoy` is null where the file does not say, and these.
HITS = pa.schema(
    [
        *PSMS,
        ("run_number", pa.int32()),  # into `Draft.runs`, which also says which file the row is in
        ("rank", pa.int32()),  # among the hits of a spectrum, from 1
        ("engine", pa.string()),  # where a file mixes several
        ("match_id", pa.string()),  # the same in rows that repeat one match
        ("passes_threshold", pa.bool_()),  # the tool's own
        ("precursor_mass", pa.float64()),  # where nothing else tells two runs' scans apart
        ("is_not_understood", pa.bool_()),  # a modification might be a phosphate
        ("is_localized_here", pa.bool_()),  # in this run, where `copies_localization`
        ("fragment", pa.string()),  # the intensities of a match's fragments add up
    ]
)
# Values of a precursor in a run that has no PSM of it, or none that the file ties them to.
TRANSFERS = pa.schema(
    [
        *map(HITS.field, ("source_row", "run", "sample", "peptidoform", "charge", "fragment")),
        *map(HITS.field, ("intensity", "further_intensities")),
        *(("transferred", pa.bool_()), ("file", pa.int64())),
    ]
)
# A spreadsheet's last row would pass for a peptide.
_NO_ENTRY = pa.array([None, "Total", "TOTAL", "total", "Sum", "Grand Total"])


def _counts_by_file() -> defaultdict[int, Counter[str]]:
    return defaultdict(Counter)


@dataclass
class Draft:
    """Several small files with one header may share a draft, and are numbered from 0."""

    is_filtered: bool = False  # the tool writes only what it accepts, or says what that is
    is_dia: bool = False
    is_site_table: bool = False
    repeat_reason: str | None = None  # where several rows may give one match
    q_value_name: str = "the engine's q-value"
    has_q_column: bool = False  # though it may be empty here
    optional_q_values: tuple[str, ...] = ()  # scores that hold 1 throughout where not computed
    keeps_verdicts: bool = False  # `passes_threshold` stands in for a missing q-value
    keeps_run_names: bool = False
    copies_localization: bool = False  # one spectrum's numbers stand in the rows of every run
    localization_advice: str = ""  # for a file that turns out to have none
    ranking: Ranking | None = None  # where the format fixes it
    ranks_by_decoys: bool = False  # the scores' names say nothing
    engines: set[str] = field(default_factory=set)  # where the format serves several
    other_residues: set[str] = field(default_factory=set)  # allowed a phosphate, beside S, T, Y
    not_understood: str | None = None  # an example of such a modification
    runs: dict[tuple[int, WrittenRun], int] = field(default_factory=dict)  # by file
    parts: list[pa.Table] = field(default_factory=list)
    scores: list[Mapping[str, Floats]] = field(default_factory=list)  # for each part
    skipped: defaultdict[int, Counter[str]] = field(default_factory=_counts_by_file)
    notes: defaultdict[int, Counter[str]] = field(default_factory=_counts_by_file)
    transfers: list[pa.Table] = field(default_factory=list)
    site_values: list[pl.DataFrame] = field(default_factory=list)
    value_columns: dict[ValueColumn, int] = field(default_factory=dict)

    def count(self, rows: Rows, mask: Flags, note: str) -> None:
        count_by_file(self.notes, note, _files_of(rows)[mask])

    def skip(self, rows: Rows, mask: Flags, reason: str) -> Rows:
        count_by_file(self.skipped, reason, _files_of(rows)[mask])
        return rows.keep(~mask)

    def skip_empty(self, rows: Rows, role: str, reason: str = "no_peptide") -> Rows:
        return self.skip(rows, flags_of(pc.is_in(rows.text(role), _NO_ENTRY)), reason)

    def parsed(
        self, batches: Iterable[Rows], parse: Callable[[Rows], _Parsed]
    ) -> Iterator[tuple[Rows, _Parsed]]:
        """The rows that have a peptide, parsed on another core: that is about half of the work."""
        kept = (self.skip_empty(batch, "peptide") for batch in batches)
        return read_ahead((rows, parse(rows)) for rows in kept)

    def add(
        self,
        rows: Rows,
        peptides: Peptides,
        scores: Mapping[str, Floats] | None = None,
        *,
        run: pa.Array | None = None,
        run_path: pa.Array | None = None,
        hides_phosphate: Flags | None = None,
        **columns: Column,
    ) -> None:
        """`scores` are by the engine's names; `columns` by ours.

        `run` is a name or a path. `run_path` is that of any file in the run's folder.
        """
        if not len(rows):
            return
        self.has_q_column |= "q" in rows
        found = PeptideColumns.of(peptides, self.other_residues)
        self.other_residues |= found.other_residues
        self.not_understood = self.not_understood or found.example
        self.count(rows, found.has_phosphate_elsewhere, "phosphate_on_another_residue")
        columns = found.columns | {name: c for name, c in columns.items() if c is not None}
        has_phosphates = numbers_of(columns["n_phosphates"]) > 0
        columns["is_not_understood"] = found.is_not_understood
        if hides_phosphate is not None and (hides_phosphate & ~has_phosphates).any():
            columns["is_not_understood"] = (
                found.is_not_understood | hides_phosphate & ~has_phosphates
            )
            self.not_understood = self.not_understood or "a mass difference of 79.97"
        if (rates := columns.get("false_localization_rate")) is not None:
            has_rate = ~np.isnan(rates) & has_phosphates
            kinds = columns["localization_kind"]
            is_stronger = flags_of(pc.is_in(kinds, pa.array(["probability", "ascore"])))
            columns["localization_kind"] = pc.if_else(has_rate & ~is_stronger, "flr", kinds)
            # OpenMS writes -1 where it computed none.
            columns["false_localization_rate"] = np.where(has_rate & (rates >= 0), rates, np.nan)
        columns["run_number"] = self._run_numbers(_files_of(rows), run, run_path)
        self.parts.append(_table(HITS, rows, columns))
        self.scores.append(scores or {})

    def add_transfers(
        self, rows: Rows, is_kept: Flags, transferred: bool | None = None, **columns: Column
    ) -> None:
        """Safe on the core that parses: the runs get their numbers only in `transfer_table`."""
        columns["transferred"] = pa.repeat(pa.scalar(transferred, pa.bool_()), len(rows))
        table = _table(TRANSFERS, rows, columns | {"file": _files_of(rows)})
        self.transfers.append(table.filter(is_kept))

    def transfer_table(self) -> pa.Table:
        """With `run_number`. It empties `transfers`."""
        table, self.transfers = pa.concat_tables([TRANSFERS.empty_table(), *self.transfers]), []
        numbers = np.zeros(0, np.int64)
        if len(table):
            numbers = self._run_numbers(table["file"].to_numpy(), table["run"], None)
        return with_columns(table, run_number=numbers)

    def _run_numbers(self, files: Indexes, run: pa.Array | None, path: pa.Array | None) -> Indexes:
        numbers, firsts = group(files, *(encode(c)[0] for c in (run, path) if c is not None))
        runs, paths = (
            [None] * len(firsts) if column is None else column.take(firsts).to_pylist()
            for column in (run, path)
        )
        written = list(map(WrittenRun.of, runs, paths))
        if self.keeps_run_names:
            written = [w._replace(as_typed=r or "") for w, r in zip(written, runs, strict=True)]
        keys = zip(files[firsts].tolist(), written, strict=True)
        return np.array([self.runs.setdefault(key, len(self.runs)) for key in keys])[numbers]

    def add_sites(self, rows: Rows, **columns: Column) -> None:
        self.parts.append(_table(SITE_ROWS, rows, columns))

    def table(self) -> pa.Table:
        schema = SITE_ROWS if self.is_site_table else HITS
        return pa.concat_tables(self.parts or [schema.empty_table()])

    def score_columns(self) -> dict[str, Floats]:
        """Over all parts. It empties `scores`, to free their memory."""
        batches, self.scores = [dict(batch) for batch in self.scores], []
        return joined_scores(batches, [len(part) for part in self.parts])


def joined_scores(batches: list[dict[str, Floats]], sizes: list[int]) -> dict[str, Floats]:
    """NaN where a batch lacks a score. It empties the batches."""
    if len(batches) == 1:
        return batches.pop()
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


def count_by_file(counts: defaultdict[int, Counter[str]], reason: str, files: Indexes) -> None:
    for file, count in enumerate(np.bincount(files).tolist()):
        if count:
            counts[file][reason] += count


def _files_of(rows: Rows) -> Indexes:
    return np.zeros(len(rows), np.int64) if rows.files is None else rows.files


def _table(schema: pa.Schema, rows: Rows, columns: Mapping[str, Column]) -> pa.Table:
    given = {"source_row": rows.row_numbers, **columns}
    arrays, blanks = [], {}
    for column in schema:
        values = given.pop(column.name, None)
        if values is None:
            if column.type not in blanks:
                blanks[column.type] = pa.nulls(len(rows), column.type)
            values = blanks[column.type]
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
    joins_files: bool = True  # whether small files may be read as one sheet


def each_distinct(text: pa.Array, convert: Callable[[str], str | None]) -> pa.Array:
    codes, distinct = encode(text)
    converted = [value and convert(value) for value in distinct.to_pylist()]
    return pa.array(converted, pa.string()).take(codes)

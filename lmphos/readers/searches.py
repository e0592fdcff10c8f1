"""The files of one search as one table of hits. They share an FDR, whatever file a row is in."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Floats, Indexes, flags_of, numbers_of, with_columns
from lmphos.errors import InputError
from lmphos.files.sheet import column_key
from lmphos.readers import scores as meanings
from lmphos.readers.decoys import DecoyNames, Decoys
from lmphos.readers.draft import Draft, count_by_file, joined_scores
from lmphos.readers.runs import FileRun
from lmphos.readers.spectra import find_repeats, merge_repeats
from lmphos.readers.transfers import with_repeats_gathered
from lmphos.searches.psms import spectrum_numbers

# Their times are a peak's, so two files of one run may give a scan different ones.
_TIMES_OF_PEAKS = ("maxquant", "maxquant-peptides")
# Percolator input has one for each charge that it met, and may have lmphos's own.
_INCIDENTAL_FEATURE = re.compile(r"(?:charge|z)\d+(?:ormore)?|lmphos.*")


@dataclass
class Hits:
    """A finished draft, with each match once."""

    format: str
    draft: Draft
    sources: list[str]  # for each of the draft's files
    table: pa.Table = field(init=False)
    scores: dict[str, Floats] = field(init=False)
    file: Indexes = field(init=False)  # for each row
    transfers: pa.Table = field(init=False)

    def __post_init__(self) -> None:
        draft = self.draft
        table, scores = draft.table(), draft.score_columns()
        draft.parts, self.transfers = [], draft.transfer_table()
        if table["engine_q_value"].null_count == len(table):
            own = {name: scores[name] for name in scores if name not in draft.optional_q_values}
            table = with_columns(table, engine_q_value=meanings.engine_q_values(own, len(table)))
        runs = table["run_number"].to_numpy().astype(np.int64)
        self.file = np.array([file for file, _ in draft.runs], np.int64)[runs]
        if draft.repeat_reason and (found := find_repeats(table, spectrum_numbers(table, runs))):
            is_kept, kept_rows = found
            count_by_file(draft.skipped, draft.repeat_reason, self.file[~is_kept])
            table = with_repeats_gathered(table, kept_rows)
            table = (
                table.filter(is_kept) if draft.is_dia else merge_repeats(table, is_kept, kept_rows)
            )
            scores = {name: values[is_kept] for name, values in scores.items()}
            self.file = self.file[is_kept]
        self.table, self.scores = table, scores
        self._check()

    def _check(self) -> None:
        q, file, size = numbers_of(self.table["engine_q_value"]), self.file, len(self.sources)
        if (is_bad := (q < 0) | (q > 1.001)).any():
            row = int(is_bad.argmax())
            raise InputError(
                f"{self.sources[file[row]]}, row {self.table['source_row'][row]}: the q-value is "
                f"{q[row]:g}, not from 0 to 1"
            )
        n_rows = np.bincount(file, minlength=size)
        n_doubtful = np.bincount(file[flags_of(self.table["is_not_understood"])], minlength=size)
        for number in np.flatnonzero(2 * n_doubtful > n_rows):
            raise InputError(
                f"{self.sources[number]}: {n_doubtful[number]:,} of its {n_rows[number]:,} matches "
                f"have a modification that might be a phosphate and that lmphos does not "
                f"understand, such as {self.draft.not_understood}; write it as its Unimod name, "
                "accession or mass, on its own residue"
            )

    @property
    def search_key(self) -> Hashable:
        """Equal for files of the same format, engine and score."""
        draft = self.draft
        has_q = draft.has_q_column or self.table["engine_q_value"].null_count < len(self.table)
        if draft.ranking is not None:
            names = [draft.ranking.name] * (draft.ranking.name in self.scores)
        elif known := [] if draft.ranks_by_decoys else meanings.known_rankings(self.scores):
            names = [ranking.name for ranking in known[:1]]
        else:
            names = [n for n in self.scores if not _INCIDENTAL_FEATURE.fullmatch(column_key(n))]
        scores = frozenset(map(column_key, names))
        traits = draft.is_filtered, draft.is_dia, draft.keeps_verdicts, draft.copies_localization
        return self.format, frozenset(draft.engines), scores, has_q, traits


class Search:
    """Its rows are in the order of its files. `run` is empty until the runs are named."""

    def __init__(self, members: Sequence[Hits], known: DecoyNames) -> None:
        self.format, self.draft = members[0].format, members[0].draft
        self.drafts = [hits.draft for hits in members]
        self.sources = [source for hits in members for source in hits.sources]
        self.drafts_of_files = [(h.draft, n) for h in members for n in range(len(h.sources))]
        self.runs: list[FileRun] = []
        files, runs, transfers, n_files = [], [], [], 0
        for hits in members:
            files.append(hits.file + n_files)
            runs.append(hits.table["run_number"].to_numpy() + len(self.runs))
            numbers = hits.transfers["run_number"].to_numpy() + len(self.runs)
            transfers.append(with_columns(hits.transfers, run_number=numbers))
            n_files += len(hits.sources)
            self.runs += [
                FileRun(hits.sources[file], self.format, written, hits.sources[file])
                for file, written in hits.draft.runs
            ]
        self.file, self.run_number = np.concatenate(files), np.concatenate(runs)
        self.transfers = pa.concat_tables(transfers)
        table = pa.concat_tables([hits.table for hits in members])
        sizes = [len(hits.table) for hits in members]
        self.scores = joined_scores([hits.scores for hits in members], sizes)
        self.decoys = Decoys(table.combine_chunks() if len(members) > 1 else table, known)
        sources = pa.array(self.sources, pa.string()).take(self.file)
        self.table = with_columns(self.decoys.flagged(), source=sources)
        self.is_first_rank = ~(numbers_of(self.table["rank"]) > 1)

    @property
    def name(self) -> str:
        """It is the same in whatever order the files came."""
        more = len(self.sources) - 1
        return min(self.sources) + f" and {more:,} more" * (more > 0)

    def spectra(self, is_asked: Flags) -> pa.Table:
        """The rows of the flagged runs, as `runs.name_runs` takes them."""
        table, size = self.table, len(self.table)
        measure = pc.coalesce(table["precursor_mass"], table["retention_time"])
        columns = {
            "run_number": self.run_number,
            "spectrum": table["spectrum"],
            "peptide": table["peptide"],
            "measure": pa.nulls(size, pa.float64()) if self.format in _TIMES_OF_PEAKS else measure,
            "is_best": self.is_first_rank & ~self.decoys.flags,
            "is_settled": (numbers_of(table["engine_q_value"]) <= 0.01) | self.draft.is_filtered,
        }
        is_kept = is_asked[self.run_number] & flags_of(table["spectrum"].is_valid())
        return pa.table(columns).filter(is_kept & has_scans(self.format, self.draft.is_dia))

    def engine_q_values(self, run: Indexes) -> tuple[Floats, str]:
        """The values, and their name. An optional one counts in a file or run that computed it."""
        q, names = numbers_of(self.table["engine_q_value"]), [self.draft.q_value_name]
        for name in dict.fromkeys(n for draft in self.drafts for n in draft.optional_q_values):
            values = self.scores.pop(name, q * np.nan)
            is_computed = np.zeros(len(q), bool)
            for scope in (self.file, run):
                is_computed |= np.isin(scope, scope[values < 1])
            q = np.where(is_computed & (values > q), values, q)
            names += [name] * bool(is_computed.any())
        text = ", ".join(names)
        return q, f"the largest of {text}" if ", " in text else text


def has_scans(format: str, is_dia: bool) -> bool:
    """Otherwise `spectrum` is a precursor, which every run has."""
    return not is_dia and format != "msstats"


def group_searches(all_hits: Sequence[Hits], known: DecoyNames) -> list[Search]:
    members: dict[Hashable, list[Hits]] = {}
    for hits in all_hits:
        members.setdefault(hits.search_key, []).append(hits)
    return [Search(own, known) for own in members.values()]

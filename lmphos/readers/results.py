"""Reading any mix of search results into one table of PSMs, one of site rows, and their account."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, flags_of, with_columns
from lmphos.errors import InputError
from lmphos.files.sheet import Sheet, ValueRequest
from lmphos.files.stored import read_parquet
from lmphos.readers import formats, stored_psms
from lmphos.readers.acceptance import Accepted, Rule, accept_psms, accept_sites
from lmphos.readers.decoys import DecoyNames, Decoys
from lmphos.readers.draft import Draft
from lmphos.readers.inputs import Input, short_names
from lmphos.readers.repeats import with_peaks_once, with_spectra_once
from lmphos.readers.runs import name_runs
from lmphos.readers.searches import Hits, Search, group_searches
from lmphos.readers.transfers import with_runs_renamed
from lmphos.schemas.psms import PSMS
from lmphos.schemas.site_rows import SITE_ROWS
from lmphos.searches.psms import DEFAULT_FDR, count_phosphates
from lmphos.searches.results import Results, ValueTable
from lmphos.searches.summaries import FileSummary, Reading

log = logging.getLogger(__name__)

_NO_PSMS, _NO_SITE_ROWS = PSMS.empty_table(), SITE_ROWS.empty_table()
_MOST_JOINED = 200


@dataclass(frozen=True)
class Options:
    format: str | None
    fdr: float | None
    filtered: bool
    decoys: DecoyNames
    values: ValueRequest | None = None


def read_inputs(inputs: Sequence[Input], options: Options) -> Results:
    """Each file once, even if it is given twice or its PSMs are in a `psms.parquet` too."""
    stored = {item: _restored(item, options) for item in inputs if item.is_stored}
    fdr = _common_fdr(options.fdr, list(stored.values()))
    catalog = _Catalog()
    stored = {item: catalog.admit(part) for item, part in stored.items() if catalog.has_new(item)}
    names = short_names([item for item in inputs if not item.is_stored])
    is_alone = len(inputs) == 1  # then its checksum can wait
    sources = {
        item: catalog.name(name)
        for item, name in names.items()
        if is_alone or catalog.has_new(item)
    }

    parts: dict[str, Results] = {}
    hits, uses_prefix = [], False
    for format, draft, own in _drafts(list(sources), options):
        if draft.is_site_table:
            source = sources[own[0]]
            rows, rule, has_prefix = accept_sites(draft, source, fdr, options.decoys)
            file = _file_summary(source, own[0].sha256, format, rule, len(rows), draft, 0)
            file = replace(file, reading=_reading(source, draft, rule, "", options))
            _check_modification(file, len(rows))
            parts[source] = Results(_NO_PSMS, rows, [file], fdr, _value_tables(source, draft))
            uses_prefix |= has_prefix
        else:
            hits.append(Hits(format, draft, [sources[item] for item in own]))
    with ThreadPoolExecutor(1) as pool:  # the second core has no more rows to parse
        hashes = pool.submit(lambda: {source: item.sha256 for item, source in sources.items()})
        searches = group_searches(hits, options.decoys)
        del hits
        if not uses_prefix:
            _check_prefix(searches, options.decoys)
        run_names = _name_runs(searches, stored)
        for search in searches:
            accepted = accept_psms(search, next(run_names), fdr, options.filtered)
            parts |= _by_file(search, accepted, hashes.result(), fdr, options)
    if len(stored) + len(searches) > 1:
        stored = {item: _with_runs(part, next(run_names)) for item, part in stored.items()}
    ordered = [
        stored[item] if item in stored else parts[sources[item]]
        for item in inputs
        if item in stored or item in sources
    ]
    results = _joined(ordered, fdr)
    return with_peaks_once(with_spectra_once(results)) if sources or len(stored) > 1 else results


def _value_tables(source: str, draft: Draft) -> list[ValueTable]:
    if not draft.site_values:
        return []
    return [ValueTable(source, list(draft.value_columns), pl.concat(draft.site_values))]


def _drafts(inputs: list[Input], options: Options) -> Iterator[tuple[str, Draft, list[Input]]]:
    """Small files with one header are read as one sheet: each call of Arrow has a fixed cost."""
    known: formats.Headers = {}
    waiting: dict[tuple[str, ...], dict[Input, Sheet]] = {}
    for item in inputs:
        found, sheet = item.open(options.format, known)
        if sheet is None:
            with item.faults():
                draft = formats.DOCUMENTS[found](item.content, item.name, options.values)
            yield found, draft, [item]
            continue
        sheet = replace(sheet, value_request=options.values)
        if formats.TABLES[found].joins_files and sheet.may_be_joined:
            (alike := waiting.setdefault(key := (found, *sheet.header), {}))[item] = sheet
            if len(alike) == _MOST_JOINED:
                yield from _read_sheets(found, waiting.pop(key))
        else:
            yield from _read_sheets(found, {item: sheet})
    for (found, *_), alike in waiting.items():
        yield from _read_sheets(found, alike)


def _read_sheets(format: str, sheets: dict[Input, Sheet]) -> list[tuple[str, Draft, list[Input]]]:
    (item, first), *more = sheets.items()
    try:
        with item.faults():
            joined = replace(first, further=[sheet for _, sheet in more])
            return [(format, formats.TABLES[format].read(joined), list(sheets))]
    except InputError:
        if not more:
            raise
    # One by one, so that the message names the right file.
    return [read for item, sheet in sheets.items() for read in _read_sheets(format, {item: sheet})]


def _restored(item: Input, options: Options) -> Results:
    with item.faults():
        content = item.content
        table = read_parquet(content) if isinstance(content, Path) else content
        part = stored_psms.restore(table, item.name, options.fdr)
    if (prefix := options.decoys.prefix) and prefix not in part.decoy_prefixes:
        flags = Decoys(part.psms, DecoyNames(prefix)).flags
        if (flags & ~flags_of(part.psms["is_decoy"])).any():
            raise InputError(
                f"{item.name} was read with {prefix} proteins as targets, which conflicts with "
                "--decoy-prefix; read the search results again with it"
            )
    return part


def _check_modification(file: FileSummary, n_sites: int) -> None:
    if not n_sites and file.outcomes.keys() & {"other_modification", "other_residue"}:
        raise InputError(
            f"{file.source} lists sites of another modification: none is a phosphate on S, T or Y"
        )


def _check_prefix(searches: list[Search], known: DecoyNames) -> None:
    """A mistyped prefix would otherwise change nothing, in silence."""
    if not known.prefix or any(search.decoys.uses_prefix for search in searches):
        return
    if known.proteome is not None and known.by_prefix(known.proteome.names).any():
        return
    for search in searches:
        if search.decoys.flags.any():
            raise InputError(
                f"--decoy-prefix {known.prefix} fits no protein, and conflicts with {search.name}, "
                "whose decoys are marked in another way; correct it, or leave it out"
            )
    if searches:
        log.warning("--decoy-prefix %s fits no protein of these results", known.prefix)


def _name_runs(searches: list[Search], stored: dict[Input, Results]) -> Iterator[list[str]]:
    """The names for the runs of each search, and then for those of each stored table."""
    groups = [(search.runs, search.spectra) for search in searches]
    for number, part in enumerate(stored.values() if len(stored) + len(searches) > 1 else ()):
        runs, numbers = stored_psms.runs_of(part, origin=f"stored table {number}")
        groups.append((runs, partial(stored_psms.spectra_of, part, numbers)))
    ends = np.cumsum([len(runs) for runs, _ in groups], dtype=np.int64).tolist()
    spans = list(pairwise([0, *ends]))

    def spectra(is_asked: Flags) -> pa.Table:
        tables = []
        for (start, end), (_, spectra_of) in zip(spans, groups, strict=True):
            table = spectra_of(is_asked[start:end])
            numbers = table["run_number"].to_numpy().astype(np.int64) + start
            tables.append(with_columns(table, run_number=numbers))
        return pa.concat_tables(tables)

    names = name_runs([run for runs, _ in groups for run in runs], spectra)
    return (names[start:end] for start, end in spans)


def _with_runs(part: Results, names: list[str]) -> Results:
    runs, numbers = stored_psms.runs_of(part, "")
    psms = with_columns(part.psms, run=pa.array(names, pa.string()).take(numbers))
    renamed = {run.written.as_typed: name for run, name in zip(runs, names, strict=True)}
    return replace(part, psms=with_runs_renamed(psms, renamed))


def _by_file(
    search: Search, accepted: Accepted, hashes: dict[str, str], fdr: float, options: Options
) -> dict[str, Results]:
    psms, rule = accepted.psms, accepted.rule
    reading = _reading(search.name, search.draft, rule, accepted.score_name, options)
    is_unscored = psms["localization_kind"].null_count == len(psms)
    if (
        (advice := search.draft.localization_advice)
        and is_unscored
        and count_phosphates(psms).any()
    ):
        log.warning("%s has no localization probabilities: %s", search.name, advice)
    n_doubtful = int(flags_of(pc.equal(psms["set_aside"], "unknown_modification")).sum())
    if n_doubtful:
        example = next(filter(None, (draft.not_understood for draft in search.drafts)))
        log.warning(
            "%s: %s matches are left out: they have a modification that might be a phosphate and "
            "that lmphos does not understand, such as %s",
            *(search.name, f"{n_doubtful:,}", example),
        )
    ends = np.cumsum(np.bincount(search.file, minlength=len(search.sources))).tolist()
    parts = {}
    for source, (draft, number), (start, end) in zip(
        search.sources, search.drafts_of_files, pairwise([0, *ends]), strict=True
    ):
        file = _file_summary(
            source, hashes[source], search.format, rule, end - start, draft, number
        )
        file = replace(file, reading=reading)
        parts[source] = Results(psms.slice(start, end - start), _NO_SITE_ROWS, [file], fdr)
    return parts


def _reading(name: str, draft: Draft, rule: Rule, score_name: str, options: Options) -> Reading:
    return Reading(
        name,
        engine=", ".join(sorted(filter(None, draft.engines))) or None,
        score=score_name.replace("'", "") or None,
        applies_fdr=rule.q_values is not None,
        decoy_prefix=options.decoys.prefix,
    )


def _file_summary(
    source: str, sha256: str, format: str, rule: Rule, n_kept: int, draft: Draft, number: int
) -> FileSummary:
    return FileSummary(
        source,
        sha256,
        format,
        rule.words,
        n_kept + draft.skipped[number].total(),
        outcomes=dict(+draft.skipped[number]),
        notes=dict(draft.notes[number]),
        is_site_table=draft.is_site_table,
        is_dia=draft.is_dia,
        is_filtered=rule.is_filtered,
        shows_coverage=not draft.is_site_table,
    )


def _joined(parts: list[Results], fdr: float) -> Results:
    tables = [part.psms for part in parts if part.psms is not _NO_PSMS] or [_NO_PSMS]
    try:
        psms = pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowTypeError, pa.ArrowInvalid) as error:
        raise InputError(f"the tables of PSMs differ in a column's type: {error}") from error
    if len(tables) > 1 and len(psms) < 5000 * len(tables) and psms.nbytes < 2**30:
        psms = psms.combine_chunks()  # each later step pays for every chunk
    site_rows = [part.site_rows for part in parts if len(part.site_rows)] or [_NO_SITE_ROWS]
    files = [file for part in parts for file in part.files]
    values = [table for part in parts for table in part.value_tables]
    return Results(psms, pa.concat_tables(site_rows), files, fdr, values)


class _Catalog:
    """The files so far, by content and by the name that each has in `source`."""

    def __init__(self) -> None:
        self._hashes: set[str] = set()
        self._tables: list[pa.Table] = []
        self._names: set[str] = set()

    def has_new(self, item: Input) -> bool:
        if not isinstance(item.content, pa.Table):
            return self._is_new(item.name, item.sha256)
        if any(map(item.content.equals, self._tables)):
            log.info("%s is given twice, and counts once", item.name)
            return False
        self._tables.append(item.content)
        return True

    def _is_new(self, name: str, sha256: str) -> bool:
        if sha256 in self._hashes:
            log.info("%s holds results that are already read, and counts once", name)
            return False
        self._hashes |= {sha256} - {""}
        return True

    def name(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._names:
            name = f"{wanted} ({(number := number + 1)})"
        self._names.add(name)
        return name

    def admit(self, part: Results) -> Results:
        """A stored table, without the files that an earlier one had."""
        files = [file for file in part.files if self._is_new(file.source, file.sha256)]
        old = [file.source for file in files]
        new = [self.name(source) for source in old]
        searches = {
            name: self.name(name) if name not in old else new[old.index(name)]
            for name in dict.fromkeys(file.search for file in files)
        }
        if (
            new == old
            and len(files) == len(part.files)
            and all(map(str.__eq__, searches, searches.values()))
        ):
            return part
        numbers = pc.index_in(part.psms["source"], pa.array(old, pa.string()))
        psms = with_columns(part.psms, source=pa.array(new, pa.string()).take(numbers))
        renamed = []
        for file, name in zip(files, new, strict=True):
            reading = replace(file.reading or Reading(name), name=searches[file.search])
            renamed.append(replace(file, source=name, reading=reading))
        return replace(part, psms=psms.filter(numbers.is_valid()), files=renamed)


def _common_fdr(fdr: float | None, stored: list[Results]) -> float:
    rates = {part.fdr for part in stored}
    if len(rates) > 1:
        raise InputError(
            "the tables of PSMs were accepted at different FDRs; choose one with --fdr"
        )
    return fdr or (rates.pop() if rates else DEFAULT_FDR)

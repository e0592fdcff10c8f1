"""The `read` verb, and the reading of search results for every other verb."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lmphos.errors import InputError
from lmphos.readers import formats, stored_psms
from lmphos.readers.acceptance import accept_psms, accept_sites
from lmphos.readers.repeats import set_repeats_aside
from lmphos.tables.arrays import with_columns
from lmphos.tables.atomic import together
from lmphos.tables.opening import is_parquet
from lmphos.tables.provenance import file_sha256, from_frame
from lmphos.tables.psms import DEFAULT_FDR, PSMS, count_phosphates
from lmphos.tables.results import SITE_ROWS, FileSummary, Results
from lmphos.tables.sheet import column_key
from lmphos.tables.stored import PathLike, TableSource, as_list, name_of, paths_among, read_parquet
from lmphos.tables.writing import check_outputs, write_table
from lmphos.workflow.accounting import log_summary, psms_table, recount, write_summary

log = logging.getLogger(__name__)

ResultSources: TypeAlias = "TableSource | Sequence[TableSource]"
_NO_PSMS, _NO_SITE_ROWS = PSMS.empty_table(), SITE_ROWS.empty_table()


def read(
    results: ResultSources,
    output: PathLike | None = None,
    *,
    format: str | None = None,
    fdr: float | None = None,
    summary: PathLike | None = None,
) -> pa.Table:
    """One row for each match in the search results, decoys and rejected ones too.

    `results` is a path or a DataFrame, or a list of them in any mix of formats. `fdr` is 0.01,
    except that a table from `read` or `rescore` keeps its own.
    """
    check_outputs(paths_among(results), [output], [summary])
    found = read_results(results, format=format, fdr=fdr)
    log_summary(found)
    for file in found.files:
        if file.is_site_table:
            log.warning("%s is a table of sites, which has no PSMs; give it to merge", file.source)
    table = psms_table(found, {"options": {"format": format, "fdr": found.fdr}})
    with together():
        if output is not None:
            write_table(table, output)
        if summary is not None:
            write_summary(found, summary)
    return table


def read_results(
    sources: ResultSources, *, format: str | None = None, fdr: float | None = None
) -> Results:
    """Each file once, even if it is given twice or its PSMs are in a `psms.parquet` too."""
    format = format and format.lower()
    if format is not None and format not in (*formats.TABLES, *formats.DOCUMENTS):
        known = ", ".join([*formats.DOCUMENTS, *formats.TABLES])
        raise InputError(f"{format!r} is not a format; choose from {known}")
    if fdr is not None and not 0 < fdr <= 1:
        raise InputError(f"the FDR is a fraction above 0 and at most 1, such as 0.01; not {fdr}")
    if not (given := as_list(sources)):
        raise InputError("no search results were given")
    inputs = [_Input(source) for source in given]
    parts = {item: item.restored(fdr) for item in inputs if item.is_stored}
    fdr = _common_fdr(fdr, list(parts.values()))
    catalog = _Catalog()
    parts = {item: catalog.admit(part) for item, part in parts.items()}
    names = _short_names([item.path for item in inputs if not item.is_stored])
    for item in inputs:
        if not item.is_stored and catalog.is_new(item.name, item.sha256):
            parts[item] = item.read(catalog.name(names.get(item.path, "table")), format, fdr)

    ordered = [parts[item] for item in inputs if item in parts]
    files = [file for part in ordered for file in part.files]
    try:
        psms = pa.concat_tables([part.psms for part in ordered], promote_options="permissive")
    except (pa.ArrowTypeError, pa.ArrowInvalid) as error:
        raise InputError(f"the tables of PSMs differ in a column's type: {error}") from error
    # In a table of the user's own, two files may well call different runs `1`.
    psms = set_repeats_aside(psms, [file.source for file in files if file.format != "generic"])
    return recount(Results(psms, pa.concat_tables([p.site_rows for p in ordered]), files, fdr))


class _Input:
    def __init__(self, source: Any) -> None:
        self.name, self.sha256 = name_of(source), ""
        self.path: Path | None = None
        self.content: Path | pa.Table
        with self._arrow_errors():
            if isinstance(source, str | os.PathLike):
                self.path = Path(source)
                self.content = file = formats.file_of(self.path)
                self.sha256 = file_sha256(file)
                titles = pq.read_schema(file).names if is_parquet(file) else None
            else:
                self.content = _as_table(source)
                titles = self.content.column_names
        self.is_text = titles is None
        self.is_stored = {column_key(title) for title in titles or []} >= stored_psms.KEYS

    @contextmanager
    def _arrow_errors(self) -> Iterator[None]:
        try:
            yield
        except pa.ArrowMemoryError:
            raise
        except (pa.ArrowException, OSError) as error:
            cause = (
                getattr(error, "strerror", None) or f"it is cut off, damaged or mistyped ({error})"
            )
            raise InputError(f"cannot read {self.name}: {cause}") from error

    def restored(self, fdr: float | None) -> Results:
        with self._arrow_errors():
            content = self.content
            table = read_parquet(content) if isinstance(content, Path) else content
            return stored_psms.restore(table, self.name, fdr)

    def read(self, source: str, format: str | None, fdr: float) -> Results:
        with self._arrow_errors():
            found = formats.document_format(self.content, self.name) if self.is_text else None
            if format in ("mzidentml", "pepxml") and format != found:
                raise InputError(f"{self.name} is not XML in the format {format}")
            format = format or found
            if format in formats.DOCUMENTS:
                if not self.is_text:
                    raise InputError(f"{self.name} is a table, not {format}")
                draft = formats.DOCUMENTS[format](self.content, self.name)
            else:
                format, sheet = formats.open_sheet(self.content, format)
                draft = formats.TABLES[format].read(sheet)
        n_rows = sum(map(len, draft.parts)) + draft.skipped.total()
        psms, site_rows = _NO_PSMS, _NO_SITE_ROWS
        if draft.is_site_table:
            site_rows, rule = accept_sites(draft, source)
        else:
            psms, rule = accept_psms(draft, self.name, source, fdr)
            has_phosphates = count_phosphates(psms).any()
            is_unscored = psms["localization_kind"].null_count == len(psms)
            if draft.localization_advice and has_phosphates and is_unscored:
                log.warning(
                    "%s has no localization probabilities: %s", source, draft.localization_advice
                )
        file = FileSummary(
            source,
            self.sha256,
            format,
            rule,
            n_rows,
            outcomes=dict(draft.skipped),
            notes=dict(draft.notes),
            is_site_table=draft.is_site_table,
            is_dia=draft.is_dia,
            is_filtered=draft.is_filtered,
            shows_coverage=not draft.is_site_table,
        )
        return Results(psms, site_rows, [file], fdr)


def _as_table(source: Any) -> pa.Table:
    if isinstance(source, pa.Table):
        return source
    if not hasattr(source, "attrs"):
        raise InputError(f"search results are paths or tables, not {type(source).__name__}")
    if "features" not in source.columns:
        return from_frame(source)
    # Arrow cannot tell that pandas' lists of pairs are a map.
    features = pa.array(source["features"], PSMS.field("features").type, from_pandas=True)
    return from_frame(source.drop(columns="features")).append_column("features", features)


class _Catalog:
    """The files so far, by content and by the name that each has in `source`."""

    def __init__(self) -> None:
        self._hashes: set[str] = set()
        self._names: set[str] = set()

    def is_new(self, name: str, sha256: str) -> bool:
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
        files = [file for file in part.files if self.is_new(file.source, file.sha256)]
        old = [file.source for file in files]
        new = [self.name(source) for source in old]
        if new == old and len(files) == len(part.files):
            return part
        numbers = pc.index_in(part.psms["source"], pa.array(old, pa.string()))
        psms = with_columns(part.psms, source=pa.array(new, pa.string()).take(numbers))
        files = [replace(file, source=name) for file, name in zip(files, new, strict=True)]
        return replace(part, psms=psms.filter(numbers.is_valid()), files=files)


def _common_fdr(fdr: float | None, stored: list[Results]) -> float:
    rates = {part.fdr for part in stored}
    if len(rates) > 1:
        raise InputError(
            "the tables of PSMs were accepted at different FDRs; choose one with --fdr"
        )
    return fdr or (rates.pop() if rates else DEFAULT_FDR)


def _short_names(paths: list[Path | None]) -> dict[Path | None, str]:
    """File names, with as many folders as tell them apart: every FragPipe run has a `psm.tsv`."""
    parts = {path: Path(os.path.abspath(path)).parts for path in paths if path}  # noqa: PTH100
    names: dict[Path | None, str] = {}
    for depth in range(1, max(map(len, parts.values()), default=0) + 1):
        tails = Counter(whole[-depth:] for whole in set(parts.values()))
        for path, whole in parts.items():
            if tails[whole[-depth:]] == 1:
                names.setdefault(path, Path(*whole[-depth:]).as_posix())
    return names

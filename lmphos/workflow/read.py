"""The `read` verb, and the reading of search results for every other verb."""

import logging
from collections.abc import Sequence
from typing import Any, TypeAlias

import pyarrow as pa

from lmphos.errors import InputError
from lmphos.files.atomic import together
from lmphos.files.sheet import ValueRequest
from lmphos.files.stored import PathLike, TableSource, as_list, paths_among
from lmphos.files.writing import check_outputs, write_table
from lmphos.home import expanding_home
from lmphos.proteins.proteome import FastaSource, Proteome, load_proteome
from lmphos.readers import formats
from lmphos.readers.decoys import DecoyNames
from lmphos.readers.inputs import open_inputs
from lmphos.readers.results import Options, read_inputs
from lmphos.searches.outcomes import recount
from lmphos.searches.results import Results
from lmphos.searches.summaries import FileSummary
from lmphos.workflow.accounting import (
    log_summary,
    psms_table,
    warn_of_unused_fdr,
    write_summary,
)

log = logging.getLogger(__name__)

ResultSources: TypeAlias = "TableSource | Sequence[TableSource]"


@expanding_home
def read(
    results: ResultSources,
    output: PathLike | None = None,
    *,
    format: str | None = None,
    fdr: float | None = None,
    fasta: "FastaSource | None" = None,
    decoy_prefix: str | None = None,
    filtered: bool = False,
    summary: PathLike | None = None,
) -> pa.Table:
    """One row for each match in the search results, decoys and rejected ones too.

    `results` is a file, an engine's folder or a DataFrame, or a list of them in any mix of formats.
    `fdr` is 0.01, except that a table from `read` or `rescore` keeps its own. `fasta` and
    `decoy_prefix` tell decoys that have no usual mark. `filtered` vouches that files with scores,
    and neither q-values nor decoys, hold accepted matches only.
    """
    check_outputs(paths_among(results, fasta), [output], [summary])
    proteome = None if fasta is None else load_proteome(fasta)
    options = {"format": format, "decoy_prefix": decoy_prefix, "filtered": filtered}
    found = read_results(
        results,
        proteome,
        fdr=fdr,
        format=format,
        decoy_prefix=decoy_prefix,
        filtered=filtered,
        values=ValueRequest(),
    )
    log_summary(found)
    for file in found.files:
        if file.is_site_table:
            log.warning("%s is a table of sites, which has no PSMs; give it to merge", file.source)
    table = psms_table(found, {"options": options | {"fdr": found.fdr}})
    with together():
        if output is not None:
            write_table(table, output)
        if summary is not None:
            write_summary(found, summary)
    return table


def read_results(
    sources: ResultSources,
    proteome: Proteome | None = None,
    *,
    format: str | None = None,
    fdr: float | None = None,
    decoy_prefix: str | None = None,
    filtered: bool = False,
    values: ValueRequest | None = None,
) -> Results:
    format = format and format.lower()
    if format is not None and format not in (*formats.TABLES, *formats.DOCUMENTS):
        known = ", ".join([*formats.DOCUMENTS, *formats.TABLES])
        raise InputError(f"{format!r} is not a format; choose from {known}")
    if fdr is not None and not 0 < fdr <= 1:
        raise InputError(f"the FDR is a fraction above 0 and at most 1, such as 0.01; not {fdr}")
    if not (given := as_list(sources)):
        raise InputError("no search results were given")
    if decoy_prefix is not None and not decoy_prefix.strip():
        raise InputError("--decoy-prefix is empty, and would make every protein a decoy")
    with open_inputs(given, format) as inputs:
        found = read_inputs(
            inputs, Options(format, fdr, filtered, DecoyNames(decoy_prefix, proteome), values)
        )
    warn_of_unused_fdr(found)
    return recount(found)


def read_with_proteome(
    sources: ResultSources, fasta: FastaSource, **options: Any
) -> tuple[Results, Proteome]:
    """Each tells the other of decoys: the FASTA by its sequences, the results by their prefix."""
    proteome = load_proteome(fasta)
    found = read_results(sources, proteome, **options)
    return found, proteome.with_decoy_prefixes(found.decoy_prefixes)


def cells_of(sources: ResultSources, format: str | None, file: FileSummary) -> pa.Table | None:
    """Every cell of the table that this summary is of, if that is among the sources."""
    with open_inputs(as_list(sources), format and format.lower()) as inputs:
        for item in inputs:
            if (
                item.sha256 == file.sha256
                and not item.is_stored
                and (file.sha256 or item.open(format)[0] == file.format)
            ):
                return item.whole(file.format)
    return None

"""The `rescore` verb."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import flags_of, numbers_of, with_columns
from lmphos.errors import InputError
from lmphos.exports.mztab import write_mztab
from lmphos.exports.pin import write_pin
from lmphos.files.atomic import together
from lmphos.files.stored import PathLike, TableSource, paths_among
from lmphos.files.writing import check_outputs, write_table
from lmphos.home import expanding_home
from lmphos.peptides.mapping import map_peptides
from lmphos.proteins.proteome import FastaSource
from lmphos.readers.repeats import with_spectra_in_each_search, with_spectra_once
from lmphos.rescoring.grouping import in_fixed_order, rows_by
from lmphos.rescoring.prior import FairPrior, TargetSample
from lmphos.rescoring.ranking import Ranking, Search
from lmphos.searches.psms import count_phosphates
from lmphos.searches.results import FileSummary, Results
from lmphos.sites.localization import with_placements
from lmphos.workflow.accounting import (
    describe_results,
    log_summary,
    psms_table,
    recount,
    write_summary,
)
from lmphos.workflow.model_choice import ModelOptions
from lmphos.workflow.prediction_source import PredictionSource
from lmphos.workflow.read import ResultSources, cells_of, read_with_proteome

log = logging.getLogger(__name__)

DEFAULT_SEED = 1


@expanding_home
def rescore(
    results: ResultSources,
    fasta: FastaSource,
    output: PathLike | None = None,
    *,
    predictions: "TableSource | Sequence[TableSource] | None" = None,
    format: str | None = None,
    fdr: float | None = None,
    decoy_prefix: str | None = None,
    filtered: bool = False,
    seed: int = DEFAULT_SEED,
    pin: PathLike | None = None,
    mztab: PathLike | None = None,
    summary: PathLike | None = None,
    **options: Unpack[ModelOptions],
) -> pa.Table:
    """The PSM table with new scores and q-values, where the sequence prior gains any PSMs.

    `pin` also writes a Percolator input file with the added features, and `mztab` the results.
    `format`, `fdr`, `decoy_prefix` and `filtered` are as for `read`.
    """
    check_outputs(paths_among(results, fasta, predictions), [output], [pin, mztab, summary])
    reading = {"format": format, "decoy_prefix": decoy_prefix, "filtered": filtered}
    found, proteome = read_with_proteome(results, fasta, fdr=fdr, **reading)
    if pin is not None:
        _check_fit_for_pin(found)
    source = PredictionSource(proteome, predictions, **options)
    found = rescore_results(found, source, seed=seed)
    details = source.provenance | {
        "options": {**reading, "fdr": found.fdr, "seed": seed, **options},
        "inputs": [*describe_results(found), proteome.origin, *source.inputs],
    }
    table = psms_table(found, details)
    with together():
        if pin is not None:
            write_pin(found.psms, pin, _cells_of_pin(results, format, found))
        if mztab is not None:
            write_mztab(found.psms, mztab)
        if output is not None:
            write_table(table, output)
        if summary is not None:
            write_summary(found, summary)
    log_summary(found)
    return table


def rescore_results(
    results: Results, source: PredictionSource, *, seed: int = DEFAULT_SEED
) -> Results:
    """Rescore search by search. `prior` and the placements are filled whether or not one gains."""
    results = with_spectra_in_each_search(results)
    psms, fdr, proteome = _as_searched(results.psms), results.fdr, source.proteome
    members = list(results.searches.values())
    searches = []
    for files, rows in zip(
        members, rows_by(results.search_numbers(psms), len(members)), strict=True
    ):
        if len(rows):
            rows, own = in_fixed_order(psms, rows)
            searches.append((files, rows, Search(files[0], own)))
    obstacles = [search.obstacle(fdr) for *_, search in searches]

    mapping = map_peptides(psms, proteome)
    is_phospho = count_phosphates(psms) > 0
    needed = mapping.protein_names(is_phospho & ~flags_of(psms["is_decoy"]))
    sample = TargetSample(proteome) if None in obstacles else None
    if sample:
        needed += [proteome.proteins[number].name for number in sample.proteins]
    predictions = source.for_proteins(needed)
    fair_prior = FairPrior(mapping, predictions, seed)

    score, q_value = numbers_of(psms["score"]).copy(), numbers_of(psms["q_value"]).copy()
    prior, elution_error = np.full((2, len(psms)), np.nan)
    accepted, file_numbers = flags_of(psms["accepted"]).copy(), results.file_numbers(psms)
    summaries = {file.source: file for file in results.files}
    numbers = {source: number for number, source in enumerate(summaries)}
    # Searches that teach nothing share one reference, or each small one would pay for its own.
    is_idle = np.zeros(len(psms), bool)
    for (_, rows, _), obstacle in zip(searches, obstacles, strict=True):
        is_idle[rows] = obstacle is not None
    prior[is_idle] = fair_prior.of(
        psms.select(FairPrior.COLUMNS).filter(is_idle), mapping.entry[is_idle], None
    )
    for (files, rows, search), obstacle in zip(searches, obstacles, strict=True):
        if obstacle:
            ranking = Ranking(obstacle)
        else:
            prior[rows] = fair_prior.of(search.psms, mapping.entry[rows], sample)
            ranking = search.rescore(prior[rows], fdr, seed)
        new_columns = ranking.score, ranking.q_value, ranking.elution_error
        for column, values in zip((score, q_value, elution_error), new_columns, strict=True):
            if values is not None:
                column[rows] = values
        before = accepted[rows]
        if "rule_before" in search.file.details.get("rescoring", {}):
            before = search.accepted(search.q_value, fdr)
        after = before if ranking.q_value is None else search.accepted(ranking.q_value, fdr)
        accepted[rows] = after
        counts = [
            np.bincount(file_numbers[rows][flags & search.is_phospho], minlength=len(numbers))
            for flags in (before, after)
        ]
        _log_ranking(search.file.search, ranking, *(int(count.sum()) for count in counts))
        for file in files:
            own_counts = (int(count[numbers[file.source]]) for count in counts)
            summaries[file.source] = _accounted(file, ranking, fdr, *own_counts)

    psms = with_columns(psms, accepted=accepted, score=score, q_value=q_value)
    psms = with_columns(psms, prior=prior, elution_error=elution_error)
    results = with_spectra_once(replace(results, psms=psms, files=list(summaries.values())))
    return recount(replace(results, psms=with_placements(results.psms, mapping, predictions)))


def _as_searched(psms: pa.Table) -> pa.Table:
    """A rescored table starts from the engine again, since its own score has seen the labels."""
    columns = {}
    for name in ("score", "q_value"):
        kept = f"{name}_before"
        earlier = psms[kept] if kept in psms.column_names else psms[name]
        is_rescored = pc.is_valid(psms["rescored_peptidoform"])
        columns[name] = columns[kept] = pc.if_else(is_rescored, earlier, psms[name])
    return with_columns(psms, **columns)


def _log_ranking(name: str, ranking: Ranking, before: int, after: int) -> None:
    if ranking.score is not None:
        log.info("%s: rescored: %s phospho-PSMs, from %s", name, f"{after:,}", f"{before:,}")
    else:
        log.info("%s: kept the engine's ranking: %s", name, ranking.reason)
    if ranking.unfair_features:
        log.warning(
            "%s: left out, because they tell wrong targets from decoys: %s",
            *(name, ", ".join(ranking.unfair_features)),
        )


def _accounted(
    file: FileSummary, ranking: Ranking, fdr: float, before: int, after: int
) -> FileSummary:
    applied = ranking.score is not None
    record = {
        "applied": applied,
        "reason": ranking.reason,
        "phospho_before": before,
        "phospho_after": after,
        "unfair_features": ranking.unfair_features,
    }
    rule = file.details.get("rescoring", {}).get("rule_before", file.rule)
    if ranking.q_value is not None:
        record["rule_before"] = rule
        rule = f"q-value at most {fdr:g}, by target-decoy competition with phosphopeptides apart"
        rule += ", after rescoring" * applied
    return replace(file, rule=rule, details=file.details | {"rescoring": record})


def _check_fit_for_pin(results: Results) -> None:
    if len(np.unique(results.search_numbers(results.psms))) != 1:
        raise InputError("--pin needs the PSMs of exactly one search: rescore each by itself")
    if not flags_of(results.psms["is_decoy"]).any():
        raise InputError("--pin needs decoys, which Percolator learns from, and there are none")


def _cells_of_pin(sources: ResultSources, format: str | None, results: Results) -> pa.Table | None:
    """The cells of the one Percolator input file that the PSMs came from, if it was given."""
    files = [file for file in results.files if not file.is_site_table]
    is_one_pin = len(files) == 1 and files[0].format == "pin" and files[0].sha256
    return cells_of(sources, format, files[0]) if is_one_pin else None

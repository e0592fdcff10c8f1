"""Rescoring of whole results, search by search."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import flags_of, numbers_of, with_columns
from lmphos.peptides.mapping import map_peptides
from lmphos.proteins.proteome import Proteome
from lmphos.readers.repeats import with_spectra_in_each_search, with_spectra_once
from lmphos.rescoring.grouping import in_fixed_order, rows_by
from lmphos.rescoring.prior import FairPrior, TargetSample
from lmphos.rescoring.ranking import Ranking, Search
from lmphos.searches.outcomes import recount
from lmphos.searches.psms import count_phosphates
from lmphos.searches.results import Results
from lmphos.searches.summaries import FileSummary, Rescoring
from lmphos.sites.localization import with_placements

log = logging.getLogger(__name__)

DEFAULT_SEED = 1


def rescore_results(
    results: Results, proteome: Proteome, predict: Callable[[list[str]], pa.Table], seed: int
) -> Results:
    """`prior` and the placements are filled whether or not a search gains.

    `predict` gives the prediction rows of the named proteins, in the FASTA's order.
    """
    results = with_spectra_in_each_search(results)
    psms, fdr = _as_searched(results.psms), results.fdr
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
    needed = mapping.protein_ids(is_phospho & ~flags_of(psms["is_decoy"])).to_list()
    sample = TargetSample(proteome) if None in obstacles else None
    predictions = predict(proteome.names_of([*needed, *(sample.proteins if sample else ())]))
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
    prior[is_idle] = fair_prior.of(psms, np.flatnonzero(is_idle), None)
    for (files, rows, search), obstacle in zip(searches, obstacles, strict=True):
        if obstacle:
            ranking = Ranking(obstacle)
        else:
            prior[rows] = fair_prior.of(psms, rows, sample)
            ranking = search.rescore(prior[rows], fdr, seed)
        new_columns = ranking.score, ranking.q_value, ranking.elution_error
        for column, values in zip((score, q_value, elution_error), new_columns, strict=True):
            if values is not None:
                column[rows] = values
        before = accepted[rows]
        if search.file.rescoring and search.file.rescoring.rule_before:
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
    return recount(replace(results, psms=with_placements(results, mapping, predictions)))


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
    rule = (file.rescoring and file.rescoring.rule_before) or file.rule
    record = Rescoring(applied, ranking.reason, before, after, ranking.unfair_features)
    if ranking.q_value is not None:
        record = replace(record, rule_before=rule)
        rule = f"q-value at most {fdr:g}, by target-decoy competition with phosphopeptides apart"
        rule += ", after rescoring" * applied
    return replace(file, rule=rule, rescoring=record)

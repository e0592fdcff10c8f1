"""From one file's draft to its rows of the PSM table: decoys, ranks, q-values and acceptance."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.errors import InputError
from lmphos.proteins.marks import CONTAMINANT_NAME, DECOY_NAME, has_mark
from lmphos.readers import scores as meanings
from lmphos.readers.draft import Draft
from lmphos.readers.spectra import best_of_each, find_repeats, merge_repeats
from lmphos.tables.arrays import (
    Flags,
    Floats,
    Indexes,
    any_by,
    encode,
    flags_of,
    group,
    nullable,
    numbers_of,
    offsets_of,
    owners_in,
    paired,
    with_columns,
)
from lmphos.tables.fdr import q_values
from lmphos.tables.psms import PSMS, is_eligible, spectrum_numbers
from lmphos.tables.results import SITE_ROWS
from lmphos.tables.sheet import BATCH_ROWS

_SET_ASIDE = pa.array([None, "lower_rank", "repeated_spectrum", "rejected_by_engine"])
_LOWER_RANK, _REPEATED, _REJECTED = 1, 2, 3
_NO_CONTROL = "all: with no q-values and no decoys, the file is taken as already filtered"


def accept_sites(draft: Draft, source: str) -> tuple[pa.Table, str]:
    table = _flagged(draft.table())
    accepted = ~(flags_of(table["is_decoy"]) | flags_of(table["is_contaminant"]))
    table = with_columns(table, source=pa.repeat(source, len(table)), accepted=accepted)
    return table.cast(SITE_ROWS), "a table of sites: all but decoys and contaminants"


def accept_psms(draft: Draft, name: str, source: str, fdr: float) -> tuple[pa.Table, str]:
    """The rows, and the rule in words."""
    table, scores = draft.table(), draft.score_columns()
    draft.parts = []
    if table["engine_q_value"].null_count == len(table):
        table = with_columns(table, engine_q_value=meanings.engine_q_values(scores, len(table)))
    spectra = spectrum_numbers(table)
    if draft.repeat_reason and (found := find_repeats(table, spectra)) is not None:
        is_kept, kept_rows = found
        draft.skipped[draft.repeat_reason] += int((~is_kept).sum())
        table = table.filter(is_kept) if draft.is_dia else merge_repeats(table, is_kept, kept_rows)
        scores, spectra = {key: values[is_kept] for key, values in scores.items()}, spectra[is_kept]
    table = _flagged(table)
    size, is_decoy = len(table), flags_of(table["is_decoy"])
    q = engine_q = numbers_of(table["engine_q_value"])
    if ((q < 0) | (q > 1.001)).any():
        row = int(((q < 0) | (q > 1.001)).argmax())
        raise InputError(
            f"{name}, row {table['source_row'][row]}: the q-value is {q[row]:g}, not from 0 to 1"
        )
    has_q = not np.isnan(q).all()
    competes = not has_q and not draft.is_filtered and bool(is_decoy.any())

    engine_score, score, pools, score_name = _ranked(draft, scores, is_decoy)
    if has_q and np.isnan(score).all():
        score = meanings.higher_is_better(q, -1)
    if table["engine"].null_count < size:
        pools = group(pools, encode(table["engine"])[0])[0]
    set_aside = np.where(numbers_of(table["rank"]) > 1, _LOWER_RANK, 0)

    if has_q:
        rule, passes = f"{draft.q_value_name} at most {fdr:g}", q <= fdr
    elif competes and score_name:
        # A decoy wins a tie, or the order of the rows would decide the error rate.
        set_aside[~best_of_each(paired(spectra, pools), score, set_aside == 0, is_decoy)] = (
            _LOWER_RANK
        )
        q = np.full(size, np.nan)
        for pool in np.unique(pools):
            rows = np.flatnonzero((pools == pool) & (set_aside == 0))
            q[rows] = q_values(score[rows], is_decoy[rows])
        if draft.ranking is not None:
            _check_direction(name, score_name, score, is_decoy, q)
        rule = f"q-value at most {fdr:g}, by target-decoy competition on {score_name}"
        passes = q <= fdr
    else:
        if competes and is_decoy.sum() > fdr * (~is_decoy).sum() and not is_decoy.all():
            raise InputError(
                f"{name} has decoys but no scores or q-values, so its false matches cannot be told "
                "from the true ones; add a column `score` or `q_value`"
            )
        rule = "all: the tool filters what it writes" if draft.is_filtered else _NO_CONTROL
        set_aside[flags_of(table["is_doubted"]) & (set_aside == 0)] = _REJECTED
        passes = np.ones(size, bool)

    is_open = (set_aside == 0) & ~is_decoy
    is_shared = np.bincount(spectra[is_open], minlength=spectra.max(initial=0) + 1)[spectra] > 1
    if (rows := np.flatnonzero(is_open & is_shared)).size:
        same = group(spectra[rows], encode(table["peptide"].take(rows))[0])[0]
        merit = np.where(passes[rows], score[rows], -np.inf)
        is_best = best_of_each(same, merit, np.ones(len(rows), bool), passes[rows])
        set_aside[rows[~is_best]] = _REPEATED

    peps = [values for key, values in scores.items() if meanings.is_error_probability(key)]
    table = with_columns(
        table,
        source=pa.repeat(source, size),
        run=table["run"].fill_null(source),
        set_aside=_SET_ASIDE.take(set_aside),
        engine_score=pc.coalesce(table["engine_score"], nullable(engine_score)),
        engine_q_value=engine_q,
        engine_pep=meanings.first_given([numbers_of(table["engine_pep"]), *peps], size),
        features=_features(_feature_columns(draft, scores), size),
        score=score,
        q_value=q,
    )
    return with_columns(table, accepted=passes & is_eligible(table)).select(PSMS.names), rule


def _flagged(table: pa.Table) -> pa.Table:
    """A row is a decoy or a contaminant by the tool's flag, or if all that it names are."""
    size, lists = len(table), table["proteins"]
    owners = owners_in(lists)
    codes, names = encode(pc.list_flatten(lists))
    is_target = ~has_mark(names, DECOY_NAME)
    is_clean = is_target & ~has_mark(names, CONTAMINANT_NAME)
    names_any = any_by(owners, np.ones(len(owners), bool), size)
    names_target = any_by(owners, is_target[codes], size)
    only_contaminants = names_target & ~any_by(owners, is_clean[codes], size)
    return with_columns(
        table,
        is_decoy=flags_of(table["is_decoy"]) | (names_any & ~names_target),
        is_contaminant=flags_of(table["is_contaminant"]) | only_contaminants,
    )


def _ranked(
    draft: Draft, scores: Mapping[str, Floats], is_decoy: Flags
) -> tuple[Floats, Floats, Indexes, str]:
    """Each row's score as given and with higher as better, which score that is, and their names."""
    if draft.ranking is not None:
        rankings = [draft.ranking] if draft.ranking.name in scores else []
    else:
        rankings = (
            [] if draft.ranks_by_decoys and is_decoy.any() else meanings.known_rankings(scores)
        )
    if not rankings and is_decoy.any():
        usable = _feature_columns(draft, scores)
        rankings = [found] if (found := meanings.ranking_by_decoys(usable, is_decoy)) else []
    given, score = np.full((2, len(is_decoy)), np.nan)
    pools = np.zeros(len(is_decoy), np.int64)
    names: list[str] = []
    for ranking in rankings:
        values = scores[ranking.name]
        if (is_new := np.isnan(given) & ~np.isnan(values)).any():
            given[is_new], pools[is_new] = values[is_new], len(names)
            score[is_new] = meanings.higher_is_better(values, ranking.direction)[is_new]
            names.append(ranking.name)
    return given, score, pools, ", ".join(map(repr, names))


def _check_direction(name: str, score_name: str, score: Floats, is_decoy: Flags, q: Floats) -> None:
    """A column of e-values called `score` would otherwise accept nothing, with no word of why."""
    n_passing = ((q <= 0.05) & ~is_decoy).sum()
    if n_passing < 50 and ((q_values(-score, is_decoy) <= 0.05) & ~is_decoy).sum() >= 100:
        raise InputError(
            f"{name}: targets have lower values of {score_name} than decoys, but a higher score "
            "must be better; give -log10 of an e-value or a probability"
        )


def _feature_columns(draft: Draft, scores: Mapping[str, Floats]) -> Mapping[str, Floats]:
    if draft.ranks_by_decoys:
        return scores
    if draft.ranking is not None and len(scores) == 1:
        return {}  # it is `engine_score` already
    return {name: values for name, values in scores.items() if meanings.is_feature(name)}


def _features(scores: Mapping[str, Floats], size: int) -> pa.ChunkedArray:
    names = list(scores)
    kind = PSMS.field("features").type
    if not size or not names:
        return pa.chunked_array([pa.nulls(size, kind)])
    # Full batches share one copy of the keys, which are larger than the values.
    all_keys = pa.array(names).take(np.tile(np.arange(len(names)), min(size, BATCH_ROWS)))
    parts = []
    for start in range(0, size, BATCH_ROWS):
        values = np.column_stack([scores[name][start : start + BATCH_ROWS] for name in names])
        keys, is_given = all_keys[: values.size], ~np.isnan(values)
        if is_given.all():
            offsets, items = (
                np.arange(0, values.size + 1, len(names), dtype=np.int32),
                values.ravel(),
            )
        else:
            offsets, items = offsets_of(is_given.nonzero()[0], len(values)), values[is_given]
            keys = keys.filter(is_given.ravel())
        parts.append(pa.MapArray.from_arrays(offsets, keys, items, type=kind))
    return pa.chunked_array(parts)

"""From one search's hits to its rows of the PSM table: ranks, q-values and acceptance."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import (
    Flags,
    Floats,
    Indexes,
    encode,
    flags_of,
    nullable,
    numbers_of,
    with_columns,
)
from lmphos.columns.frames import group
from lmphos.columns.ragged import offsets_of
from lmphos.errors import InputError
from lmphos.files.sheet import BATCH_ROWS
from lmphos.readers import scores as meanings
from lmphos.readers.decoys import DecoyNames, Decoys
from lmphos.readers.draft import Draft
from lmphos.readers.searches import Search
from lmphos.readers.spectra import best_of_each, tie_breakers
from lmphos.readers.transfers import with_transfers
from lmphos.schemas.psms import PSMS
from lmphos.schemas.site_rows import SITE_ROWS
from lmphos.searches.fdr import q_values, q_values_of_errors
from lmphos.searches.psms import TOOL_FDR, is_eligible, spectrum_numbers

_SET_ASIDE = pa.array(
    [None, "lower_rank", "repeated_spectrum", "rejected_by_engine", "unknown_modification"]
)
_LOWER_RANK, _REPEATED, _REJECTED, _NOT_UNDERSTOOD = 1, 2, 3, 4
# A filtered file keeps the decoys that passed: this share of its targets at most, and a few more.
_PASSING_DECOYS, _FEW = 0.05, 3
_SURELY_EXPECTED = 30  # decoys, of which chance never leaves none


@dataclass(frozen=True)
class Rule:
    """How a search's rows are accepted."""

    words: str
    q_values: Floats | None = None  # without them, no threshold can be applied
    is_filtered: bool = False  # what was rejected is not in the files


@dataclass(frozen=True)
class Accepted:
    psms: pa.Table
    rule: Rule
    score_name: str


def accept_sites(
    draft: Draft, source: str, fdr: float, known: DecoyNames
) -> tuple[pa.Table, Rule, bool]:
    """The rows, their rule, and whether any has the user's decoy prefix."""
    decoys = Decoys(draft.table(), known)
    table = decoys.flagged()
    accepted = ~(flags_of(table["is_decoy"]) | flags_of(table["is_contaminant"]))
    rule = Rule("a table of sites: all but decoys and contaminants", None, True)
    if table["q_value"].null_count < len(table):
        q = numbers_of(table["q_value"])
        rule, accepted = (
            Rule(f"{draft.q_value_name} at most {fdr:g}", q, True),
            accepted & (q <= fdr),
        )
    table = with_columns(table, source=pa.repeat(source, len(table)), accepted=accepted)
    return table.cast(SITE_ROWS), rule, decoys.uses_prefix


def accept_psms(search: Search, run_names: list[str], fdr: float, filtered: bool) -> Accepted:
    """`run_names` has one for each of the search's runs. `filtered` is the user's word for it."""
    run_codes, names = encode(pa.array(run_names, pa.string()))
    judge = _Judge(search, run_codes[search.run_number], names.to_pylist())
    rule = judge.rule(fdr, filtered)
    table, size = search.table, len(search.table)
    q = np.full(size, np.nan) if rule.q_values is None else rule.q_values
    passes = (q <= fdr) | (rule.q_values is None)
    if search.draft.keeps_verdicts:
        passes = np.where(np.isnan(q), flags_of(table["passes_threshold"]), passes)
    set_aside = judge.reasons(rule, passes)

    peps = [v for key, v in search.scores.items() if meanings.is_error_probability(key)]
    table = with_columns(
        table,
        run=names.take(judge.run),
        set_aside=_SET_ASIDE.take(set_aside),
        engine_score=pc.coalesce(table["engine_score"], nullable(judge.engine_score)),
        engine_q_value=judge.engine_q,
        engine_pep=meanings.first_given([numbers_of(table["engine_pep"]), *peps], size),
        features=_features(_feature_columns(search.draft, search.scores), size),
        score=judge.score,
        q_value=q,
        n_other_places=_other_places(search),
    )
    table = with_columns(table, accepted=passes & is_eligible(table))
    if search.draft.copies_localization:
        table = _with_localization_once(table)
    if len(search.transfers):
        table = _with_transfers(table, search, run_names)
    return Accepted(table.select(PSMS.names), rule, judge.score_name)


def _with_transfers(table: pa.Table, search: Search, run_names: list[str]) -> pa.Table:
    runs = search.transfers["run_number"].to_numpy()
    names = pa.array(run_names, pa.string()).take(runs)
    table, is_lost = with_transfers(table, with_columns(search.transfers, run=names))
    files = dict(zip(search.sources, search.drafts_of_files, strict=True))
    for run, count in zip(*np.unique(runs[is_lost], return_counts=True), strict=True):
        draft, number = files[search.runs[run].source]
        draft.notes[number]["intensity_without_match"] += int(count)
    return table


class _Judge:
    def __init__(self, search: Search, run: Indexes, run_names: list[str]) -> None:
        self.search, self.run, self._run_names = search, run, run_names
        table = search.table
        self.is_decoy, self.is_best = search.decoys.flags, search.is_first_rank
        self.spectra = spectrum_numbers(table, run)
        self.engine_q, self._q_name = search.engine_q_values(run)
        self.has_q = not np.isnan(self.engine_q).all()
        self.has_failed = flags_of(pc.invert(table["passes_threshold"]))
        self.engine_score, self.score, self._pools, self.score_name = _ranked(
            search.draft, search.scores, self.is_decoy
        )
        if self.has_q and np.isnan(self.score).all():
            self.score = meanings.higher_is_better(self.engine_q, -1)
        if table["engine"].null_count < len(table):
            self._pools = group(self._pools, encode(table["engine"])[0])[0]

    def rule(self, fdr: float, filtered: bool) -> Rule:
        search, draft = self.search, self.search.draft
        is_listed = self.is_best & ~self.has_failed
        n_decoys, n_targets = (is_listed & self.is_decoy).sum(), (is_listed & ~self.is_decoy).sum()
        # Decoys show whether it is so: MaxQuant too can be told to filter nothing.
        is_vouched = (filtered or draft.is_filtered) and (
            n_decoys <= _PASSING_DECOYS * n_targets + _FEW or draft.keeps_verdicts
        )
        search.decoys.check(search.name, competes=not self.has_q and not is_vouched)
        if self.has_q:
            return Rule(f"{self._q_name} at most {fdr:g}", self.engine_q, draft.is_filtered)
        if is_vouched:
            who = "the tool filters what it writes" if draft.is_filtered else "given as --filtered"
            return Rule(f"all: {who}", None, True)
        if self.is_decoy.any() and self.score_name:
            words = f"q-value at most {fdr:g}, by target-decoy competition on {self.score_name}"
            return Rule(words, self._compete())
        if n_decoys > TOOL_FDR * n_targets > 0:
            raise InputError(
                f"{search.name} has decoys but no scores or q-values, so its false matches cannot "
                "be told from the true ones; add a column `score` or `q_value`"
            )
        return self._rule_without_decoys(fdr)

    def _rule_without_decoys(self, fdr: float) -> Rule:
        search, table, size = self.search, self.search.table, len(self.search.table)
        scores = {} if search.draft.ranks_by_decoys else search.scores
        errors = [numbers_of(table["engine_pep"]), meanings.error_probabilities(scores, size)]
        pep = np.where(self.is_best, meanings.first_given(errors, size), np.nan)
        if not np.isnan(pep).all():
            words = f"q-value at most {fdr:g}, as the mean of the posterior error probabilities"
            return Rule(words, q_values_of_errors(pep))
        if table["passes_threshold"].null_count < size and (
            flags_of(table["passes_threshold"].is_valid())[self.is_best].all()
        ):
            return Rule("all that pass the tool's own threshold", None, True)
        has_scores = search.draft.ranks_by_decoys or table["engine_score"].null_count < size
        has_scores |= any(meanings.is_score(n) and not np.isnan(scores[n]).all() for n in scores)
        if not (has_scores or self.score_name) or not size:
            return Rule("all: a list with no scores", None, True)
        if meanings.is_significant(scores, size)[self.is_best & ~self.has_failed].all():
            return Rule("all: the score of every match is significant at 1%", None, True)
        prefix = search.decoys.likely_prefix()
        raise InputError(
            f"{search.name} has scores, but neither q-values nor decoys, so its false matches "
            "cannot be told from the true ones; give its file of decoys too, name their mark with "
            f"--decoy-prefix{f' (it may be {prefix})' if prefix else ''}, or pass --filtered if "
            "you know that it holds accepted matches only"
        )

    def _compete(self) -> Floats:
        search, score, is_decoy, pools = self.search, self.score, self.is_decoy, self._pools
        # A decoy wins a tie, or the order of the rows would decide the error rate.
        self.is_best = best_of_each(
            group(self.spectra, pools)[0], score, self.is_best, is_decoy, tie_breakers(search.table)
        )
        self._check_decoys_everywhere()
        q = np.full(len(score), np.nan)
        for pool in np.unique(pools):
            rows = np.flatnonzero((pools == pool) & self.is_best)
            q[rows] = q_values(score[rows], is_decoy[rows])
        if search.draft.ranking is not None:
            _check_direction(search.name, self.score_name, score, is_decoy, q)
        return q

    def _check_decoys_everywhere(self) -> None:
        """Targets whose decoys were left out would pass on the strength of the others'."""
        search, is_decoy = self.search, self.is_decoy
        # The pieces of a file that names no run are not known to be one.
        is_known = np.array([bool(run.label) for run in search.runs])[search.run_number]
        for parts, is_entered in ((self._pools, np.ones_like(is_known)), (self.run, is_known)):
            n_targets = np.bincount(parts, is_entered & ~is_decoy)
            n_decoys = np.bincount(parts, is_entered & is_decoy)
            rate = n_decoys[n_targets > 0].sum() / max(n_targets[n_decoys > 0].sum(), 1)
            if parts is self._pools:
                rate = max(rate, _SURELY_EXPECTED * TOOL_FDR)
            for part in np.flatnonzero((n_decoys == 0) & (n_targets * rate >= _SURELY_EXPECTED)):
                row = int((parts == part).argmax())
                which = f"run {self._run_names[part]}" if parts is self.run else "one engine"
                raise InputError(
                    f"{search.sources[search.file[row]]}: {which} has {n_targets[part]:,.0f} "
                    f"targets and no decoy, though the rest of its search has decoys; give its "
                    "decoys too, or read it by itself with --filtered"
                )

    def reasons(self, rule: Rule, passes: Flags) -> Indexes:
        """For each row, why it is set aside, or 0."""
        table, has_failed = self.search.table, self.has_failed
        if rule.q_values is not None:
            # A q-value explains the usual threshold, which --fdr may move. Some tools fail all.
            has_failed = has_failed & ~(rule.q_values > TOOL_FDR) & ~self.is_decoy
            has_failed &= not (self.has_failed.all() or self.search.draft.keeps_verdicts)
        reasons = np.select(
            [~self.is_best, has_failed, flags_of(table["is_not_understood"])],
            [_LOWER_RANK, _REJECTED, _NOT_UNDERSTOOD],
        )
        spectra, is_open = self.spectra, (reasons == 0) & ~self.is_decoy
        is_shared = np.bincount(spectra[is_open], minlength=spectra.max(initial=0) + 1)[spectra] > 1
        if (rows := np.flatnonzero(is_open & is_shared)).size:
            same = group(spectra[rows], encode(table["peptide"].take(rows))[0])[0]
            is_entered = passes[rows] | (np.bincount(same, passes[rows])[same] == 0)
            is_localized = flags_of(table["localization_kind"].take(rows).is_valid())
            is_best = best_of_each(
                same, self.score[rows], is_entered, is_localized, tie_breakers(table, rows)
            )
            reasons[rows[~is_best]] = _REPEATED
        return reasons


def _other_places(search: Search) -> pa.ChunkedArray:
    table = search.table
    residues = sorted({residue for draft in search.drafts for residue in draft.other_residues})
    residues = [residue for residue in residues if residue.isupper() and residue not in "STY"]
    counts = np.zeros(len(table), np.int32)
    for residue in residues:
        counts += pc.count_substring(table["peptide"], residue).to_numpy()
    return pc.coalesce(table["n_other_places"], pa.array(counts))


def _with_localization_once(table: pa.Table) -> pa.Table:
    """A precursor's numbers stay in the run of their spectrum, or else in its best one."""
    is_scored = flags_of(table["localization_kind"].is_valid())
    is_own = flags_of(table["accepted"]) & flags_of(table["is_localized_here"])
    merit = np.select([is_own, flags_of(table["accepted"])], [2.0, 1.0])
    precursors = encode(table["spectrum"])[0]
    order = pc.sort_indices(table, [("q_value", "ascending"), ("run", "ascending")]).to_numpy()
    is_copy = is_scored.copy()
    is_copy[order] &= ~best_of_each(
        precursors[order], merit[order], is_scored[order], is_scored[order]
    )
    lists = table["candidates"].combine_chunks()
    offset, probability, assigned, score = lists.flatten().flatten()
    probability = pc.if_else(is_copy[pc.list_parent_indices(lists)], None, probability)
    parts = pa.StructArray.from_arrays(
        [offset, probability, assigned, score], fields=list(lists.type.value_type)
    )
    return with_columns(
        table,
        candidates=pa.ListArray.from_arrays(pc.subtract(lists.offsets, lists.offsets[0]), parts),
        localization_kind=pc.if_else(is_copy, None, table["localization_kind"]),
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

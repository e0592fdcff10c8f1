"""Where each PSM's phosphates are, by its spectrum, the sequence prior and co-eluting PSMs.

docs/methods/sites.md gives the formulas.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lmphos.columns.arrays import (
    Flags,
    Floats,
    Indexes,
    any_by,
    encode,
    flags_of,
    group,
    numbers_of,
    with_columns,
)
from lmphos.peptides.mapping import Mapping
from lmphos.peptides.proforma import write_placements
from lmphos.sites.candidates import Candidates
from lmphos.sites.peptide_sites import PeptideSites
from lmphos.sites.placements import best_sites, fit_log_weights, marginals
from lmphos.sites.priors import Prior
from lmphos.sites.thresholds import CONFIDENT

COELUTION_SECONDS = 30
_TIE_RATIO = (1 - CONFIDENT) / CONFIDENT
_PRIOR_SHARE = 0.5  # the most that keeps an even tie below CONFIDENT
_COELUTION_LOG_ODDS = 5
_SLACK = 0.05  # of rounded probabilities, in their sum


@dataclass(frozen=True)
class Localization:
    sites: PeptideSites
    candidates: Candidates
    residue_factors: dict[str, Floats]  # for each source: of S, T and Y
    # For each candidate
    spectrum: Floats  # the engine's view, completed so that a PSM's sum is its phosphates
    posterior: Floats
    placed: Flags
    prior_choice: Flags

    @property
    def moved(self) -> Flags:
        """For each PSM: whether a phosphate left a site that the engine assigned."""
        candidates = self.candidates
        return any_by(candidates.psm, candidates.assigned & ~self.placed, len(candidates.count))

    @property
    def arrived(self) -> Flags:
        """For each candidate: whether a phosphate moved to it."""
        return self.placed & ~self.candidates.assigned & self.moved[self.candidates.psm]


def with_placements(psms: pa.Table, mapping: Mapping, predictions: pa.Table) -> pa.Table:
    """The PSM table with `rescored_peptidoform` and `moved` filled, and `prior_peptidoform`.

    The arguments are those of `localize`. Call it once `accepted` is final.
    """
    found = localize(psms, mapping, predictions)
    offsets = found.sites.layout.positions[found.candidates.site]
    placed, chosen = write_placements(
        psms["peptidoform"], found.candidates.psm, offsets, [found.placed, found.prior_choice]
    )
    return with_columns(
        psms, rescored_peptidoform=placed, moved=found.moved, prior_peptidoform=chosen
    )


def localize(psms: pa.Table, mapping: Mapping, predictions: pa.Table) -> Localization:
    """Posteriors for every PSM. Only accepted ones inform the others.

    `mapping` is `map_peptides(psms, proteome)`, and `predictions` is what a PredictionSource gives
    for at least the accepted phosphopeptides' proteins. Other peptides get a prior by residue.
    """
    sites = PeptideSites.of(mapping, predictions)
    candidates = Candidates.of(psms, sites)
    prior = Prior(sites)
    accepted = flags_of(psms["accepted"])
    source, sources = encode(psms["source"])
    factors = _residue_factors(candidates, prior, accepted, source, len(sources))
    run = group(source, encode(psms["run"])[0])[0]
    seconds = numbers_of(psms["retention_time"])

    spectrum, posterior = np.empty((2, len(candidates.psm)))
    placed, prior_choice = np.empty((2, len(candidates.psm)), bool)
    for k, rows, slots in candidates.blocks():
        site, assigned = candidates.site[slots], candidates.assigned[slots]
        log_prior = prior.log_odds[site] + np.log(factors)[source[rows], sites.residue[site]]
        view, scored = _complete(candidates, slots, k)
        is_partial = _is_partial(candidates, rows, slots, k)
        view[:, is_partial] = _as_given(candidates, slots[:, is_partial])
        result = view.copy()
        if k == len(slots):
            # The sequence alone cannot say how likely a site is beside an H or a decoy residue.
            is_open = ~candidates.is_only_place[slots] & ~candidates.passes[slots] & ~scored
            result[is_open] = 1 - _PRIOR_SHARE / 2
        elif k:
            result[:, ~scored] = _beside_engine(
                view[:, ~scored], log_prior[:, ~scored], candidates.passes[slots[:, ~scored]], k
            )
            ordered = np.sort(view, axis=0)
            last_in, first_out = ordered[-k], ordered[-k - 1]
            clear = last_in >= CONFIDENT
            tied = scored & ~is_partial & ~clear & (first_out > _TIE_RATIO * last_in)
            peers = group(run[rows], mapping.sequence[mapping.entry[rows]])[0]
            witnesses = scored & clear & accepted[rows]
            support = _coeluting(view, peers, seconds[rows], witnesses, tied)
            result[:, tied] = _break_ties(
                view[:, tied], log_prior[:, tied] + _COELUTION_LOG_ODDS * support, k
            )
        spectrum[slots], posterior[slots] = view, result
        stays = is_partial & (assigned.sum(axis=0) == k)
        placed[slots] = np.where(stays, assigned, best_sites(result, k, assigned))
        prior_choice[slots] = best_sites(log_prior, k, assigned)
    by_source = dict(zip(sources.to_pylist(), factors, strict=True))
    return Localization(sites, candidates, by_source, spectrum, posterior, placed, prior_choice)


def _residue_factors(
    candidates: Candidates, prior: Prior, accepted: Flags, source: Indexes, n_sources: int
) -> Floats:
    confident = candidates.is_only_place | candidates.passes | (candidates.probability >= CONFIDENT)
    confident &= accepted[candidates.psm]
    pairs = np.unique(source[candidates.psm[confident]] << 32 | candidates.site[confident])
    parts = np.split(pairs & 0xFFFFFFFF, np.searchsorted(pairs >> 32, np.arange(1, n_sources)))
    return np.array([prior.residue_factors(part) for part in parts[:n_sources]])


def _complete(candidates: Candidates, slots: Indexes, k: int) -> tuple[Floats, Flags]:
    """Probabilities that sum to k, and whether the file says anything about alternatives.

    An assigned site with no probability counts as 1. The other sites with none share what is left.
    """
    given, assigned = candidates.probability[slots], candidates.assigned[slots]
    missing = np.isnan(given)
    view = np.where(missing, assigned, np.clip(given, 0, 1))
    scored = ~missing.all(axis=0) | (assigned.sum(axis=0) != k)
    for open_sites in (missing & candidates.listed[slots], missing, np.True_):
        room = (1 - view) * open_sites
        lacking = np.maximum(k - view.sum(axis=0), 0)
        view += room * np.minimum(lacking / np.maximum(room.sum(axis=0), 1e-300), 1)
    return view * (k / np.maximum(view.sum(axis=0), 1e-300)), scored


def _is_partial(candidates: Candidates, rows: Indexes, slots: Indexes, k: int) -> Flags:
    """For each PSM: its numbers are not those of k phosphates shared among its S, T and Y."""
    given = candidates.probability[slots]
    is_whole = ~np.isnan(given).any(axis=0)
    is_off = (np.abs(np.nansum(given, axis=0) - k) > _SLACK) & ~np.isnan(given).all(axis=0)
    has_no_room = (k == len(slots)) & is_whole
    return candidates.is_placement[rows] | (
        is_off & (candidates.has_other_places[rows] | has_no_room | (k == 0))
    )


def _as_given(candidates: Candidates, slots: Indexes) -> Floats:
    """Sites with no number share the doubt about a placement, and otherwise get nothing."""
    given, assigned = candidates.probability[slots], candidates.assigned[slots]
    is_free = np.isnan(given) & ~assigned
    doubt = 1 - np.where(np.isnan(given), 1, given).min(axis=0, initial=1)
    share = (
        doubt
        * candidates.is_placement[candidates.psm[slots[0]]]
        / np.maximum(is_free.sum(axis=0), 1)
    )
    return np.where(is_free, share, np.nan_to_num(given, nan=1))


def _beside_engine(view: Floats, log_prior: Floats, passes: Flags, k: int) -> Floats:
    """With no probabilities there is no known tie: the engine's sites keep at least a half.

    A site that a score localized outweighs all the others together, ten times over.
    """
    log_weights = np.where(passes, log_prior.max(axis=0) + np.log(10 * len(view)), log_prior)
    return view + _PRIOR_SHARE * (marginals(log_weights, k) - view)


def _coeluting(
    view: Floats, peers: Indexes, seconds: Floats, witnesses: Flags, tied: Flags
) -> Floats:
    """For each tied PSM, the mean probabilities of the clear PSMs that elute with it, or zeros."""
    clock = peers * 1e6 + np.clip(seconds, 0, 9e5)
    order = np.flatnonzero(witnesses & ~np.isnan(clock))
    order = order[np.argsort(clock[order])]
    totals = np.cumsum(np.pad(view[:, order], ((0, 0), (1, 0))), axis=1)
    start = np.searchsorted(clock[order], clock[tied] - COELUTION_SECONDS)
    end = np.searchsorted(clock[order], clock[tied] + COELUTION_SECONDS, "right")
    return (totals[:, end] - totals[:, start]) / np.maximum(end - start, 1)


def _break_ties(view: Floats, log_prior: Floats, k: int) -> Floats:
    """posterior = spectrum + share · (spectrum weighted by the prior - spectrum)."""
    ordered = np.sort(view, axis=0)
    last_in, first_out = ordered[-k], ordered[-k - 1]
    # Only the sites in the tie compete: the prior cannot harm one above it or help one below it.
    above = (view >= CONFIDENT) | (view * _TIE_RATIO > first_out)
    below = view < _TIE_RATIO * last_in
    competing = np.where(above | below, np.nan, log_prior)
    log_prior = np.where(above, np.nanmax(competing, axis=0), log_prior)
    log_prior = np.where(below, np.nanmin(competing, axis=0), log_prior)
    change = marginals(fit_log_weights(view, k) + log_prior, k) - view

    share = _PRIOR_SHARE * (first_out / last_in - _TIE_RATIO) / (1 - _TIE_RATIO)
    gap = CONFIDENT - view
    crosses = (view + share * change >= CONFIDENT) != (view >= CONFIDENT)
    short_of_it = np.divide(0.99 * gap, change, out=np.ones_like(gap), where=crosses)
    return view + np.minimum(share, short_of_it.min(axis=0)) * change

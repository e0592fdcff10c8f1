"""From what a localizer said to posteriors. docs/methods/sites.md gives the formulas.

The PSMs all have k phosphates and equally many sites. A matrix has a row for each site and a
column for each PSM.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lmphos.columns.arrays import Flags, Floats
from lmphos.sites.placements import best_sites, fit_log_weights, marginals
from lmphos.sites.thresholds import CONFIDENT, PLAUSIBLE

_TIE_RATIO = (1 - CONFIDENT) / CONFIDENT
_PRIOR_SHARE = 0.5  # the most that keeps an even tie below CONFIDENT
_COELUTION_LOG_ODDS = 5
_SLACK = 0.05  # of rounded probabilities, in their sum

# Given the spectrum's probabilities, the clear PSMs and the tied: what elutes with each tied one.
Coeluting = Callable[[Floats, Flags, Flags], Floats]


class Reported(NamedTuple):
    """Matrices of the columns of `psm_sites`, with NaN for null, and two columns of `psms`."""

    probability: Floats
    assigned: Flags
    listed: Flags
    passes_score: Flags
    is_only_place: Flags
    is_placement: Flags
    has_other_places: Flags

    def of_psms(self, chosen: Flags) -> "Reported":
        return Reported._make(part[..., chosen] for part in self)


def weigh(
    reported: Reported, k: int, log_prior: Floats, coeluting: Coeluting
) -> dict[str, Floats | Flags]:
    """Matrices of the other columns of `psm_sites`."""
    assigned, is_given = reported.assigned, ~np.isnan(reported.probability)
    spectrum = _completed(reported, k)
    is_partial = _is_partial(reported, k)
    spectrum[:, is_partial] = _as_given(reported.of_psms(is_partial))
    shows_alternatives = is_given.any(axis=0) | (assigned.sum(axis=0) != k)

    posterior = spectrum.copy()
    if k == len(spectrum):
        # The sequence alone cannot say how likely a site is beside an H or a decoy residue.
        is_open = ~reported.is_only_place & ~reported.passes_score & ~shows_alternatives
        posterior[is_open] = 1 - _PRIOR_SHARE / 2
    elif k:
        unscored = ~shows_alternatives
        posterior[:, unscored] = _beside_engine(
            spectrum[:, unscored], log_prior[:, unscored], reported.passes_score[:, unscored], k
        )
        is_clear = (spectrum >= CONFIDENT).sum(axis=0) >= k
        tied = shows_alternatives & ~is_partial & ~is_clear
        last_in, first_out = _around_the_cut(spectrum[:, tied], k)
        tied[tied] = first_out > _TIE_RATIO * last_in
        support = coeluting(spectrum, shows_alternatives & is_clear, tied)
        log_odds = log_prior[:, tied] + _COELUTION_LOG_ODDS * support
        posterior[:, tied] = _break_ties(spectrum[:, tied], log_odds, k)

    stays = is_partial & (assigned.sum(axis=0) == k)
    placed = np.where(stays, assigned, best_sites(posterior, k, assigned))
    # One number for a placement says nothing of the sites that it leaves free.
    is_implied = is_given.any(axis=0) & ~assigned & ~reported.is_placement
    return {
        "spectrum_probability": spectrum,
        "has_probability": reported.is_only_place | is_given | is_implied,
        "is_plausible": _is_plausible(reported.probability, spectrum, k),
        "posterior": posterior,
        "placed": placed,
        "prior_choice": best_sites(log_prior, k, assigned),
        "left": assigned & ~placed,
        "arrived": placed & ~assigned & (assigned & ~placed).any(axis=0),
    }


def _completed(reported: Reported, k: int) -> Floats:
    """Probabilities that sum to k.

    An assigned site with no probability counts as 1. The other sites with none share what is left.
    """
    missing = np.isnan(reported.probability)
    spectrum = np.where(missing, reported.assigned, np.clip(reported.probability, 0, 1))
    for open_sites in (missing & reported.listed, missing, np.True_):
        lacking = np.maximum(k - spectrum.sum(axis=0), 0)
        if not lacking.any():
            break
        room = (1 - spectrum) * open_sites
        spectrum += room * np.minimum(lacking / np.maximum(room.sum(axis=0), 1e-300), 1)
    return spectrum * (k / np.maximum(spectrum.sum(axis=0), 1e-300))


def _is_partial(reported: Reported, k: int) -> Flags:
    """For each PSM: its numbers are not those of k phosphates shared among its S, T and Y."""
    given, missing = reported.probability, np.isnan(reported.probability)
    is_off = (np.abs(np.nansum(given, axis=0) - k) > _SLACK) & ~missing.all(axis=0)
    has_no_room = (k == len(given)) & ~missing.any(axis=0)
    return reported.is_placement | (is_off & (reported.has_other_places | has_no_room | (k == 0)))


def _as_given(reported: Reported) -> Floats:
    """Sites with no number share the doubt about a placement, and otherwise get nothing."""
    is_free = np.isnan(reported.probability) & ~reported.assigned
    given = np.nan_to_num(reported.probability, nan=1)
    doubt = (1 - given.min(axis=0, initial=1)) * reported.is_placement
    return np.where(is_free, doubt / np.maximum(is_free.sum(axis=0), 1), given)


def _is_plausible(given: Floats, spectrum: Floats, k: int) -> Flags:
    """On a peptide with very many sites, half an even share is enough."""
    floor = min(PLAUSIBLE, k / len(spectrum) / 2) if k else PLAUSIBLE
    return (given != 0) & ((spectrum >= floor - 1e-9) | (given >= PLAUSIBLE))


def _beside_engine(spectrum: Floats, log_prior: Floats, passes: Flags, k: int) -> Floats:
    """With no probabilities there is no known tie: the engine's sites keep at least a half.

    A site that a score localized outweighs all the others together, ten times over.
    """
    log_weights = np.where(passes, log_prior.max(axis=0) + np.log(10 * len(spectrum)), log_prior)
    return spectrum + _PRIOR_SHARE * (marginals(log_weights, k) - spectrum)


def _around_the_cut(spectrum: Floats, k: int) -> tuple[Floats, Floats]:
    """The probabilities of the worst site that is taken, and of the best that is left out."""
    ordered = np.sort(spectrum, axis=0)
    return ordered[-k], ordered[-k - 1]


def _break_ties(spectrum: Floats, log_prior: Floats, k: int) -> Floats:
    """posterior = spectrum + share · (spectrum weighted by the prior - spectrum)."""
    if not spectrum.size:
        return spectrum
    last_in, first_out = _around_the_cut(spectrum, k)
    # Only the sites in the tie compete: the prior cannot harm one above it or help one below it.
    above = (spectrum >= CONFIDENT) | (spectrum * _TIE_RATIO > first_out)
    below = spectrum < _TIE_RATIO * last_in
    competing = np.where(above | below, np.nan, log_prior)
    log_prior = np.where(above, np.nanmax(competing, axis=0), log_prior)
    log_prior = np.where(below, np.nanmin(competing, axis=0), log_prior)
    change = marginals(fit_log_weights(spectrum, k) + log_prior, k) - spectrum

    share = _PRIOR_SHARE * (first_out / last_in - _TIE_RATIO) / (1 - _TIE_RATIO)
    gap = CONFIDENT - spectrum
    crosses = (spectrum + share * change >= CONFIDENT) != (spectrum >= CONFIDENT)
    short_of_it = np.divide(0.99 * gap, change, out=np.ones_like(gap), where=crosses)
    return spectrum + np.minimum(share, short_of_it.min(axis=0)) * change

"""q-values by target-decoy competition."""

import numpy as np

from lmphos.columns.arrays import Flags, Floats


def q_values(score: Floats, is_decoy: Flags) -> Floats:
    """For each match, the least (decoys + 1) / targets over the thresholds that it passes.

    A higher score is better, and each spectrum must come once. Equal scores get one q-value,
    whatever their order. A NaN score takes no part, and gets NaN.
    """
    scored = np.flatnonzero(~np.isnan(score))
    order = scored[np.argsort(-score[scored])]
    ranked = score[order]
    is_last_of_tie = np.ones(len(order), bool)
    is_last_of_tie[:-1] = ranked[1:] != ranked[:-1]
    decoys = np.cumsum(is_decoy[order])
    targets = np.arange(1, len(order) + 1) - decoys
    rates = np.where(is_last_of_tie, (decoys + 1) / np.maximum(targets, 1), 1.0)
    q = np.full(len(score), np.nan)
    q[order] = np.minimum.accumulate(np.minimum(rates, 1.0)[::-1])[::-1]
    return q


def q_values_of_errors(errors: Floats, among: Floats | None = None) -> Floats:
    """For each, the mean error of those at least as good, or of such `among`. NaN gets NaN."""
    counted = errors if among is None else among
    ranked = np.sort(counted[~np.isnan(counted)])
    means = np.r_[np.nan, np.cumsum(ranked) / np.arange(1, len(ranked) + 1)]
    return np.where(np.isnan(errors), np.nan, means[np.searchsorted(ranked, errors, "right")])

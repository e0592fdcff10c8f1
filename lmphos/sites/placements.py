"""Distributions over all placements of k phosphates on m sites, without listing the placements.

A placement's probability is proportional to the product of its sites' weights. Every array has a
row for each site and a column for each PSM.
"""

import numpy as np

from lmphos.columns.arrays import Flags, Floats

_CELLS_AT_ONCE = 500_000
_FIT_ROUNDS = 40
_SMALLEST = 1e-9


def marginals(log_weights: Floats, k: int) -> Floats:
    """Each site's probability of holding a phosphate, in time m·k. Each column sums to k."""
    m, n = log_weights.shape
    if k >= m:
        return np.ones((m, n))
    if k == 1:
        weights = np.exp(log_weights - log_weights.max(axis=0))
        return weights / weights.sum(axis=0)
    if 2 * k > m:
        return 1 - marginals(-log_weights, m - k)
    step = max(1, _CELLS_AT_ONCE // (m * k))
    return np.hstack([_recur(log_weights[:, i : i + step], k) for i in range(0, max(n, 1), step)])


def _recur(log_weights: Floats, k: int) -> Floats:
    """Sites as independent coins, given that exactly k come up."""
    m, n = log_weights.shape
    # Even odds at the k-th site keep k a likely count, so that nothing underflows.
    centred = log_weights - np.partition(log_weights, m - k, axis=0)[m - k]
    coin = 1 / (1 + np.exp(-np.clip(centred, -30, 30)))
    before, after = np.zeros((2, m, k, n))  # the chance of each count among the sites on one side
    before[0, 0] = after[-1, 0] = 1
    for counts, coins in ((before, coin), (after[::-1], coin[::-1])):
        for site in range(m - 1):
            counts[site + 1] = counts[site] * (1 - coins[site])
            counts[site + 1, 1:] += counts[site, :-1] * coins[site]
    joint = coin * np.einsum("skn,skn->sn", before, after[:, ::-1])
    return np.minimum(joint * k / joint.sum(axis=0), 1)


def fit_log_weights(probabilities: Floats, k: int) -> Floats:
    """The weights whose marginals are these: the placements of greatest entropy that fit them."""
    if k == 1:
        return np.log(np.maximum(probabilities, _SMALLEST))
    target = logit(probabilities)
    log_weights = target / 2
    for _ in range(_FIT_ROUNDS):
        fitted = marginals(log_weights, k)
        # A whole step would swing for ever between two tied sites.
        log_weights = log_weights + (target - logit(fitted)) / 2
    return log_weights


def logit(probabilities: Floats) -> Floats:
    inside = np.clip(probabilities, _SMALLEST, 1 - _SMALLEST)
    return np.log(inside / (1 - inside))


def best_sites(values: Floats, k: int, preferred: Flags) -> Flags:
    """The k greatest of each column. Among equals the preferred come first, then the earlier."""
    values = np.round(values, 9)
    chosen = np.zeros(values.shape, bool)
    if k:
        last_in = values.max(axis=0) if k == 1 else np.sort(values, axis=0)[-k]
        chosen = values >= last_in
        tied = np.flatnonzero(chosen.sum(axis=0) > k)
        order = np.lexsort((~preferred[:, tied], -values[:, tied]), axis=0)
        chosen[order[k:], tied] = False
    return chosen

"""By how much each sample's loading differs, judged on the sites that the samples share."""

import numpy as np
import polars as pl

from lmphos.columns.arrays import Floats, Indexes, ranks_of

FEWEST_SHARED = 3  # with fewer, a change cannot be told from a difference in loading
# Each sample is judged on its most widely seen sites: this share of them, within these bounds.
_SHARE, _ENOUGH, _PLENTY = 0.25, 200, 4000
_MEDIAN_ROUNDS, _MOST_ROUNDS, _SETTLED = 2, 100, 1e-5


def loading_offsets(
    sites: Indexes, samples: Indexes, log_values: Floats, n_samples: int
) -> tuple[Floats, Indexes]:
    """What to subtract from each sample, with a mean of 0, and the number of sites that it shares.

    The model is value = site + sample. Medians start the fit. Then each site is weighted by how
    little it varies, so that those which change hardly count.
    """
    n_seen = np.bincount(sites)[sites]
    is_kept, n_shared = _most_shared(sites, samples, n_seen, n_samples)
    sites, samples, log_values = sites[is_kept], samples[is_kept], log_values[is_kept]
    offsets = np.zeros(n_samples)
    if not len(sites):
        return offsets, n_shared
    sites = ranks_of(sites)[0]
    counts = np.bincount(sites)
    has_others = (counts > 1)[sites]
    for number in range(_MOST_ROUNDS):
        residuals = log_values - offsets[samples]
        residuals -= (np.bincount(sites, residuals) / counts)[sites]
        if number < _MEDIAN_ROUNDS:
            step = np.nan_to_num(medians(samples, residuals, n_samples))
        else:
            variances = np.bincount(sites, residuals**2) / np.maximum(counts - 1, 1)
            typical = np.median(variances[counts > 1]) if counts.max() > 1 else 1.0
            weights = ((variances + 2 * typical + 1e-12) ** -4.0)[sites] * has_others
            totals = np.bincount(samples, weights, n_samples)
            step = np.bincount(samples, weights * residuals, n_samples) / np.maximum(totals, 1e-300)
        offsets += step
        if number >= _MEDIAN_ROUNDS and abs(step).max() < _SETTLED:
            break
    is_judged = n_shared >= FEWEST_SHARED
    return np.where(is_judged, offsets - offsets[is_judged].mean(), 0), n_shared


def medians(samples: Indexes, values: Floats, n_samples: int) -> Floats:
    found = pl.DataFrame({"sample": samples, "value": values}).group_by("sample").median()
    result = np.full(n_samples, np.nan)
    result[found["sample"].to_numpy()] = found["value"].to_numpy()
    return result


def _most_shared(
    sites: Indexes, samples: Indexes, n_seen: Indexes, n_samples: int
) -> tuple[np.ndarray, Indexes]:
    """Sites near the limit of detection are seen only when noise lifts them, and would mislead."""
    levels = np.union1d(np.flatnonzero(np.bincount(n_seen)), [1])
    level = np.searchsorted(levels, np.arange(levels[-1] + 1))[n_seen]
    counts = np.bincount(samples * len(levels) + level, minlength=n_samples * len(levels))
    at_least = counts.reshape(n_samples, -1)[:, ::-1].cumsum(axis=1)[:, ::-1]
    n_shared = at_least[:, 1] if len(levels) > 1 else np.zeros(n_samples, np.int64)
    wanted = np.clip(_SHARE * n_shared, _ENOUGH, _PLENTY)
    lowest = np.maximum((at_least >= wanted[:, None]).sum(axis=1) - 1, 1)
    is_chosen = np.zeros(sites.max(initial=0) + 1, bool)
    is_chosen[sites[level >= lowest[samples]]] = True
    n_chosen = at_least[np.arange(n_samples), np.minimum(lowest, len(levels) - 1)]
    chosen = np.flatnonzero(is_chosen)
    is_chosen[:] = False
    is_chosen[chosen[:: max(int(n_chosen.min()) // _PLENTY, 1)]] = True
    return is_chosen[sites] & (n_shared >= FEWEST_SHARED)[samples], n_shared
